#include "kernels/cuda/side_stream.cuh"

#include <utility>

constexpr size_t FLOAT_CAPACITY = 16 << 20;

struct SideStream {
    cudaStream_t stream;
    cublasHandle_t blas; // concurrent GEMMs are deterministic only with separate workspaces
    void *blas_workspace;
    cudaEvent_t event;
    float *floats; // [FLOAT_CAPACITY]
    size_t used_count;
    bool is_forked;
};

static SideStream *get_side_stream(CudaState *state) {
    if (!state->side_stream) {
        SideStream *side = state->side_stream = new SideStream();
        (void)(cuda_create_blas_stream(state, &side->stream, &side->blas, &side->blas_workspace) &&
               CUDA_CALL(state, cudaEventCreateWithFlags, &side->event, cudaEventDisableTiming) &&
               CUDA_CALL(state, cudaMalloc, reinterpret_cast<void **>(&side->floats),
                         FLOAT_CAPACITY * sizeof(float)));
    }
    return state->side_stream;
}

void side_stream_free(SideStream *side) {
    if (side) {
        cuda_destroy_blas_stream(side->stream, side->blas, side->blas_workspace);
        cudaFree(side->floats);
        if (side->event) {
            cudaEventDestroy(side->event);
        }
    }
    delete side;
}

static void swap_streams(CudaState *state) {
    std::swap(state->stream, state->side_stream->stream);
    std::swap(state->blas, state->side_stream->blas);
}

// Makes the current stream wait for the other one.
static void wait_for_other_stream(CudaState *state) {
    SideStream *other = state->side_stream;
    if (CUDA_CALL(state, cudaEventRecord, other->event, other->stream)) {
        CUDA_CALL(state, cudaStreamWaitEvent, state->stream, other->event, 0);
    }
}

SideStreamScope::SideStreamScope(const KernelContext *context) : state(get_cuda_state(context)) {
    get_side_stream(state)->is_forked = true;
    cuda_issue(state, swap_streams);
    cuda_issue(state, wait_for_other_stream);
}

SideStreamScope::~SideStreamScope() {
    cuda_issue(state, swap_streams);
}

void side_stream_join(CudaState *state) {
    SideStream *side = state->side_stream;
    if (side && std::exchange(side->is_forked, false)) {
        side->used_count = 0;
        cuda_issue(state, wait_for_other_stream);
    }
}

float *side_stream_alloc_floats(const KernelContext *context, size_t count) {
    CudaState *state = get_cuda_state(context);
    SideStream *side = get_side_stream(state);
    if (side->used_count + count > FLOAT_CAPACITY) {
        side_stream_join(state);
    }
    side->used_count += count;
    return state->failure[0] ? nullptr : side->floats + side->used_count - count;
}

void cuda_wait_for_parameter_gradients(const KernelContext *context, const WaitOp *) {
    side_stream_join(get_cuda_state(context));
}
