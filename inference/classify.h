// Applies a trained netflow classifier to labeled or unlabeled flows.
#pragma once

#include "models/netflow/netflow_model.h"

typedef struct {
    NetflowModel *model;
    NetflowKind kind;
    DataFrame *frame;
    const GPtrArray
        *flow_ids; // "Flow ID" of each row; NULL if that column is absent or is a feature
    int output_count;
    float *probabilities;  // [row_count, output_count]
    float *anomaly_scores; // [row_count, 2]; NULL if the run has no anomaly detector
    Device *device;
} NetflowClassification;

// A NULL `model_name` selects the run's best classifier. `path` is a CSV file or a directory of CSV
// files. The caller must call netflow_classification_clear on `out`, even on failure.
Status netflow_classify(NetflowClassification *out, const char *run_path, const char *model_name,
                        const char *path);
void netflow_classification_clear(NetflowClassification *classification);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NetflowClassification, netflow_classification_clear)
