// Labeled flows prepared for training: classes, features and the train/validation/test split.
#pragma once

#include "base/json.h"
#include "trainer/netflow/settings.h"

#define DROPPED_AS_COUNTERS "for holding row counters or timestamps"

typedef struct {
    Samples training;                 // all rows except the test set
    Samples train_subset, validation; // a partition of `training`, for model selection
    Samples test;
    GPtrArray *test_files; // file name of each test row
    GArray *test_lines;    // of int32_t
    GStringChunk *string_pool;
    json_t *dropped; // maps each reason to the names of the columns or features dropped for it
} NetflowData;

// Also sets the classes, label column and non-constant features of `model`. The caller must call
// netflow_data_clear on `data`, even on failure.
Status netflow_data_read(NetflowData *data, NetflowModel *model, const NetflowSettings *settings);
void netflow_data_clear(NetflowData *data);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(NetflowData, netflow_data_clear)

// Keeps the features whose entry in `keep_mask` is true.
void netflow_data_keep_features(NetflowData *data, NetflowModel *model, const bool *keep_mask);
