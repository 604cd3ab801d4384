// The score mixture and the loss functions.
#include "runtime/ops/ops.h"

typedef struct {
    Tensor *logits;
    MixtureOp op;
} MixtureRecord;

static void mixture_backward(Tape *tape, void *state, Tensor *y) {
    MixtureRecord *record = state;
    record->op.d_y = y->gradients;
    record->op.d_logits = tape_alloc_partial_gradient(tape, record->logits);
    DEVICE_RUN(tape->device, mixture_backward, &record->op);
    tape_add_partial_gradient(tape, record->logits, record->op.d_logits);
}

Tensor *op_mixture(Tape *tape, Tensor *logits, const Tensor *scores) {
    Tensor *y =
        tape_alloc_tensor(tape, logits->row_count, scores->column_count / logits->column_count);
    MixtureOp op = {.y = y->values,
                    .logits = logits->values,
                    .scores = scores->values,
                    .row_count = y->row_count,
                    .column_count = y->column_count,
                    .view_count = logits->column_count};
    DEVICE_RUN(tape->device, mixture_forward, &op);
    tape_record(tape, mixture_backward, y, &(MixtureRecord){logits, op}, sizeof(MixtureRecord));
    return y;
}

typedef struct {
    Tensor *scores;
    float *gradients; // computed by the loss kernel in the forward pass
} LossRecord;

static void loss_backward(Tape *tape, void *state, Tensor *) {
    const LossRecord *record = state;
    tape_add_partial_gradient(tape, record->scores, record->gradients);
}

static void record_loss(Tape *tape, LossRecord record, float *row_losses, float weight) {
    tape_record(tape, loss_backward, NULL, &record, sizeof record);
    if (tape->loss) {
        Tensor losses = {.row_count = record.scores->row_count, .column_count = 1};
        losses.values = row_losses;
        tape_add_loss(tape, op_scale(tape, &losses, weight)->values, losses.row_count);
    }
}

void op_loss(Tape *tape, Tensor *scores, RankingLoss loss) {
    if (tensor_count_elements(scores) == 0) {
        return;
    }
    LossOp op = {.scores = scores->values,
                 .row_count = scores->row_count,
                 .column_count = scores->column_count,
                 .parameter = (float)loss.parameter,
                 .weight = 1.0f / (float)loss.global_row_count};
    op.losses = tape_alloc_floats(tape, (size_t)scores->row_count);
    op.d_scores = tape_alloc_partial_gradient(tape, scores);
    op.labels = tape_upload(tape, loss.labels, tensor_count_elements(scores));
    if (loss.kind == LOSS_MARGIN) {
        DEVICE_RUN(tape->device, margin_loss, &op);
    } else {
        DEVICE_RUN(tape->device, contrastive_loss, &op);
    }
    record_loss(tape, (LossRecord){scores, op.d_scores}, op.losses, op.weight);
}

void op_cross_entropy(Tape *tape, Tensor *logits, ClassTargets targets) {
    if (tensor_count_elements(logits) == 0) {
        return;
    }
    size_t row_count = (size_t)logits->row_count;
    CrossEntropyOp op = {.logits = logits->values,
                         .row_count = logits->row_count,
                         .column_count = logits->column_count,
                         .scale = 1.0f / (float)targets.global_row_count};
    op.losses = tape_alloc_floats(tape, row_count);
    op.d_logits = tape_alloc_partial_gradient(tape, logits);
    op.classes = tape_upload(tape, targets.classes, row_count * sizeof(int32_t));
    op.weights =
        targets.weights ? tape_upload(tape, targets.weights, row_count * sizeof(float)) : NULL;
    DEVICE_RUN(tape->device, cross_entropy, &op);
    record_loss(tape, (LossRecord){logits, op.d_logits}, op.losses, op.scale);
}
