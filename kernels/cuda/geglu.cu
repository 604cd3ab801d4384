// The GELU-gated linear unit in fp32 or bf16. A thread computes VECTOR columns of one row, with
// 128-bit accesses.
#include "kernels/cuda/row_fragment.cuh"

#include "kernels/geglu.h"

constexpr int VECTOR = 8;

template <typename Type, bool BACKWARD> static __global__ void geglu_kernel(GegluOp op) {
    size_t y_offset = grid_thread_index() * VECTOR;
    size_t row = y_offset / op.column_count;
    if (row >= static_cast<size_t>(op.row_count)) {
        return;
    }
    size_t x_offset = y_offset + row * op.column_count;
    RowFragment<VECTOR> input, gate;
    input.load(static_cast<const Type *>(op.x) + x_offset);
    gate.load(static_cast<const Type *>(op.x) + x_offset + op.column_count);
    if constexpr (BACKWARD) {
        RowFragment<VECTOR> d_y;
        d_y.load(static_cast<const Type *>(op.d_y) + y_offset);
#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            GegluGradients gradients = geglu_differentiate(input.at[i], gate.at[i], d_y.at[i]);
            input.at[i] = gradients.d_input;
            gate.at[i] = gradients.d_gate;
        }
        input.store(static_cast<Type *>(op.d_x) + x_offset);
        gate.store(static_cast<Type *>(op.d_x) + x_offset + op.column_count);
    } else {
#pragma unroll
        for (int i = 0; i < VECTOR; i++) {
            gate.at[i] *= activation_apply(ACTIVATION_GELU, input.at[i]);
        }
        gate.store(static_cast<Type *>(op.y) + y_offset);
    }
}

template <bool BACKWARD> static void launch_pass(const KernelContext *context, const GegluOp *op) {
    if (cuda_require_aligned(context, "geglu", op->x, op->y, op->d_y, op->d_x)) {
        launch(context, make_thread_launch("geglu", op->row_count, op->column_count / VECTOR),
               op->is_bf16 ? &geglu_kernel<Bf16, BACKWARD> : &geglu_kernel<float, BACKWARD>, *op);
    }
}

void cuda_geglu_forward(const KernelContext *context, const GegluOp *op) {
    launch_pass<false>(context, op);
}

void cuda_geglu_backward(const KernelContext *context, const GegluOp *op) {
    launch_pass<true>(context, op);
}
