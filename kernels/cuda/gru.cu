// A GRU's gates, a thread to an element.
#include "kernels/cuda/threads.cuh"

#include "kernels/gru.h"

template <bool BACKWARD> static __global__ void gru_kernel(GruOp op) {
    size_t i = grid_thread_index();
    if (i / op.column_count >= static_cast<size_t>(op.row_count)) {
        return;
    }
    if (BACKWARD) {
        gru_element_backward(op, i / op.column_count, i % op.column_count);
    } else {
        gru_element_forward(op, i / op.column_count, i % op.column_count);
    }
}

void cuda_gru_forward(const KernelContext *context, const GruOp *op) {
    launch(context, make_thread_launch("gru_forward", op->row_count, op->column_count),
           gru_kernel<false>, *op);
}

void cuda_gru_backward(const KernelContext *context, const GruOp *op) {
    launch(context, make_thread_launch("gru_backward", op->row_count, op->column_count),
           gru_kernel<true>, *op);
}
