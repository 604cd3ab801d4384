// Scaling, addition, concatenation, slicing and reshaping.
#include "runtime/ops/ops.h"

// An input of a concatenation, and the output column at which it starts.
typedef struct {
    Tensor *tensor;
    int column;
} ConcatInput;

// `state` is an array of ConcatInput terminated by a NULL tensor.
static void concat_backward(Tape *tape, void *state, Tensor *y) {
    for (const ConcatInput *input = state; input->tensor; input++) {
        Tensor *x = input->tensor;
        if (x->needs_gradient) {
            CopyOp op = {.x = y->gradients + input->column,
                         .row_count = x->row_count,
                         .column_count = x->column_count,
                         .y_stride = x->column_count,
                         .x_stride = y->column_count,
                         .scale = 1.0f};
            op.y = tape_get_gradient(tape, x, &op.accumulate);
            DEVICE_RUN(tape->device, copy, &op);
        }
    }
}

Tensor *op_scale(Tape *tape, const Tensor *x, float factor) {
    g_assert(!x->needs_gradient);
    Tensor *y = tape_alloc_tensor(tape, x->row_count, x->column_count);
    CopyOp op = {y->values,       x->values,       x->row_count, x->column_count,
                 x->column_count, x->column_count, factor,       false};
    DEVICE_RUN(tape->device, copy, &op);
    return y;
}

Tensor *op_add(Tape *tape, Tensor *a, Tensor *b) {
    g_assert(a->row_count == b->row_count && a->column_count == b->column_count);
    Tensor *y = tape_alloc_tensor(tape, a->row_count, a->column_count);
    tape_copy(tape, y->values, a->values, y, false);
    tape_copy(tape, y->values, b->values, y, true);
    ConcatInput inputs[] = {{a, 0}, {b, 0}, {NULL, 0}};
    tape_record(tape, concat_backward, y, inputs, sizeof inputs);
    return y;
}

Tensor *op_concat(Tape *tape, Tensor *const *inputs) {
    g_autoptr(GArray) segments = g_array_new(TRUE, FALSE, sizeof(ConcatInput));
    int row_count = inputs[0]->row_count;
    int column_count = 0;
    bool needs_gradient = false;
    for (; *inputs; inputs++) {
        g_assert((*inputs)->row_count == row_count);
        ConcatInput input = {*inputs, column_count};
        g_array_append_val(segments, input);
        column_count += input.tensor->column_count;
        needs_gradient |= input.tensor->needs_gradient;
    }
    Tensor *y = tape_alloc_tensor(tape, row_count, column_count);
    for (guint i = 0; i < segments->len; i++) {
        ConcatInput input = g_array_index(segments, ConcatInput, i);
        CopyOp op = {.y = y->values + input.column,
                     .x = input.tensor->values,
                     .row_count = row_count,
                     .column_count = input.tensor->column_count,
                     .y_stride = column_count,
                     .x_stride = input.tensor->column_count,
                     .scale = 1.0f};
        DEVICE_RUN(tape->device, copy, &op);
    }
    if (needs_gradient) {
        tape_record(tape, concat_backward, y, segments->data,
                    (segments->len + 1) * sizeof(ConcatInput));
    }
    return y;
}

static void slice_columns_backward(Tape *tape, void *state, Tensor *y) {
    const ConcatInput *source = state;
    CopyOp op = {.y = tape_get_gradient_accumulator(tape, source->tensor) + source->column,
                 .x = y->gradients,
                 .row_count = y->row_count,
                 .column_count = y->column_count,
                 .y_stride = source->tensor->column_count,
                 .x_stride = y->column_count,
                 .scale = 1.0f,
                 .accumulate = true};
    DEVICE_RUN(tape->device, copy, &op);
}

Tensor *op_slice_columns(Tape *tape, Tensor *x, int first, int count) {
    g_assert(first >= 0 && first + count <= x->column_count);
    Tensor *y = tape_alloc_tensor(tape, x->row_count, count);
    CopyOp op = {y->values, x->values + first, x->row_count, count,
                 count,     x->column_count,   1.0f,         false};
    DEVICE_RUN(tape->device, copy, &op);
    if (x->needs_gradient) {
        tape_record(tape, slice_columns_backward, y, &(ConcatInput){x, first}, sizeof(ConcatInput));
    }
    return y;
}

static void reshape_backward(Tape *tape, void *state, Tensor *y) {
    tape_add_partial_gradient(tape, ((ConcatInput *)state)->tensor, g_steal_pointer(&y->gradients));
}

Tensor *op_reshape(Tape *tape, Tensor *x, int row_count, int column_count) {
    Tensor *y = TAPE_ALLOC_HOST(tape, Tensor, 1);
    *y = (Tensor){.values = x->values, .row_count = row_count, .column_count = column_count};
    g_assert(tensor_count_elements(y) == tensor_count_elements(x));
    if (x->needs_gradient) {
        tape_record(tape, reshape_backward, y, &(ConcatInput){x, 0}, sizeof(ConcatInput));
    }
    return y;
}
