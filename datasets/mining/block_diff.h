// Block-level diff: finds the blocks whose tokens a commit leaves unchanged.
#pragma once

#include "rtl/design/design.h"

typedef struct {
    const Block *block;
    bool is_matched;
} BlockMatch;

// Matches blocks with equal tokens before and after a commit, one to one. A block that did not move
// is matched with its own successor first, so that an edited block is not mistaken for its
// duplicate; the remainder may have moved anywhere. In each array a file's blocks are contiguous
// and in order.
void block_diff_match(BlockMatch *before, size_t before_count, BlockMatch *after,
                      size_t after_count);
