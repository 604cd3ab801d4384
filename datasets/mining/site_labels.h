// The labels of a site request: its hunks, and the blocks that they touch.
#pragma once

#include "datasets/mining/block_diff.h"
#include "datasets/shards/dataset.h"
#include "rtl/source/sources.h"

// Returns `content` as the front end reads it: valid UTF-8 with LF line endings and no BOM.
char *site_labels_decode_text(GBytes *content);

// Appends the hunks between two versions of an IP to `hunks` (of Hunk); their files index
// before->files. A renamed file is diffed against its successor; added and deleted files have no
// hunks. Sets *change_hash as in Request.
Status site_labels_find_hunks(GArray *hunks, uint64_t *change_hash, SourceTree *before,
                              SourceTree *after);

// Appends to `blocks` (of uint32_t) the blocks that an edit overlaps or an insertion falls inside.
void site_labels_find_blocks(GArray *blocks, const Design *design, const SourceTree *sources,
                             const GArray *hunks);

// Tokens cannot tell which of several adjacent identical blocks was deleted, but the lines between
// them can: moves each mismatch that no hunk touches to an adjacent copy that one does.
void site_labels_resolve_copies(BlockMatch *matches, uint32_t count, const SourceTree *sources,
                                const GArray *hunks);
