// Row-wise L2 normalization.
#include "kernels/cpu/ops/vector.h"

constexpr float MIN_NORM = 1e-12f;

static float compute_norm(const float *x, size_t column_count) {
    float norm = sqrtf(dot_product(x, x, column_count));
    return norm < MIN_NORM ? MIN_NORM : norm;
}

static void forward_rows(const void *argument, Chunk chunk) {
    const L2NormalizeOp *op = argument;
    size_t column_count = op->column_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *x = op->x + row * column_count;
        set_scaled(op->y + row * column_count, x, 1.0f / compute_norm(x, column_count),
                   column_count);
    }
}

static void backward_rows(const void *argument, Chunk chunk) {
    const L2NormalizeOp *op = argument;
    size_t column_count = op->column_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *x = op->x + row * column_count, *d_y = op->d_y + row * column_count;
        float *d_x = op->d_x + row * column_count;
        float norm = compute_norm(x, column_count), inverse_norm = 1.0f / norm;
        // A clamped norm is constant, so it has no gradient.
        float projection =
            norm == MIN_NORM ? 0.0f : dot_product(x, d_y, column_count) * inverse_norm;
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            d_x[i] = (d_y[i] - x[i] * inverse_norm * projection) * inverse_norm;
        }
    }
}

void CPU(l2_normalize_forward)(const KernelContext *, const L2NormalizeOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), forward_rows, op);
}

void CPU(l2_normalize_backward)(const KernelContext *, const L2NormalizeOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), backward_rows, op);
}
