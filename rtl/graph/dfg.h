// The data-flow graph of a block, and its reads and writes (section 4.1.2 of the paper).
#pragma once

#include "rtl/symbols/outline.h"

// Builds the DFG and accesses of the block that `variants` were merged into.
void dfg_add_block(Unit *unit, const IfdefMap *ifdef_map, const BlockVariant *variants,
                   uint32_t variant_count);
