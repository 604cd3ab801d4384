// Evaluation metrics for the probabilities and prediction sets of held-out designs.
#pragma once

#include "trainer/trojan/prediction.h"

enum { SCREENER_METRICS_VERSION = 1 }; // version of the results.json that contains them

// Returns {"clean", "infected", "located", "methods": {NAME: {"auc", "brier", ...}}} for an array
// of DesignPrediction. `with_curves` adds "roc", "calibration", "sharpness" and "brier_samples" to
// each method.
json_t *screener_compute_metrics(const GArray *design_predictions, bool with_curves);

// Murphy's decomposition over ten equal-width bins: Brier = reliability - resolution + uncertainty.
typedef struct {
    double reliability, resolution, uncertainty;
    struct {
        double forecast, outcome; // means over the bin
        int count;
    } bins[10];
} BrierDecomposition;

BrierDecomposition decompose_brier_score(const float *probabilities, const int32_t *classes,
                                         int count);
