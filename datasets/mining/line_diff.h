// Line-level diff of two versions of a file, ignoring comments and spacing.
#pragma once

#include "datasets/shards/dataset.h"

// Appends the hunks that change code to `hunks` (of Hunk), with `file` as their file. Adds a hash
// of each one's removed and added code to *change_hash. Requires an open Repository.
Status line_diff_find_hunks(GArray *hunks, uint64_t *change_hash, uint32_t file, const char *before,
                            const char *after);

// Returns the set of the hashes of the lines of code in `text`. The caller frees it.
GHashTable *line_diff_collect_lines(const char *text);
