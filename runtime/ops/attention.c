// Transformer attention over packed sequences.
#include "runtime/ops/bf16.h"

typedef struct {
    Tensor *qkv;
    AttentionOp op;
} AttentionRecord;

static void attention_backward(Tape *tape, void *state, Tensor *y) {
    AttentionRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_qkv = tape_alloc_partial_gradient(tape, record->qkv);
    DEVICE_RUN(tape->device, attention_backward, &record->op);
    tape_add_partial_gradient(tape, record->qkv, record->op.d_qkv);
}

Tensor *op_attention(Tape *tape, Tensor *qkv, const int32_t *offsets, int sequence_count,
                     int head_count, int window, Dropout dropout) {
    AttentionOp op = {.sequence_count = sequence_count,
                      .token_count = qkv->row_count,
                      .head_count = head_count,
                      .head_size = qkv->column_count / 3 / head_count,
                      .window = window,
                      .dropout = tape_salt_dropout(tape, dropout)};
    op.softmax_lse = tape_alloc_floats(tape, (size_t)op.token_count * head_count);
    op.offsets = tape_upload(tape, offsets, (sequence_count + 1) * sizeof *offsets);
    for (int i = 0; i < sequence_count; i++) {
        op.max_sequence_length = MAX(op.max_sequence_length, offsets[i + 1] - offsets[i]);
    }
    op.max_sequence_length = tape_round_up_bound(tape, op.max_sequence_length);
    if (qkv->is_bf16) {
        return bf16_attention(tape, qkv, op);
    }
    Tensor *y = tape_alloc_tensor(tape, qkv->row_count, qkv->column_count / 3);
    op.y = y->values;
    op.qkv = qkv->values;
    DEVICE_RUN(tape->device, attention_forward, &op);
    tape_record(tape, attention_backward, y, &(AttentionRecord){qkv, op}, sizeof(AttentionRecord));
    return y;
}

typedef struct {
    Tensor *qkv;
    RopeOp op;
} RopeRecord;

static void rope_backward(Tape *tape, void *state, Tensor *) {
    RopeRecord *record = state;
    record->op.qkv = record->qkv->gradients;
    record->op.is_inverse = true;
    if (record->op.qkv) {
        DEVICE_RUN(tape->device, rope, &record->op);
    }
}

void op_rope(Tape *tape, Tensor *qkv, const Tensor *rotations, const int32_t *positions) {
    RopeOp op = {.qkv = tensor_get_storage(qkv),
                 .rotations = rotations->values,
                 .positions = positions,
                 .token_count = qkv->row_count,
                 .head_count = qkv->column_count / 3 / rotations->column_count,
                 .head_size = rotations->column_count,
                 .is_bf16 = qkv->is_bf16};
    DEVICE_RUN(tape->device, rope, &op);
    tape_record(tape, rope_backward, NULL, &(RopeRecord){qkv, op}, sizeof(RopeRecord));
}
