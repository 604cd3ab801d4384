#include "runtime/ops/bf16.h"

Tensor *bf16_alloc_tensor(Tape *tape, int row_count, int column_count) {
    Tensor *tensor = TAPE_ALLOC_HOST(tape, Tensor, 1);
    *tensor = (Tensor){.row_count = row_count, .column_count = column_count, .is_bf16 = true};
    tape_alloc_bf16(tape, tensor);
    return tensor;
}

// For a kernel that overwrites the gradient, which the tensor's last consumer may do.
static void *get_new_gradient(Tape *tape, Tensor *tensor) {
    bool is_initialized = false;
    void *gradients = tape_get_gradient(tape, tensor, &is_initialized);
    g_assert(!is_initialized);
    return gradients;
}

static float *get_parameter_gradient(Tape *tape, Tensor *parameter) {
    return parameter && parameter->needs_gradient ? tape_get_gradient_accumulator(tape, parameter)
                                                  : NULL;
}

static void convert(Tape *tape, void *destination, void *source, const Tensor *shape,
                    bool to_bf16) {
    ConvertOp op = {.fp32 = to_bf16 ? source : destination,
                    .bf16 = to_bf16 ? destination : source,
                    .count = tensor_count_elements(shape),
                    .to_bf16 = to_bf16};
    DEVICE_RUN(tape->device, convert, &op);
}

static void convert_backward(Tape *tape, void *state, Tensor *y) {
    Tensor *x = *(Tensor **)state;
    g_assert(!x->is_bf16 || !x->gradients); // only fp32 gradients accumulate
    float *d_x = tape_alloc_partial_gradient(tape, x);
    convert(tape, d_x, y->gradients, x, x->is_bf16);
    tape_add_partial_gradient(tape, x, d_x);
}

static void wait_for_parameter_gradients(Tape *tape, void *, Tensor *) {
    DEVICE_RUN(tape->device, wait_for_parameter_gradients, &(WaitOp){0});
}

// Parameters and some ops' outputs have a copy already; LoRA's merged weight, for one, does not.
static uint16_t *get_bf16_copy(Tape *tape, Tensor *tensor) {
    if (tensor->bf16_values) {
        return tensor->bf16_values;
    }
    Tensor *copy = bf16_alloc_tensor(tape, tensor->row_count, tensor->column_count);
    convert(tape, copy->bf16_values, tensor->values, tensor, true);
    return copy->bf16_values;
}

void op_begin_bf16_layers(Tape *tape, const Tensor *x) {
    if (x->is_bf16) {
        tape_record(tape, wait_for_parameter_gradients, NULL, "", 0);
    }
}

Tensor *op_to_bf16(Tape *tape, Tensor *x) {
    Tensor *y = TAPE_ALLOC_HOST(tape, Tensor, 1);
    *y = (Tensor){.row_count = x->row_count, .column_count = x->column_count, .is_bf16 = true};
    y->bf16_values = get_bf16_copy(tape, x);
    op_begin_bf16_layers(tape, y);
    if (x->needs_gradient) {
        tape_record(tape, convert_backward, y, (const void *)&x, sizeof x);
    }
    return y;
}

Tensor *op_to_fp32(Tape *tape, Tensor *x) {
    if (!x->is_bf16) {
        return x;
    }
    Tensor *y = tape_alloc_tensor(tape, x->row_count, x->column_count);
    convert(tape, y->values, x->bf16_values, x, false);
    tape_record(tape, convert_backward, y, (const void *)&x, sizeof x);
    return y;
}

typedef struct {
    Tensor *x, *weight, *bias;
    Bf16LinearOp op;
} LinearRecord;

static void linear_backward(Tape *tape, void *state, Tensor *y) {
    LinearRecord *record = state;
    Bf16LinearOp *op = &record->op;
    op->d_y = (const uint16_t *)g_steal_pointer(&y->gradients); // the tape must not reuse it
    if (record->x->needs_gradient) {
        op->d_x = (uint16_t *)tape_get_gradient(tape, record->x, &op->accumulate_d_x);
    }
    op->d_weight = get_parameter_gradient(tape, record->weight);
    op->d_bias = get_parameter_gradient(tape, record->bias);
    DEVICE_RUN(tape->device, bf16_linear_backward, op);
}

Tensor *bf16_linear(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias) {
    g_assert(x->column_count == weight->column_count);
    Tensor *y = bf16_alloc_tensor(tape, x->row_count, weight->row_count);
    Bf16LinearOp op = {.y = y->bf16_values,
                       .x = x->bf16_values,
                       .weight = get_bf16_copy(tape, weight),
                       .row_count = x->row_count,
                       .input_size = x->column_count,
                       .output_size = y->column_count};
    op.bias = bias ? get_bf16_copy(tape, bias) : NULL;
    DEVICE_RUN(tape->device, bf16_linear_forward, &op);
    tape_declare_weight_use(tape, weight, NULL, 0);
    tape_record(tape, linear_backward, y, &(LinearRecord){x, weight, bias, op},
                sizeof(LinearRecord));
    return y;
}

typedef struct {
    Tensor *x, *bias;
    BiasGeluOp op;
} BiasGeluRecord;

static void bias_gelu_backward(Tape *tape, void *state, Tensor *y) {
    BiasGeluRecord *record = state;
    record->op.d_y = (const uint16_t *)y->gradients;
    record->op.d_x = get_new_gradient(tape, record->x);
    record->op.d_bias = get_parameter_gradient(tape, record->bias);
    DEVICE_RUN(tape->device, bias_gelu_backward, &record->op);
}

Tensor *bf16_bias_gelu(Tape *tape, Tensor *x, Tensor *bias) {
    Tensor *y = bf16_alloc_tensor(tape, x->row_count, x->column_count);
    BiasGeluOp op = {.y = y->bf16_values,
                     .x = x->bf16_values,
                     .bias = bias->values,
                     .row_count = x->row_count,
                     .column_count = x->column_count};
    tape_salt_dropout(tape, (Dropout){0}); // as op_activate does, so that later masks are the same
    DEVICE_RUN(tape->device, bias_gelu_forward, &op);
    tape_record(tape, bias_gelu_backward, y, &(BiasGeluRecord){x, bias, op},
                sizeof(BiasGeluRecord));
    return y;
}

typedef struct {
    Tensor *x, *x_bias, *residual, *sum;
    LayerNorm norm;
    ResidualNormOp op;
} ResidualNormRecord;

static void residual_norm_backward(Tape *tape, void *state, Tensor *y) {
    ResidualNormRecord *record = state;
    ResidualNormOp *op = &record->op;
    op->d_y = (const uint16_t *)y->gradients;
    op->d_x = get_new_gradient(tape, record->x);
    if (record->sum) { // in place
        op->d_sum = op->d_stream = tape_get_gradient_accumulator(tape, record->sum);
    } else {
        op->d_residual = get_new_gradient(tape, record->residual);
    }
    op->d_x_bias = get_parameter_gradient(tape, record->x_bias);
    op->d_weight = get_parameter_gradient(tape, record->norm.weight);
    op->d_bias = get_parameter_gradient(tape, record->norm.bias);
    DEVICE_RUN(tape->device, residual_norm_backward, op);
    if (record->sum) {
        tape_add_partial_gradient(tape, record->residual, g_steal_pointer(&record->sum->gradients));
    }
}

Tensor *bf16_residual_norm(Tape *tape, Tensor *x, Tensor *x_bias, Tensor *residual, Tensor *sum,
                           LayerNorm norm, Dropout dropout) {
    Tensor *y = bf16_alloc_tensor(tape, x->row_count, x->column_count);
    ResidualNormOp op = {.y = y->bf16_values,
                         .x = x->bf16_values,
                         .x_bias = x_bias->values,
                         .residual = sum ? NULL : residual->bf16_values,
                         .stream = sum ? residual->values : NULL,
                         .sum = sum ? sum->values : NULL,
                         .weight = norm.weight->values,
                         .bias = norm.bias->values,
                         .row_count = x->row_count,
                         .column_count = x->column_count,
                         .epsilon = norm.epsilon,
                         .dropout = tape_salt_dropout(tape, dropout)};
    if (tape->training) {
        op.normalized = bf16_alloc_tensor(tape, x->row_count, x->column_count)->bf16_values;
        op.rstd = tape_alloc_floats(tape, (size_t)x->row_count);
    }
    DEVICE_RUN(tape->device, residual_norm_forward, &op);
    tape_record(tape, residual_norm_backward, y,
                &(ResidualNormRecord){x, x_bias, residual, sum, norm, op},
                sizeof(ResidualNormRecord));
    return y;
}

typedef struct {
    Tensor *qkv;
    FlashAttentionOp op;
} AttentionRecord;

static void attention_backward(Tape *tape, void *state, Tensor *y) {
    AttentionRecord *record = state;
    record->op.d_y = (const uint16_t *)y->gradients;
    record->op.d_qkv = get_new_gradient(tape, record->qkv);
    DEVICE_RUN(tape->device, flash_attention_backward, &record->op);
}

Tensor *bf16_attention(Tape *tape, Tensor *qkv, AttentionOp base) {
    Tensor *y = bf16_alloc_tensor(tape, qkv->row_count, qkv->column_count / 3);
    FlashAttentionOp op = {.y = y->bf16_values, .qkv = qkv->bf16_values, .base = base};
    DEVICE_RUN(tape->device, flash_attention_forward, &op);
    tape_record(tape, attention_backward, y, &(AttentionRecord){qkv, op}, sizeof(AttentionRecord));
    return y;
}
