// Cross-entropy over a few classes, a thread to a row.
#include "kernels/cuda/threads.cuh"

#include "kernels/cross_entropy.h"

static __global__ void cross_entropy_kernel(CrossEntropyOp op) {
    if (grid_thread_index() < static_cast<size_t>(op.row_count)) {
        cross_entropy_row(op, grid_thread_index());
    }
}

void cuda_cross_entropy(const KernelContext *context, const CrossEntropyOp *op) {
    launch(context, make_thread_launch("cross_entropy", op->row_count, 1), cross_entropy_kernel,
           *op);
}
