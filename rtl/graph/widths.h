// Computes the DFG node attributes that depend on other files: categories and widths.
#pragma once

#include "rtl/symbols/fold.h"

// Fills `nodes`, which must hold block->nodes.count elements, and returns a DFG that points to it.
Dfg widths_annotate_dfg(DfgNode *nodes, FoldContext *context, const LinkedUnit *linked_unit,
                        const UnitBlock *block);
