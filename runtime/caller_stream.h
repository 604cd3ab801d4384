// Runs GATv2 on a CUDA stream that the caller owns, without opening a device. The CUDA plugin
// exports one CallerStream as `rtlens_caller_stream`.
#pragma once

#include "kernels/kernels.h"

enum { CALLER_STREAM_VERSION = 1 };

typedef struct {
    void *stream; // a cudaStream_t of the calling thread's current device
    bool bf16;    // whether operands may be rounded to bf16
    bool is_backward;
} CallerLaunch;

typedef struct {
    int version;
    // Thread-safe, and safe during a stream capture: it neither allocates nor waits.
    // `context.state` is ignored. Returns NULL, or a message valid until this thread's next call.
    const char *(*run_gatv2)(CallerLaunch launch, KernelContext context, const Gatv2Op *op);
} CallerStream;
