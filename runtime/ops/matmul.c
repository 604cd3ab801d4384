// Matrix multiplication and linear layers.
#include "runtime/ops/bf16.h"

typedef struct {
    Tensor *a, *b, *bias;
    bool transpose_b;
    Bf16Copy a_bf16, b_bf16;
} MatmulRecord;

// Returns the bf16 copy that the producer of `x` wrote or, in training, a buffer for one that the
// backward pass can reuse.
static Bf16Copy get_bf16_copy(Tape *tape, const Tensor *x) {
    Tensor shape = {.row_count = x->row_count, .column_count = x->column_count};
    if (x->bf16_values || !tape->training) {
        return (Bf16Copy){x->bf16_values, true};
    }
    return (Bf16Copy){tape_alloc_bf16(tape, &shape), false};
}

static void matmul_backward(Tape *tape, void *state, Tensor *c) {
    const MatmulRecord *record = state;
    Tensor *a = record->a;
    Tensor *b = record->b;
    Bf16Copy d_c_bf16 =
        get_bf16_copy(tape, &(Tensor){.row_count = c->row_count, .column_count = c->column_count});
    if (a->needs_gradient) {
        MatmulOp op = {.a = c->gradients, .b = b->values, .transpose_b = !record->transpose_b};
        op.m = a->row_count;
        op.n = a->column_count;
        op.k = c->column_count;
        op.a_bf16 = d_c_bf16;
        op.b_bf16 = record->b_bf16;
        d_c_bf16.is_ready = true;
        op.c = tape_get_gradient(tape, a, &op.accumulate);
        DEVICE_RUN(tape->device, matmul, &op);
    }
    if (b->needs_gradient) {
        MatmulOp op = {
            .m = b->row_count, .n = b->column_count, .k = c->row_count, .transpose_a = true};
        op.a = record->transpose_b ? c->gradients : a->values;
        op.b = record->transpose_b ? a->values : c->gradients;
        op.a_bf16 = record->transpose_b ? d_c_bf16 : record->a_bf16;
        op.b_bf16 = record->transpose_b ? record->a_bf16 : d_c_bf16;
        op.c = tape_get_gradient(tape, b, &op.accumulate);
        DEVICE_RUN(tape->device, matmul, &op);
    }
    if (record->bias && record->bias->needs_gradient) {
        ColumnSumOp op = {
            .x = c->gradients, .row_count = c->row_count, .column_count = c->column_count};
        op.sums = tape_get_gradient_accumulator(tape, record->bias);
        DEVICE_RUN(tape->device, column_sum, &op);
    }
}

static Tensor *run_matmul(Tape *tape, MatmulRecord record) {
    const Tensor *a = record.a;
    const Tensor *b = record.b;
    g_assert(a->column_count == (record.transpose_b ? b->column_count : b->row_count));
    Tensor *c =
        tape_alloc_tensor(tape, a->row_count, record.transpose_b ? b->row_count : b->column_count);
    MatmulOp op = {.c = c->values,
                   .a = a->values,
                   .b = b->values,
                   .bias = record.bias ? record.bias->values : NULL,
                   .m = c->row_count,
                   .n = c->column_count,
                   .k = a->column_count,
                   .transpose_b = record.transpose_b};
    if (tensor_count_elements(c) > 0) {
        op.a_bf16 = get_bf16_copy(tape, a);
        op.b_bf16 = get_bf16_copy(tape, b);
        DEVICE_RUN(tape->device, matmul, &op);
        record.a_bf16 = (Bf16Copy){op.a_bf16.values, true};
        record.b_bf16 = (Bf16Copy){op.b_bf16.values, true};
        tape_declare_weight_use(tape, record.a, NULL, 0);
        tape_declare_weight_use(tape, record.b, NULL, 0);
        tape_record(tape, matmul_backward, c, &record, sizeof record);
    }
    return c;
}

Tensor *op_matmul(Tape *tape, Tensor *a, Tensor *b) {
    return run_matmul(tape, (MatmulRecord){.a = a, .b = b});
}

Tensor *op_linear(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias) {
    return op_linear_activate(tape, x, weight, bias, ACTIVATION_IDENTITY);
}

Tensor *op_linear_activate(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias,
                           Activation activation) {
    if (x->is_bf16 && activation == ACTIVATION_GELU) {
        return bf16_bias_gelu(tape, bf16_linear(tape, x, weight, NULL), bias);
    }
    if (x->is_bf16) {
        g_assert(activation == ACTIVATION_IDENTITY);
        return bf16_linear(tape, x, weight, bias);
    }
    if (tape->training || !weight->quantized) {
        Tensor *y = run_matmul(
            tape, (MatmulRecord){.a = x, .b = weight, .bias = bias, .transpose_b = true});
        return op_activate(tape, y, activation, (Dropout){0});
    }
    g_assert(x->column_count == weight->column_count);
    Tensor *y = tape_alloc_tensor(tape, x->row_count, weight->row_count);
    QuantizedLinearOp op = {.y = y->values,
                            .x = x->values,
                            .quantized = weight->quantized,
                            .bias = bias ? bias->values : NULL,
                            .row_count = y->row_count,
                            .output_size = y->column_count,
                            .input_size = x->column_count,
                            .activation = activation};
    DEVICE_RUN(tape->device, quantized_linear, &op);
    return y;
}
