// Sequence ops: 1-D convolution, max pooling and the GRU cell.
#include "runtime/ops/ops.h"

typedef struct {
    Tensor *x, *weight, *bias;
    ConvolutionOp op;
} ConvolutionRecord;

static void convolve_backward(Tape *tape, void *state, Tensor *y) {
    ConvolutionRecord *record = state;
    ConvolutionOp *op = &record->op;
    op->d_y = y->gradients;
    op->d_x = record->x->needs_gradient ? tape_alloc_partial_gradient(tape, record->x) : NULL;
    op->d_weight = tape_get_gradient_accumulator(tape, record->weight);
    DEVICE_RUN(tape->device, convolution_backward, op);
    if (op->d_x) {
        tape_add_partial_gradient(tape, record->x, op->d_x);
    }
    ColumnSumOp sum = {tape_get_gradient_accumulator(tape, record->bias), op->d_y, y->row_count,
                       y->column_count};
    DEVICE_RUN(tape->device, column_sum, &sum);
}

Tensor *op_convolve(Tape *tape, Tensor *x, Tensor *weight, Tensor *bias, int length) {
    Tensor *y = tape_alloc_tensor(tape, x->row_count, weight->row_count);
    ConvolutionOp op = {.y = y->values,
                        .x = x->values,
                        .weight = weight->values,
                        .bias = bias->values,
                        .batch_size = x->row_count / length,
                        .length = length,
                        .in_channels = x->column_count,
                        .out_channels = y->column_count,
                        .kernel_size = weight->column_count / x->column_count};
    g_assert(op.batch_size * length == x->row_count && op.kernel_size % 2 == 1);
    device_check_convolution(tape->device);
    DEVICE_RUN(tape->device, convolution_forward, &op);
    tape_record(tape, convolve_backward, y, &(ConvolutionRecord){x, weight, bias, op},
                sizeof(ConvolutionRecord));
    return y;
}

typedef struct {
    Tensor *x;
    MaxPoolOp op;
} MaxPoolRecord;

static void max_pool_backward(Tape *tape, void *state, Tensor *y) {
    MaxPoolRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_x = tape_alloc_partial_gradient(tape, record->x);
    DEVICE_RUN(tape->device, max_pool_backward, &record->op);
    tape_add_partial_gradient(tape, record->x, record->op.d_x);
}

Tensor *op_max_pool(Tape *tape, Tensor *x, const int32_t *offsets, int count) {
    g_assert(offsets[0] == 0 && offsets[count] == x->row_count);
    Tensor *y = tape_alloc_tensor(tape, count, x->column_count);
    MaxPoolOp op = {
        .y = y->values, .x = x->values, .group_count = count, .column_count = x->column_count};
    op.offsets = tape_upload(tape, offsets, (count + 1) * sizeof *offsets);
    DEVICE_RUN(tape->device, max_pool_forward, &op);
    if (x->needs_gradient) {
        tape_record(tape, max_pool_backward, y, &(MaxPoolRecord){x, op}, sizeof(MaxPoolRecord));
    }
    return y;
}

Tensor *op_max_pool_pairs(Tape *tape, Tensor *x, int length) {
    int pair_count = (length + 1) / 2;
    int count = x->row_count / length * pair_count;
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, count + 1);
    for (int i = 0; i <= count; i++) {
        offsets[i] = i / pair_count * length + i % pair_count * 2;
    }
    return op_max_pool(tape, x, offsets, count);
}

typedef struct {
    Tensor *input, *hidden, *state;
    GruOp op;
} GruRecord;

static void gru_backward(Tape *tape, void *state, Tensor *y) {
    GruRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_input = tape_alloc_partial_gradient(tape, record->input);
    record->op.d_hidden = tape_alloc_partial_gradient(tape, record->hidden);
    record->op.d_state = tape_alloc_partial_gradient(tape, record->state);
    DEVICE_RUN(tape->device, gru_backward, &record->op);
    tape_add_partial_gradient(tape, record->input, record->op.d_input);
    tape_add_partial_gradient(tape, record->hidden, record->op.d_hidden);
    tape_add_partial_gradient(tape, record->state, record->op.d_state);
}

Tensor *op_gru(Tape *tape, Tensor *input, Tensor *hidden, Tensor *state) {
    Tensor *y = tape_alloc_tensor(tape, state->row_count, state->column_count);
    GruOp op = {.y = y->values,
                .input = input->values,
                .hidden = hidden->values,
                .state = state->values,
                .row_count = y->row_count,
                .column_count = y->column_count};
    DEVICE_RUN(tape->device, gru_forward, &op);
    tape_record(tape, gru_backward, y, &(GruRecord){input, hidden, state, op}, sizeof(GruRecord));
    return y;
}
