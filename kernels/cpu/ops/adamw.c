// The optimizer's two passes over the parameters: the gradient norm, then the AdamW update.
#include "kernels/adamw.h"
#include "kernels/cpu/ops/vector.h"

typedef struct {
    const float *x;
    float *partials; // [chunks]
} SumSquaresJob;

static void sum_squares_chunk(const void *argument, Chunk chunk) {
    const SumSquaresJob *job = argument;
    const float *x = job->x + chunk.first;
    job->partials[chunk.index] = dot_product(x, x, chunk.end - chunk.first);
}

void CPU(sum_squares)(const KernelContext *context, const SumSquaresOp *op) {
    size_t grain = parallel_get_grain_size(1), chunk_count = divide_up(op->count, grain);
    SumSquaresJob job = {op->x, get_workspace_floats(context, chunk_count)};
    if (!job.partials) {
        return;
    }
    parallel_for(op->count, grain, sum_squares_chunk, &job);
    *op->total = array_sum(job.partials, chunk_count);
}

static void update_chunk(const void *argument, Chunk chunk) {
    AdamwOp op = *(const AdamwOp *)argument;
    AdamwStep step = *op.step;
    float clip_scale = adamw_compute_clip_scale(*op.squared_norm, op.max_norm);
#pragma omp simd
    for (size_t i = chunk.first; i < chunk.end; i++) {
        AdamwElement updated = adamw_update(op, step, clip_scale, adamw_load_element(op, i));
        op.values[i] = updated.value;
        op.gradients[i] = updated.gradient;
        op.moments_1[i] = updated.moment_1;
        op.moments_2[i] = updated.moment_2;
    }
}

void CPU(adamw)(const KernelContext *, const AdamwOp *op) {
    parallel_for(op->count, parallel_get_grain_size(1), update_chunk, op);
}
