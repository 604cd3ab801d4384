// Parses a file in each of its preprocessor configurations.
#pragma once

#include "rtl/preprocess/preprocessor.h"

// Returns an array that owns its ParsedConfig elements. *diagnostic receives the first error that
// may have cost a block, and is zeroed if there is none.
GPtrArray *configurations_parse(Diagnostic *diagnostic, const InputFile *inputs,
                                uint32_t input_count, MacroContext macros);
