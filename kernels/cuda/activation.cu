// Activations with dropout, forward and backward.
#include "kernels/cuda/row_fragment.cuh"

#include "kernels/activation.h"
#include "kernels/dropout.h"

template <bool BACKWARD> static __global__ void activation_kernel(ActivationOp op) {
    Span span(op.column_count);
    if (span.row >= static_cast<size_t>(op.row_count)) {
        return;
    }
    size_t start = span.row * op.column_count;
    float x[SPAN_ITEMS] = {};
    float d_y[SPAN_ITEMS] = {};
#pragma unroll
    for (int i = 0; i < SPAN_ITEMS; i++) {
        if (span.column(i) < op.column_count) {
            bool reads_x = !BACKWARD || op.activation != ACTIVATION_IDENTITY;
            x[i] = reads_x ? op.x[start + span.column(i)] : 0.0f;
            d_y[i] = BACKWARD ? op.d_y[start + span.column(i)] : 0.0f;
        }
    }
    DropoutRow dropout = dropout_make_row(op.dropout, span.row);
    float *result = (BACKWARD ? op.d_x : op.y) + start;
#pragma unroll
    for (int i = 0; i < SPAN_ITEMS; i++) {
        float value = BACKWARD ? d_y[i] * activation_derivative(op.activation, x[i])
                               : activation_apply(op.activation, x[i]);
        if (span.column(i) < op.column_count) {
            value *= dropout_get_factor(dropout, span.column(i));
            result[span.column(i)] = value;
            if (!BACKWARD && op.y_bf16) {
                as_bf16(op.y_bf16)[start + span.column(i)] = __float2bfloat16(value);
            }
        }
    }
}

void cuda_activation_forward(const KernelContext *context, const ActivationOp *op) {
    launch(context, make_span_launch("activation_forward", op->row_count, op->column_count),
           activation_kernel<false>, *op);
}

void cuda_activation_backward(const KernelContext *context, const ActivationOp *op) {
    launch(context, make_span_launch("activation_backward", op->row_count, op->column_count),
           activation_kernel<true>, *op);
}
