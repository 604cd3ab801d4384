// Embedding lookup and mean pooling, as weighted sums of rows.
#include "runtime/ops/ops.h"

typedef struct {
    Tensor *x;
    GatherOp transposed;
} GatherRecord;

static GatherOp upload_groups(Tape *tape, RowGroups groups, int column_count) {
    size_t entries = (size_t)groups.offsets[groups.count];
    return (GatherOp){
        .offsets = tape_upload(tape, groups.offsets, (groups.count + 1) * sizeof(int32_t)),
        .sources = tape_upload(tape, groups.sources, entries * sizeof(int32_t)),
        .weights =
            groups.weights ? tape_upload(tape, groups.weights, entries * sizeof(float)) : NULL,
        .group_count = groups.count,
        .column_count = column_count};
}

// Regroups the entries by source row, so that each row's gradient is one ordered sum and needs no
// atomics. A batch touches few rows of a vocabulary, so unused rows get a group only as padding for
// graph capture.
static GatherOp upload_transposed(Tape *tape, RowGroups groups, Tensor *x) {
    int32_t entries = groups.offsets[groups.count];
    int32_t *next = TAPE_ALLOC_HOST(tape, int32_t, x->row_count);
    int used_row_count = 0;
    for (int32_t j = 0; j < entries; j++) {
        used_row_count += next[groups.sources[j]]++ == 0;
    }
    int group_count = MIN(tape_round_up_bound(tape, used_row_count), x->row_count);
    int32_t *targets = TAPE_ALLOC_HOST(tape, int32_t, group_count);
    int32_t *offsets = TAPE_ALLOC_HOST(tape, int32_t, group_count + 1);
    for (int32_t row = 0, used = 0, padding = used_row_count; row < x->row_count; row++) {
        if (next[row] > 0) {
            targets[used] = row;
            offsets[used + 1] = offsets[used] + next[row];
            next[row] = offsets[used++];
        } else if (padding < group_count) {
            targets[padding++] = row;
            offsets[padding] = entries;
        }
    }
    int32_t *sources = TAPE_ALLOC_HOST(tape, int32_t, entries);
    float *weights = groups.weights ? TAPE_ALLOC_HOST(tape, float, entries) : NULL;
    for (int32_t group = 0; group < groups.count; group++) {
        for (int32_t j = groups.offsets[group]; j < groups.offsets[group + 1]; j++) {
            int32_t slot = next[groups.sources[j]]++;
            sources[slot] = group;
            if (weights) {
                weights[slot] = groups.weights[j];
            }
        }
    }
    GatherOp op =
        upload_groups(tape, (RowGroups){offsets, sources, weights, group_count}, x->column_count);
    op.targets = tape_upload(tape, targets, group_count * sizeof *targets);
    tape_declare_weight_use(tape, x, targets, used_row_count);
    return op;
}

static void gather_backward(Tape *tape, void *state, Tensor *y) {
    GatherRecord *record = state;
    GatherOp *op = &record->transposed;
    op->accumulate = true;
    op->y = op->group_count == record->x->row_count // so a new gradient needs no zeroing
                ? tape_get_gradient(tape, record->x, &op->accumulate)
                : tape_get_gradient_accumulator(tape, record->x);
    op->x = y->gradients;
    DEVICE_RUN(tape->device, gather, op);
}

static const int32_t *make_iota(Tape *tape, int count) {
    int32_t *indices = TAPE_ALLOC_HOST(tape, int32_t, count);
    for (int32_t i = 0; i < count; i++) {
        indices[i] = i;
    }
    return indices;
}

Tensor *op_gather(Tape *tape, Tensor *x, RowGroups groups) {
    if (!groups.offsets) {
        groups.offsets = make_iota(tape, groups.count + 1);
    }
    Tensor *y = tape_alloc_tensor(tape, groups.count, x->column_count);
    GatherOp op = upload_groups(tape, groups, x->column_count);
    op.y = y->values;
    op.x = x->values;
    DEVICE_RUN(tape->device, gather, &op);
    if (tape->training && x->needs_gradient) {
        GatherRecord record = {x, upload_transposed(tape, groups, x)};
        tape_record(tape, gather_backward, y, &record, sizeof record);
    }
    return y;
}

Tensor *op_embedding(Tape *tape, Tensor *table, const int32_t *rows, int count) {
    return op_gather(tape, table, (RowGroups){.sources = rows, .count = count});
}

Tensor *op_mean_pool(Tape *tape, Tensor *x, const int32_t *offsets, int count) {
    float *weights = TAPE_ALLOC_HOST(tape, float, offsets[count]);
    for (int group = 0; group < count; group++) {
        for (int32_t row = offsets[group]; row < offsets[group + 1]; row++) {
            weights[row] = 1.0f / (float)(offsets[group + 1] - offsets[group]);
        }
    }
    return op_gather(tape, x,
                     (RowGroups){offsets, make_iota(tape, offsets[count]), weights, count});
}
