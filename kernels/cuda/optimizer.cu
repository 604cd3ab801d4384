// The gradient's squared norm, and AdamW.
#include "kernels/cuda/row_fragment.cuh"

#include "kernels/adamw.h"

constexpr int THREADS = 512;

static __global__ void sum_squares_kernel(SumSquaresOp op, float *partial) {
    float sum = 0.0f;
#pragma unroll 8
    for (size_t i = grid_thread_index(); i < op.count; i += gridDim.x * THREADS) {
        sum += op.x[i] * op.x[i];
    }
    sum = block_reduce(sum);
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = sum;
    }
}

void cuda_sum_squares(const KernelContext *context, const SumSquaresOp *op) {
    int blocks = std::min<size_t>(divide_up(op->count, THREADS), MAX_SINGLE_PASS_ROWS);
    float *partial = nullptr;
    if (allocate_workspace(context, Array(&partial, blocks))) {
        launch(context, {"sum_squares", dim3(blocks), THREADS, BLOCK_REDUCE_BYTES},
               sum_squares_kernel, *op, partial);
        cuda_sum_rows(context, {{op->total}, partial, blocks, 1, 1, false});
    }
}

static DEVICE void store_if_changed(float *destination, float old, float updated) {
    if (updated != old) {
        *destination = updated;
    }
}

// Half of MiniLM is its word embeddings, most of whose gradients and moments stay 0.
static __global__ void adamw_kernel(AdamwOp op) {
    size_t i = grid_thread_index();
    if (i < op.count) {
        AdamwElement old = adamw_load_element(op, i);
        AdamwElement updated = adamw_update(
            op, *op.step, adamw_compute_clip_scale(*op.squared_norm, op.max_norm), old);
        op.values[i] = updated.value;
        store_if_changed(op.gradients + i, old.gradient, updated.gradient);
        store_if_changed(op.moments_1 + i, old.moment_1, updated.moment_1);
        store_if_changed(op.moments_2 + i, old.moment_2, updated.moment_2);
        if (op.bf16_values) {
            as_bf16(op.bf16_values)[i] = __float2bfloat16(updated.value);
        }
    }
}

void cuda_adamw(const KernelContext *context, const AdamwOp *op) {
    launch(context, {"adamw", dim3(divide_up(op->count, THREADS)), THREADS}, adamw_kernel, *op);
}
