// The host side of every CUDA op: the device state, error checks and kernel launches.
#pragma once

#include "kernels/cuda/graph_cache.cuh"
#include "kernels/kernels.h"

#include <algorithm>
#include <cstdio>
#include <cublas_v2.h>
#include <cuda_runtime.h>

constexpr size_t WORKSPACE_BYTES = 32 << 20; // what cuBLAS advises for Hopper

// What KernelContext.state points to.
struct CudaState {
    cudaStream_t stream; // all work is enqueued on it
    cublasHandle_t blas;
    void *workspace; // [WORKSPACE_BYTES], for cuBLAS
    GraphCache *graph_cache;
    struct Cudnn *cudnn;            // NULL until first needed
    struct SideStream *side_stream; // likewise
    int sm_count;
    bool bf16;
    char failure[512]; // the first since the device was opened, or empty
};

#define CUDA_DECLARE(name, Op) void cuda_##name(const KernelContext *context, const Op *op);
KERNEL_LIST(CUDA_DECLARE)
GPU_KERNEL_LIST(CUDA_DECLARE)
#undef CUDA_DECLARE

// d_bias += the column sums of d_y.
void cuda_add_bias_gradient(const KernelContext *context, const Bf16LinearOp *op);

// sums[i] (+)= the sum of the rows of the i-th group of `columns` columns of a strided matrix, for
// each sums[i] that is not NULL. It needs no workspace, so ops use it to reduce the partial sums in
// their own, of which they keep at most MAX_SINGLE_PASS_ROWS.
struct RowSum {
    float *sums[3];
    const float *x;
    int rows, columns, stride;
    int accumulate; // not a bool, which would leave padding in a graph's key
};
constexpr int MAX_SINGLE_PASS_ROWS = 512;
void cuda_sum_rows(const KernelContext *context, RowSum sum);

// Every GPU from compute capability 8.0 on gives a block this much.
constexpr size_t MAX_SHARED_BYTES = 99 * 1024;

inline CudaState *get_cuda_state(const KernelContext *context) {
    return static_cast<CudaState *>(context->state);
}

inline bool cuda_fail(CudaState *state, const char *operation, const char *cause) {
    if (!state->failure[0]) {
        snprintf(state->failure, sizeof state->failure, "%s: %s", operation, cause);
    }
    return false;
}

inline bool cuda_check(CudaState *state, const char *operation, cudaError_t error) {
    return error == cudaSuccess || cuda_fail(state, operation, cudaGetErrorString(error));
}

inline bool cuda_check(CudaState *state, const char *operation, cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ||
           cuda_fail(state, operation, cublasGetStatusString(status));
}

// Calls a CUDA or cuBLAS function; true on success.
#define CUDA_CALL(state, function, ...) cuda_check(state, #function, function(__VA_ARGS__))

// A stream, and a cuBLAS handle on it with its own workspace. Setting the stream resets the
// handle's workspace, so it comes first.
inline bool cuda_create_blas_stream(CudaState *state, cudaStream_t *stream, cublasHandle_t *blas,
                                    void **workspace) {
    return CUDA_CALL(state, cudaStreamCreateWithFlags, stream, cudaStreamNonBlocking) &&
           CUDA_CALL(state, cudaMalloc, workspace, WORKSPACE_BYTES) &&
           CUDA_CALL(state, cublasCreate, blas) &&
           CUDA_CALL(state, cublasSetStream, *blas, *stream) &&
           CUDA_CALL(state, cublasSetWorkspace, *blas, *workspace, WORKSPACE_BYTES);
}

inline void cuda_destroy_blas_stream(cudaStream_t stream, cublasHandle_t blas, void *workspace) {
    if (blas) {
        cublasDestroy(blas);
    }
    cudaFree(workspace);
    if (stream) {
        cudaStreamDestroy(stream);
    }
}

// Enqueues issue(state, arguments...) on the stream, or defers it while a graph is being captured.
template <typename... Arguments>
void cuda_issue(CudaState *state, void (*issue)(CudaState *, Arguments...),
                Arguments... arguments) {
    GraphCache &graph_cache = *state->graph_cache;
    if (!graph_cache.is_capturing) {
        issue(state, arguments...);
        return;
    }
    (__builtin_clear_padding(&arguments), ...); // indeterminate bytes would never match a key
    graph_cache.key.append(reinterpret_cast<const char *>(&issue), sizeof issue);
    (graph_cache.key.append(reinterpret_cast<const char *>(&arguments), sizeof arguments), ...);
    graph_cache.work.push_back([=] { issue(state, arguments...); });
}

// Issues any deferred work and ends the capture. Call it before any other use of the stream.
void cuda_flush(CudaState *state);

inline void cuda_zero(CudaState *state, void *memory, size_t bytes) {
    auto issue = [](CudaState *gpu, void *start, size_t count) {
        CUDA_CALL(gpu, cudaMemsetAsync, start, 0, count, gpu->stream);
    };
    cuda_issue(state, +issue, memory, bytes);
}

// For ops that use 128-bit accesses.
template <typename... Types>
bool cuda_require_aligned(const KernelContext *context, const char *op, const Types *...pointers) {
    return (reinterpret_cast<uintptr_t>(pointers) | ...) % sizeof(float4) == 0 ||
           cuda_fail(get_cuda_state(context), op, "a matrix pointer is not 16-byte aligned");
}

template <typename Count> __host__ __device__ constexpr Count divide_up(Count count, int size) {
    return (count + size - 1) / size;
}

// Partitions one op's workspace into arrays: allocate_workspace(context, Array{&a, n}, ...).
template <typename Type> struct Array {
    Type **start;
    size_t count;
    Array(Type **start_, size_t count_) : start(start_), count(count_) {
    }
    size_t bytes() const {
        return divide_up(count * sizeof(Type), 256) * 256;
    }
};

template <typename... Types>
bool allocate_workspace(const KernelContext *context, Array<Types>... arrays) {
    char *next =
        static_cast<char *>(context->get_workspace(context->owner, (arrays.bytes() + ...)));
    if (!next) {
        return false;
    }
    ((*arrays.start = reinterpret_cast<Types *>(next), next += arrays.bytes()), ...);
    return true;
}

struct Launch {
    const char *name; // for error messages
    dim3 blocks;
    int threads;
    size_t shared_bytes = 0;
};

template <typename... Parameters>
void issue_kernel(CudaState *state, Launch shape, void (*kernel)(Parameters...),
                  Parameters... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = shape.blocks;
    config.blockDim = dim3(shape.threads);
    config.dynamicSmemBytes = shape.shared_bytes;
    config.stream = state->stream;
    cuda_check(state, shape.name, cudaLaunchKernelEx(&config, kernel, arguments...));
}

// An empty grid, which CUDA rejects, is a no-op.
template <typename... Parameters, typename... Arguments>
void launch(const KernelContext *context, Launch shape, void (*kernel)(Parameters...),
            Arguments... arguments) {
    CudaState *state = get_cuda_state(context);
    if (state->failure[0] || !shape.blocks.x || !shape.blocks.y || !shape.blocks.z) {
        return;
    }
    if (shape.shared_bytes > MAX_SHARED_BYTES) {
        char cause[100];
        snprintf(cause, sizeof cause, "requires %zu bytes of shared memory; the limit is %zu",
                 shape.shared_bytes, MAX_SHARED_BYTES);
        cuda_fail(state, shape.name, cause);
        return;
    }
    if (shape.shared_bytes > 48 * 1024) { // needs an opt-in
        CUDA_CALL(state, cudaFuncSetAttribute, kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                  static_cast<int>(MAX_SHARED_BYTES));
    }
    cuda_issue(state, &issue_kernel<Parameters...>, shape, kernel,
               static_cast<Parameters>(arguments)...);
}
