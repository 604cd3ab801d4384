// Row-wise ops: activations, GeGLU, L2 normalization and LayerNorm.
#include "runtime/ops/bf16.h"

typedef struct {
    Tensor *x;
    ActivationOp op;
} ActivationRecord;

static void activate_backward(Tape *tape, void *state, Tensor *y) {
    ActivationRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_x = tape_alloc_partial_gradient(tape, record->x);
    DEVICE_RUN(tape->device, activation_backward, &record->op);
    tape_add_partial_gradient(tape, record->x, record->op.d_x);
}

Tensor *op_activate(Tape *tape, Tensor *x, Activation activation, Dropout dropout) {
    if (activation == ACTIVATION_IDENTITY && dropout.rate == 0.0f) {
        return x;
    }
    Tensor *y = tape_alloc_tensor(tape, x->row_count, x->column_count);
    ActivationRecord record = {x,
                               {.y = y->values,
                                .x = x->values,
                                .row_count = x->row_count,
                                .column_count = x->column_count,
                                .activation = activation,
                                .dropout = tape_salt_dropout(tape, dropout)}};
    record.op.y_bf16 = tape_alloc_bf16(tape, y);
    DEVICE_RUN(tape->device, activation_forward, &record.op);
    tape_record(tape, activate_backward, y, &record, sizeof record);
    return y;
}

typedef struct {
    Tensor *x;
    GegluOp op;
} GegluRecord;

static void geglu_backward(Tape *tape, void *state, Tensor *y) {
    GegluRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_x = tape_alloc_partial_gradient(tape, record->x);
    DEVICE_RUN(tape->device, geglu_backward, &record->op);
    tape_add_partial_gradient(tape, record->x, record->op.d_x);
}

Tensor *op_geglu(Tape *tape, Tensor *x) {
    Tensor *y = (x->is_bf16 ? bf16_alloc_tensor : tape_alloc_tensor)(tape, x->row_count,
                                                                     x->column_count / 2);
    GegluOp op = {.y = tensor_get_storage(y),
                  .x = tensor_get_storage(x),
                  .row_count = y->row_count,
                  .column_count = y->column_count,
                  .is_bf16 = x->is_bf16};
    DEVICE_RUN(tape->device, geglu_forward, &op);
    tape_record(tape, geglu_backward, y, &(GegluRecord){x, op}, sizeof(GegluRecord));
    return y;
}

typedef struct {
    Tensor *x;
    L2NormalizeOp op;
} L2NormalizeRecord;

static void l2_normalize_backward(Tape *tape, void *state, Tensor *y) {
    L2NormalizeRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_x = tape_alloc_partial_gradient(tape, record->x);
    DEVICE_RUN(tape->device, l2_normalize_backward, &record->op);
    tape_add_partial_gradient(tape, record->x, record->op.d_x);
}

Tensor *op_l2_normalize(Tape *tape, Tensor *x) {
    Tensor *y = tape_alloc_tensor(tape, x->row_count, x->column_count);
    L2NormalizeRecord record = {x,
                                {.y = y->values,
                                 .x = x->values,
                                 .row_count = x->row_count,
                                 .column_count = x->column_count}};
    DEVICE_RUN(tape->device, l2_normalize_forward, &record.op);
    tape_record(tape, l2_normalize_backward, y, &record, sizeof record);
    return y;
}

typedef struct {
    Tensor *x, *residual, *sum;
    LayerNorm norm;
    LayerNormOp op;
} LayerNormRecord;

static void layer_norm_backward(Tape *tape, void *state, Tensor *y) {
    LayerNormRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_x = tape_alloc_partial_gradient(tape, record->x);
    if (record->sum) { // in place
        record->op.d_sum = record->op.d_residual = tape_get_gradient_accumulator(tape, record->sum);
        record->sum->gradients = NULL;
    } else if (record->residual) {
        record->op.d_residual = tape_alloc_partial_gradient(tape, record->residual);
    }
    record->op.d_weight = tape_get_gradient_accumulator(tape, record->norm.weight);
    record->op.d_bias = tape_get_gradient_accumulator(tape, record->norm.bias);
    DEVICE_RUN(tape->device, layer_norm_backward, &record->op);
    tape_add_partial_gradient(tape, record->x, record->op.d_x);
    if (record->residual) {
        tape_add_partial_gradient(tape, record->residual, record->op.d_residual);
    }
}

static Tensor *run_layer_norm(Tape *tape, Tensor *x, Tensor *residual, Tensor *sum, LayerNorm norm,
                              Dropout dropout) {
    Tensor *y = tape_alloc_tensor(tape, x->row_count, x->column_count);
    LayerNormRecord record = {x,
                              residual,
                              sum,
                              norm,
                              {.y = y->values,
                               .x = x->values,
                               .residual = residual ? residual->values : NULL,
                               .sum = sum ? sum->values : NULL,
                               .weight = norm.weight->values,
                               .bias = norm.bias->values,
                               .row_count = x->row_count,
                               .column_count = x->column_count,
                               .epsilon = norm.epsilon,
                               .dropout = tape_salt_dropout(tape, dropout)}};
    if (tape->training) {
        record.op.normalized = tape_alloc_floats(tape, tensor_count_elements(x));
        record.op.rstd = tape_alloc_floats(tape, (size_t)x->row_count);
    }
    record.op.y_bf16 = tape_alloc_bf16(tape, y);
    DEVICE_RUN(tape->device, layer_norm_forward, &record.op);
    tape_record(tape, layer_norm_backward, y, &record, sizeof record);
    return y;
}

Tensor *op_layer_norm(Tape *tape, Tensor *x, Tensor *residual, LayerNorm norm, Dropout dropout) {
    return run_layer_norm(tape, x, residual, NULL, norm, dropout);
}

static Tensor *run_linear_norm(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias,
                               Tensor *residual, Tensor *sum, LayerNorm norm, Dropout dropout) {
    if (x->is_bf16) {
        Tensor *product = bf16_linear(tape, x, weight, NULL);
        return bf16_residual_norm(tape, product, bias, residual, sum, norm, dropout);
    }
    return run_layer_norm(tape, op_linear(tape, x, weight, bias), residual, sum, norm, dropout);
}

Tensor *op_linear_residual_norm(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias,
                                Tensor *residual, LayerNorm norm, Dropout dropout) {
    return run_linear_norm(tape, x, weight, bias, residual, NULL, norm, dropout);
}

Tensor *op_linear_stream_norm(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias, Tensor **stream,
                              LayerNorm norm, Dropout dropout) {
    Tensor *residual = *stream;
    *stream = tape_alloc_tensor(tape, residual->row_count, residual->column_count);
    (*stream)->needs_gradient = tape->training;
    return run_linear_norm(tape, x, weight, bias, residual, *stream, norm, dropout);
}
