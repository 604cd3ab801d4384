// The device side of every CUDA op: thread indices, shared memory and fixed-order reductions.
// Blocks are one-dimensional and made of whole warps.
#pragma once

#include "kernels/cuda/launch.cuh"

#include <math.h>

#define DEVICE __device__ __forceinline__

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffffU;

// All shared memory is dynamic, sized by Launch.shared_bytes.
extern __shared__ __align__(128) unsigned char shared_bytes[];

template <typename Type> DEVICE Type *get_shared_memory() {
    return reinterpret_cast<Type *>(shared_bytes);
}

DEVICE int lane_index() {
    return threadIdx.x % WARP;
}

DEVICE int warp_index() {
    return threadIdx.x / WARP;
}

DEVICE int warp_count() {
    return blockDim.x / WARP;
}

DEVICE unsigned grid_warp_index() {
    return blockIdx.x * warp_count() + warp_index();
}

DEVICE size_t grid_thread_index() {
    return static_cast<size_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

struct SumOp {
    DEVICE float operator()(float a, float b) const {
        return a + b;
    }
};

struct MaxOp {
    DEVICE float operator()(float a, float b) const {
        return fmaxf(a, b);
    }
};

// Every lane gets the result.
template <typename Combine = SumOp> DEVICE float warp_reduce(float value) {
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        value = Combine()(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

constexpr size_t BLOCK_REDUCE_BYTES = WARP * sizeof(float);

// Every thread gets the result. It uses the first BLOCK_REDUCE_BYTES of shared memory.
template <typename Combine = SumOp> DEVICE float block_reduce(float value) {
    float *results = get_shared_memory<float>();
    value = warp_reduce<Combine>(value);
    if (lane_index() == 0) {
        results[warp_index()] = value;
    }
    __syncthreads();
    value = results[0];
    for (int warp = 1; warp < warp_count(); warp++) {
        value = Combine()(value, results[warp]);
    }
    __syncthreads();
    return value;
}

// After a barrier, sums[c] = the sum over warps w of shared memory's float first + w * stride + c.
DEVICE void sum_warp_rows(float *sums, int column_count, int stride, int first = 0) {
    __syncthreads();
    for (int c = threadIdx.x; c < column_count; c += blockDim.x) {
        float total = 0.0f;
        for (int warp = 0; warp < warp_count(); warp++) {
            total += get_shared_memory<float>()[first + warp * stride + c];
        }
        sums[c] = total;
    }
}

// Element-wise ops give each warp a span of one row, and each lane SPAN_ITEMS columns of it. A lane
// loads all of its items before it stores any, to keep several loads in flight.
constexpr int SPAN_ITEMS = 4;
constexpr int SPAN = SPAN_ITEMS * WARP;

struct Span {
    size_t row; // may be out of range
    int first_column;

    DEVICE explicit Span(int columns) {
        unsigned spans = divide_up(columns, SPAN);
        row = grid_warp_index() / spans;
        first_column = grid_warp_index() % spans * SPAN + lane_index();
    }

    DEVICE int column(int item) const {
        return first_column + item * WARP;
    }
};

inline Launch make_span_launch(const char *name, int rows, int columns) {
    constexpr int WARPS = 8;
    size_t spans = static_cast<size_t>(rows) * divide_up(columns, SPAN);
    return {name, dim3(divide_up(spans, WARPS)), WARPS * WARP};
}

// A thread for each element of a matrix.
inline Launch make_thread_launch(const char *name, size_t rows, size_t columns) {
    constexpr int THREADS = 256;
    return {name, dim3(divide_up(rows * columns, THREADS)), THREADS};
}

// One warp for each of `count` items, with fewer warps per block if their shared memory requires
// it.
inline Launch make_warp_launch(const char *name, int count, int max_warps, size_t warp_bytes = 0) {
    size_t smem_warps = MAX_SHARED_BYTES / std::max<size_t>(warp_bytes, 1);
    int warps = static_cast<int>(std::clamp<size_t>(smem_warps, 1, max_warps));
    return {name, dim3(divide_up(count, warps)), warps * WARP, warps * warp_bytes};
}
