// Builds a Unit by running the preprocess, symbols and DFG stages on one file.
#pragma once

#include "rtl/symbols/unit.h"

// Returns an atomically reference-counted box.
Unit *unit_new(const InputFile *inputs, uint32_t input_count, MacroContext macros);
void unit_clear(void *unit);
