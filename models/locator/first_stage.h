// The first stage of the cascade: scores every block of a design.
#pragma once

#include "models/locator/feature_ranker.h"

enum { MAX_UNPRUNED_BLOCKS = 8192 };

// Like feature_ranker_score_blocks. But in a design of more than MAX_UNPRUNED_BLOCKS, only the best
// `candidate_count` blocks by the ensemble's first member get the ensemble's mean, and the others
// keep that member's score.
Status first_stage_score_blocks(float *scores, Tape *tape, const FeatureRanker *ranker,
                                const RankerInput *input, uint32_t candidate_count);
