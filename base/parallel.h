// Parallel for loop. Chunk boundaries depend only on the item count and grain size, and chunks are
// scheduled dynamically, so results depend on neither the thread count nor the schedule.
#pragma once

#include <stddef.h>

typedef struct {
    size_t first, end; // item range [first, end)
    size_t index;      // first / grain_size
    int thread_index;  // below parallel_get_thread_count(); use it only to select a workspace
} Chunk;

typedef void ChunkFunction(const void *argument, Chunk chunk);

// Calls `function` on `item_count` items, `grain_size` at a time, with denormals flushed to zero. A
// single chunk runs on the calling thread.
void parallel_for(size_t item_count, size_t grain_size, ChunkFunction *function,
                  const void *argument);

// Returns OMP_NUM_THREADS, or 0 unless it is a positive number.
int parallel_get_requested_threads(void);
// The size of every thread pool. Defaults to OMP_NUM_THREADS, or else the number of cores in the
// process's affinity mask, up to its cgroup's CPU quota.
int parallel_get_thread_count(void);
void parallel_set_thread_count(int thread_count); // no kernel may be running

// Returns a grain size that amortizes scheduling overhead, for items that each access
// `floats_per_item` floats.
size_t parallel_get_grain_size(size_t floats_per_item);

static inline size_t divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

static inline size_t size_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b) {
    return a > b ? a : b;
}
