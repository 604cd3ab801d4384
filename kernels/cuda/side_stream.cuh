// A second stream for parameter gradients. The rest of the backward pass does not depend on them,
// so their GEMMs and reductions overlap its memory-bound kernels.
#pragma once

#include "kernels/cuda/launch.cuh"

// During its lifetime work goes to the side stream, after all that the main stream has so far. That
// work must not use the context's workspace, which the next op overwrites.
class SideStreamScope {
  public:
    explicit SideStreamScope(const KernelContext *context);
    ~SideStreamScope();

  private:
    CudaState *state;
};

// Memory that lasts until the streams are joined; NULL after a failure. At most 64 MiB per call.
float *side_stream_alloc_floats(const KernelContext *context, size_t count);

// Makes the main stream wait for the side stream.
void side_stream_join(CudaState *state);
void side_stream_free(SideStream *side);
