// The GELU-gated linear unit.
#include "kernels/geglu.h"
#include "kernels/cpu/ops/ops.h"

static void forward_rows(const void *argument, Chunk chunk) {
    const GegluOp *op = argument;
    size_t column_count = op->column_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *x = (const float *)op->x + 2 * row * column_count;
        float *y = (float *)op->y + row * column_count;
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            y[i] = activation_apply(ACTIVATION_GELU, x[i]) * x[column_count + i];
        }
    }
}

static void backward_rows(const void *argument, Chunk chunk) {
    const GegluOp *op = argument;
    size_t column_count = op->column_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *x = (const float *)op->x + 2 * row * column_count;
        const float *d_y = (const float *)op->d_y + row * column_count;
        float *d_x = (float *)op->d_x + 2 * row * column_count;
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            float input = x[i], gate = x[column_count + i], gradient = d_y[i];
            d_x[i] = geglu_differentiate(input, gate, gradient).d_input;
            d_x[column_count + i] = geglu_differentiate(input, gate, gradient).d_gate;
        }
    }
}

void CPU(geglu_forward)(const KernelContext *, const GegluOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), forward_rows, op);
}

void CPU(geglu_backward)(const KernelContext *, const GegluOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), backward_rows, op);
}
