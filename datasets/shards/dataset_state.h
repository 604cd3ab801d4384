// Internal to this directory: the state of an open Dataset.
#pragma once

#include "datasets/shards/tables.h"

typedef struct {
    TableFile *file;
    uint32_t first_ids[TABLE_REQUESTS]; // the dataset-wide id of each table's first row
    uint32_t base_ids[TABLE_REQUESTS];  // added to the ids that the shard stores; 0 unless it was
                                        // appended
} Shard;

struct Dataset {
    DatasetSummary summary;
    DatasetPart part;
    char *directory;
    json_t *manifest;
    GArray *shards;                      // of Shard
    uint32_t row_counts[TABLE_REQUESTS]; // totals over all shards
    Design *owner;                       // owns the requests' memory
    bool has_cache;
    size_t cache_budget_bytes; // remaining
};
