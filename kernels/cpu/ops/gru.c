// The gates of a GRU cell.
#include "kernels/gru.h"
#include "kernels/cpu/ops/ops.h"

static void forward_rows(const void *argument, Chunk chunk) {
    GruOp op = *(const GruOp *)argument;
    for (size_t row = chunk.first; row < chunk.end; row++) {
#pragma GCC ivdep
        for (int column = 0; column < op.column_count; column++) {
            gru_element_forward(op, row, column);
        }
    }
}

static void backward_rows(const void *argument, Chunk chunk) {
    GruOp op = *(const GruOp *)argument;
    for (size_t row = chunk.first; row < chunk.end; row++) {
#pragma GCC ivdep
        for (int column = 0; column < op.column_count; column++) {
            gru_element_backward(op, row, column);
        }
    }
}

void CPU(gru_forward)(const KernelContext *, const GruOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(3 * (size_t)op->column_count), forward_rows,
                 op);
}

void CPU(gru_backward)(const KernelContext *, const GruOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(3 * (size_t)op->column_count),
                 backward_rows, op);
}
