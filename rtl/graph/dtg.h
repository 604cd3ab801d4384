// The design-wide topology graph (section 4.1.3 of the paper).
#pragma once

#include "rtl/symbols/fold.h"

// Sets design->edges, sorted by driver and then by reader.
void dtg_build(Design *design, FoldContext *fold_context);
