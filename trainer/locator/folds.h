// Cross-validation over a dataset's training IPs.
#pragma once

#include "base/json.h"
#include "datasets/shards/dataset.h"

typedef struct {
    int count; // 0 keeps the dataset's original splits
    int index;
} Folds;

// Fails if the dataset has fewer training IPs than folds.count.
Status folds_check(const DatasetSummary *summary, Folds folds);

// Partitions the training IPs into folds with similar request counts, as a function of the dataset
// only, and makes fold folds.index the validation split. The original validation requests are
// removed from all splits; the test split is unchanged.
Status folds_apply(Dataset *dataset, Folds folds);

// Returns the folds of a run's fingerprint, or none if it is NULL.
Folds folds_from_fingerprint(const json_t *fingerprint);
