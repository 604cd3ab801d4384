// A GPU backend whose kernels do nothing, so that a run's time on it is the host's share of a GPU
// run. Its memory cannot be dereferenced, and downloads return zeros.
#pragma once

#include "runtime/backend.h"

typedef struct {
    // One per op or memset, or one per replay of a CUDA graph. As in the CUDA backend, a captured
    // sequence is launched op by op when first seen, and replayed after that.
    int64_t launch_count;
    int64_t blocking_read_count; // downloads, and synchronizations with work outstanding
    int64_t uploaded_bytes;
} NullCounters;

extern const Backend null_backend;

// Returns the totals since `state`, a KernelContext.state of null_backend, was opened.
NullCounters null_backend_get_counters(const void *state);
