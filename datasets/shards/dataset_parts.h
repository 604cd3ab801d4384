// Opens all that a dataset has: its manifest, its block part and, if there is one, its site part.
#pragma once

#include "datasets/shards/dataset.h"

typedef struct {
    json_t *manifest;
    Dataset *parts[PART_COUNT]; // the site part may be NULL
} DatasetParts;

// `dataset` must be zeroed. Clear it afterwards, even on failure.
Status dataset_parts_open(DatasetParts *dataset, const char *directory);
void dataset_parts_clear(DatasetParts *dataset);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DatasetParts, dataset_parts_clear)

// An absent part has an empty summary.
const DatasetSummary *dataset_parts_get_summary(const DatasetParts *dataset, DatasetPart part);
