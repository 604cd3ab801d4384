// Query-independent descriptions of a block: a feature vector, and a text summary for a text
// encoder.
#pragma once

#include "features/ranker/block_fields.h"

// Fills `features` [STATIC_FEATURE_COUNT].
void block_compute_static_features(uint8_t *features, const Block *block,
                                   const BlockFields *fields);

// Appends to `summary` the block's module name, the start of its comment and its first distinct
// identifiers (driven ones first), all split into words: "uart rx: sample in mid bit. rx valid,
// baud cnt".
void block_append_summary(GString *summary, const Block *block, const BlockFields *fields);
