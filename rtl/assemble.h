// Assembles a Design from analyzed files.
#pragma once

#include "rtl/loader.h"

// The first `file_count` elements of `files` are the design files; the result holds references to
// their units. A file that exceeds its WorkBudget is listed in Design.unread.
Design *assemble_design(const GPtrArray *files, uint32_t file_count, BlockKindMask kinds,
                        DesignParts parts);
