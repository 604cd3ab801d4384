// Ranks the sites that complete a partial change: one hidden layer over an item's features, and a
// softmax over all items and ways to touch them. It is too small to need a device.
#pragma once

#include "features/sites/diff_features.h"
#include "features/sites/site_selection.h"

enum { DIFF_HIDDEN_SIZE = 32 };

// The file models/weights/diff/weights.f32, which bench/diff_sites.c trains.
typedef struct {
    float input[DIFF_FEATURE_COUNT + 1][DIFF_HIDDEN_SIZE]; // the last row is the bias
    float output[TOUCH_COUNT][DIFF_HIDDEN_SIZE];
} DiffWeights;

DiffWeights diff_ranker_get_builtin_weights(void);

// Sets `logits` [TOUCH_COUNT] and `hidden` [DIFF_HIDDEN_SIZE].
void diff_ranker_score_row(float *logits, float *hidden, const DiffWeights *weights,
                           const float *features);

// Returns at most `max_count` Site, best first. `logits` is an array of ItemShares, ascending, that
// holds logits; it is overwritten.
GArray *diff_ranker_select_sites(const SiteIndex *index, GArray *logits, uint32_t max_count);

// The same, for an array of ChangedFile.
GArray *diff_ranker_rank_sites(const DiffWeights *weights, const SiteIndex *index,
                               const GArray *changed_files, uint32_t max_count);
