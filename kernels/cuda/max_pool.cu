// Max pooling over groups of rows, one thread per group and column.
#include "kernels/cuda/threads.cuh"

#include "kernels/max_pool.h"

template <bool BACKWARD> static __global__ void max_pool_kernel(MaxPoolOp op) {
    size_t i = grid_thread_index();
    size_t group = i / op.column_count;
    size_t column = i % op.column_count;
    if (group >= static_cast<size_t>(op.group_count)) {
        return;
    }
    size_t first = op.offsets[group];
    size_t end = op.offsets[group + 1];
    size_t argmax = first;
    float max_value = 0.0f;
    for (size_t row = first; row < end; row++) {
        float value = op.x[row * op.column_count + column];
        if (row == first || max_pool_is_greater(value, max_value)) {
            argmax = row;
            max_value = value;
        }
    }
    if (!BACKWARD) {
        op.y[i] = max_value;
    }
    for (size_t row = first; BACKWARD && row < end; row++) {
        op.d_x[row * op.column_count + column] = row == argmax ? op.d_y[i] : 0.0f;
    }
}

void cuda_max_pool_forward(const KernelContext *context, const MaxPoolOp *op) {
    launch(context, make_thread_launch("max_pool_forward", op->group_count, op->column_count),
           max_pool_kernel<false>, *op);
}

void cuda_max_pool_backward(const KernelContext *context, const MaxPoolOp *op) {
    launch(context, make_thread_launch("max_pool_backward", op->group_count, op->column_count),
           max_pool_kernel<true>, *op);
}
