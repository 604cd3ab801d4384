// Shuffles items into an epoch's batches and spreads each group's items over the batches. Losses
// with in-batch negatives mask the items of one group, so each such pair costs a negative.
#pragma once

#include "base/random.h"

#include <glib.h>

typedef enum {
    BATCHES_FIXED, // every batch but the last has `batch_size` items
    // Training version 1, for resuming its runs: batch sizes differ by at most 1, and there are at
    // least as many batches as the largest group has items.
    BATCHES_BALANCED,
} BatchSizing;

typedef struct {
    int count;        // number of batches; the same in every epoch
    int32_t *offsets; // [count + 1]
    int32_t *items;   // item indices, ordered by batch
    GPtrArray *groups;
    int fixed_size; // 0 with BATCHES_BALANCED
} Batches;

// `group_ids` [item_count] holds an arbitrary ID for each item; if NULL, each item is its own
// group.
Batches *batches_new(const uint32_t *group_ids, int item_count, int batch_size, BatchSizing sizing);
void batches_free(Batches *batches);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batches, batches_free)

// The result depends only on `random`, not on earlier shuffles.
void batches_shuffle(Batches *batches, Random random);
