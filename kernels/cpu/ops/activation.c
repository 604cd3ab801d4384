// An activation followed by dropout.
#include "kernels/activation.h"
#include "kernels/cpu/ops/ops.h"
#include "kernels/dropout.h"

typedef enum { FORWARD, BACKWARD } Direction;

INLINE void apply_rows(const ActivationOp *op, Chunk chunk, Direction direction,
                       Activation activation, bool use_dropout) {
    int column_count = op->column_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        DropoutRow mask = use_dropout ? dropout_make_row(op->dropout, (int)row) : (DropoutRow){0};
        const float *x = op->x + row * column_count;
        const float *d_y = direction == BACKWARD ? op->d_y + row * column_count : NULL;
        float *out = (direction == BACKWARD ? op->d_x : op->y) + row * column_count;
#pragma omp simd
        for (int i = 0; i < column_count; i++) {
            float value = direction == BACKWARD ? d_y[i] * activation_derivative(activation, x[i])
                                                : activation_apply(activation, x[i]);
            out[i] = use_dropout ? value * dropout_get_factor(mask, i) : value;
        }
    }
}

INLINE void dispatch_dropout(const ActivationOp *op, Chunk chunk, Direction direction,
                             Activation activation) {
    if (op->dropout.row_keys && op->dropout.rate > 0.0f) {
        apply_rows(op, chunk, direction, activation, true);
    } else {
        apply_rows(op, chunk, direction, activation, false);
    }
}

// Dispatches so that every option is a compile-time constant, which leaves a branch-free inner
// loop.
INLINE void dispatch_activation(const ActivationOp *op, Chunk chunk, Direction direction) {
    switch (op->activation) {
    case ACTIVATION_IDENTITY:
        dispatch_dropout(op, chunk, direction, ACTIVATION_IDENTITY);
        break;
    case ACTIVATION_GELU:
        dispatch_dropout(op, chunk, direction, ACTIVATION_GELU);
        break;
    case ACTIVATION_RELU:
        dispatch_dropout(op, chunk, direction, ACTIVATION_RELU);
        break;
    case ACTIVATION_ELU:
        dispatch_dropout(op, chunk, direction, ACTIVATION_ELU);
        break;
    case ACTIVATION_LEAKY_RELU:
        dispatch_dropout(op, chunk, direction, ACTIVATION_LEAKY_RELU);
        break;
    case ACTIVATION_SIGMOID:
        dispatch_dropout(op, chunk, direction, ACTIVATION_SIGMOID);
        break;
    case ACTIVATION_TANH:
        dispatch_dropout(op, chunk, direction, ACTIVATION_TANH);
        break;
    }
}

static void forward_rows(const void *op, Chunk chunk) {
    dispatch_activation(op, chunk, FORWARD);
}

static void backward_rows(const void *op, Chunk chunk) {
    dispatch_activation(op, chunk, BACKWARD);
}

void CPU(activation_forward)(const KernelContext *, const ActivationOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), forward_rows, op);
}

void CPU(activation_backward)(const KernelContext *, const ActivationOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), backward_rows, op);
}

void CPU(activate_serial)(float *values, int count, Activation activation) {
    ActivationOp op = {
        .x = values, .row_count = 1, .column_count = count, .activation = activation};
    op.y = values;
    forward_rows(&op, (Chunk){.end = 1});
}
