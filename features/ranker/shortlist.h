// The top-k blocks of the first-stage ranking, with features that are too expensive to compute for
// a whole design.
//
// Trained weights depend on these features: any change must increment RANKING_FEATURES_VERSION.
#pragma once

#include "features/ranker/ranking_features.h"

// Returns the top `max_blocks` blocks in descending order of `scores`, with their files.
// `design_input` is the input that `scores` were computed from.
RankerInput shortlist_new(const InvertedIndex *index, const char *request,
                          const RankerInput *design_input, const float *scores,
                          uint32_t max_blocks);
