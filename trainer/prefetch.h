// Prepares batches on worker threads, ahead of the thread that drives the device.
#pragma once

#include "base/error.h"

// Sets *batch, even on failure if it needs freeing. It runs on several threads at once, so its
// result must depend only on `index`.
typedef Status PrepareFunction(void **batch, const void *state, int index);

typedef struct Prefetcher Prefetcher;

// Prepares batches with indices below `batch_count`, starting at the first prefetcher_take.
Prefetcher *prefetcher_new(PrepareFunction *prepare, GDestroyNotify free_batch, const void *state,
                           int batch_count);
void prefetcher_free(Prefetcher *prefetcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Prefetcher, prefetcher_free)

// Sets *batch to batch `index`, which is valid until the next call, and prefetches the batches
// after it. Once the last batch has been taken the workers are idle, so `state` may change.
Status prefetcher_take(void **batch, Prefetcher *prefetcher, int index);

// Returns the microseconds that the calling thread has waited in prefetcher_take.
int64_t prefetcher_get_wait_time(void);
