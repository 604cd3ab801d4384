// Results of the netflow classifiers: results.json and the printed tables.
#pragma once

#include "base/json.h"
#include "models/netflow/netflow_model.h"

// Returns a results object with "version", "task", "data_hash" and "classes".
json_t *netflow_results_new(const NetflowModel *model, const char *data_hash);

// Returns the metrics without the confusion matrix.
json_t *netflow_results_compute_summary(const float *probabilities, const Samples *samples);

// Adds "test" metrics to each submodel's entry in "models", and copies the best classifier's to the
// top level. With a benign class, also adds "detection": benign versus all other classes, with the
// ROC curve. Only "detection" is added if `detection_only`, or for the anomaly detector with more
// than two classes.
Status netflow_results_add_test_metrics(json_t *results, Tape *tape, const NetflowModel *model,
                                        const Samples *samples, bool detection_only);

// Returns borrowed entries of "features", by descending importance. `*key` receives the importance
// measure used: the best model's, if it has one.
GPtrArray *netflow_results_rank_features(const char **key, const json_t *results);

void netflow_results_print(FILE *stream, const json_t *results);
