// Gradient-boosted trees: a wrapper around LightGBM.
#pragma once

#include "base/error.h"
#include "datasets/tabular/samples.h"

typedef struct {
    int round_count, max_leaves, min_leaf_rows, max_bins;
    double lr, feature_fraction, l2;
} BoosterSettings;

typedef struct Booster Booster;

// Creates a booster with no trees, for training on `samples`.
Status booster_create(Booster **out, const Samples *samples, const BoosterSettings *settings,
                      int seed);
// Runs one boosting round. Sets `is_finished` if none of its trees could split.
Status booster_train_round(bool *is_finished, Booster *booster);
void booster_free(Booster *booster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Booster, booster_free)

// `probabilities` is [row_count, class_count].
Status booster_predict(float *probabilities, const Booster *booster, const Samples *samples);
// `gains` is [feature_count]: the total loss reduction from the splits on each feature.
Status booster_get_feature_gains(double *gains, const Booster *booster);

// Uses LightGBM's text format. The caller frees `*text`.
Status booster_save_to_string(char **text, const Booster *booster);
Status booster_load_from_string(Booster **out, const char *text, int class_count);
