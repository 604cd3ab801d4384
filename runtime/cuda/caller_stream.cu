// Each call has its own CudaState, so threads share nothing and a failure is not sticky.
#include "runtime/caller_stream.h"

#include "kernels/cuda/launch.cuh"

namespace {

const char *run_gatv2(CallerLaunch launch, KernelContext context, const Gatv2Op *op) {
    thread_local GraphCache unused_graph_cache;
    thread_local CudaState state;
    state = {};
    state.stream = static_cast<cudaStream_t>(launch.stream);
    state.graph_cache = &unused_graph_cache;
    state.bf16 = launch.bf16;
    context.state = &state;
    int ordinal = 0;
    if (CUDA_CALL(&state, cudaGetDevice, &ordinal) &&
        CUDA_CALL(&state, cudaDeviceGetAttribute, &state.sm_count, cudaDevAttrMultiProcessorCount,
                  ordinal)) {
        (launch.is_backward ? cuda_gatv2_backward : cuda_gatv2_forward)(&context, op);
    }
    return state.failure[0] ? state.failure : nullptr;
}

} // namespace

extern "C" __attribute__((visibility("default")))
const CallerStream rtlens_caller_stream = {CALLER_STREAM_VERSION, run_gatv2};
