// Classification metrics, with scikit-learn's definitions.
#pragma once

#include "base/json.h"
#include "datasets/tabular/samples.h"

typedef struct {
    const float *probabilities; // [row_count, column_count]
    const int32_t *classes;     // ground-truth labels
    int row_count;
    int column_count; // the class count; or 1 for two classes, holding the probability of class 1
} Predictions;

// `probabilities` is [row_count, class_count].
static inline Predictions predictions_from_samples(const float *probabilities,
                                                   const Samples *samples) {
    return (Predictions){probabilities, samples->classes, samples->row_count, samples->class_count};
}

// Returns the argmax class of `row`; ties go to the lowest index.
int predictions_get_argmax(Predictions predictions, int row);

// Each metric is NaN where it is undefined.

// For two classes, the mean of (p(1) - y)^2; for more, the squared errors are summed over classes.
double metrics_compute_brier(Predictions predictions);
// For more than two classes, the mean one-vs-rest AUC over the classes present.
double metrics_compute_auc(Predictions predictions);

// Returns the one-vs-rest ROC curve of `positive_class` as [[false-positive rate, true-positive
// rate]...], downsampled to about `max_points` evenly spaced points. Empty if undefined.
json_t *metrics_compute_roc(Predictions predictions, int positive_class, int max_points);

// Returns {"count", "accuracy", "precision", "recall", "f1", "auc", "brier", "confusion"}, with
// null for NaN. Precision, recall and F1 are those of class 1 for two classes, and otherwise macro
// averages over the classes that occur or are predicted. The confusion matrix has one row per true
// class.
json_t *metrics_compute_all(Predictions predictions);
