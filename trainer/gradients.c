// Matrix gradients are all-reduced in buckets, starting from the end of the flat buffer, which the
// backward pass completes first. Bucket boundaries depend only on the model and on data common to
// all ranks; only the launch time depends on this rank's tape. All ranks therefore issue the same
// all-reduces in the same order, even a rank that has no examples and skips ops.
#include "trainer/gradients.h"

#include "runtime/ops/ops.h"

#include <string.h>

enum {
    MIN_BUCKET_FLOATS = 1 << 18, // a smaller all-reduce is latency-bound
    MAX_BUCKETS = 16,
    MIN_EMBEDDING_ROWS =
        4096, // a matrix with at least this many rows may be a sparsely read embedding table
};

// The rows of an embedding table that at least one rank has read. The token embeddings are half of
// MiniLM's parameters and their gradient is ready last, so a dense all-reduce would stall every
// step.
typedef struct {
    int32_t *rows; // row indices; NULL if the matrix is all-reduced densely
    int row_count;
    Tensor *packed; // [row_count, columns] gradients of `rows`
} SparseGradient;

static bool may_be_embedding(const Parameter *parameter) {
    return parameter->tensor.row_count >= MIN_EMBEDDING_ROWS;
}

static Status find_used_rows(SparseGradient *out, const Tensor *table, Tape *tape,
                             Communicator *group) {
    WeightUse use = tape_get_weight_use(tape, table);
    bool *is_used = TAPE_ALLOC_HOST(tape, bool, table->row_count);
    memset(is_used, use.rows == NULL, table->row_count);
    for (int i = 0; use.rows && i < use.row_count; i++) {
        is_used[use.rows[i]] = true;
    }
    TRY(comm_all_reduce_or(group, is_used, table->row_count));

    SparseGradient sparse = {.rows = TAPE_ALLOC_HOST(tape, int32_t, table->row_count)};
    for (int32_t row = 0; row < table->row_count; row++) {
        if (is_used[row]) {
            sparse.rows[sparse.row_count++] = row;
        }
    }
    *out = sparse.row_count <= table->row_count / 2 ? sparse : (SparseGradient){0};
    return STATUS_OK;
}

static void all_reduce_sparse_rows(SparseGradient *sparse, const Tensor *table, Tape *tape,
                                   Communicator *group) {
    tape_backward_to(tape, tape_get_weight_use(tape, table).first_record);
    Tensor gradients = {.values = table->gradients,
                        .row_count = table->row_count,
                        .column_count = table->column_count};
    sparse->packed = op_embedding(tape, &gradients, sparse->rows, sparse->row_count);
    comm_all_reduce_start(group, sparse->packed->values, tensor_count_elements(sparse->packed));
}

static void scatter_sparse_rows(const SparseGradient *sparse, const Tensor *table, Tape *tape) {
    int32_t *indices = TAPE_ALLOC_HOST(tape, int32_t, sparse->row_count + 1);
    for (int32_t i = 0; i <= sparse->row_count; i++) {
        indices[i] = i;
    }
    GatherOp op = {.y = table->gradients,
                   .x = sparse->packed->values,
                   .targets = tape_upload(tape, sparse->rows, sparse->row_count * sizeof(int32_t)),
                   .group_count = sparse->row_count,
                   .column_count = table->column_count};
    op.sources = op.offsets = tape_upload(tape, indices, (sparse->row_count + 1) * sizeof(int32_t));
    DEVICE_RUN(tape->device, gather, &op);
}

typedef struct {
    size_t start, end;  // float offsets into the flat buffer
    guint first_record; // earliest tape record that accumulates into the bucket
} Bucket;

// Returns an empty bucket that ends at bucket.start.
static Bucket all_reduce_bucket(Bucket bucket, float *gradients, Tape *tape, Communicator *group) {
    if (bucket.start < bucket.end) {
        tape_backward_to(tape, bucket.first_record);
        comm_all_reduce_start(group, gradients + bucket.start, bucket.end - bucket.start);
    }
    return (Bucket){bucket.start, bucket.start, G_MAXUINT};
}

static void backward_with_all_reduce(SparseGradient *sparse, Parameters *parameters, Tape *tape,
                                     Communicator *group) {
    size_t min_bucket_size = MAX(MIN_BUCKET_FLOATS, parameters->element_count / MAX_BUCKETS);
    Bucket bucket = {parameters->matrix_element_count, parameters->matrix_element_count, G_MAXUINT};
    for (guint i = parameters->list->len; i-- > parameters->frozen_count;) {
        const Parameter *parameter = parameters->list->pdata[i];
        if (sparse[i].rows) {
            bucket = all_reduce_bucket(bucket, parameters->gradients, tape, group);
            bucket.start = bucket.end = parameter->offset;
            all_reduce_sparse_rows(&sparse[i], &parameter->tensor, tape, group);
        } else if (!parameter->is_vector) {
            bucket.start = parameter->offset;
            bucket.first_record = MIN(bucket.first_record,
                                      tape_get_weight_use(tape, &parameter->tensor).first_record);
        }
        if (bucket.end - bucket.start >= min_bucket_size) {
            bucket = all_reduce_bucket(bucket, parameters->gradients, tape, group);
        }
    }

    // Every layer has vector parameters, so they are reduced last; in a small model, in one bucket
    // with the matrices.
    Bucket vectors = {parameters->matrix_element_count, parameters->element_count, 0};
    if (bucket.end == vectors.start) {
        vectors.start = bucket.start;
    } else {
        all_reduce_bucket(bucket, parameters->gradients, tape, group);
    }
    all_reduce_bucket(vectors, parameters->gradients, tape, group);
    tape_backward(tape);
}

Status gradients_compute(Parameters *parameters, Tape *tape, Communicator *group,
                         bool has_earlier_passes) {
    if (group->size == 1) {
        tape_backward(tape);
        return STATUS_OK;
    }
    SparseGradient *sparse = TAPE_ALLOC_HOST(tape, SparseGradient, parameters->list->len);
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        if (may_be_embedding(parameter) && i >= parameters->frozen_count && !has_earlier_passes) {
            TRY(find_used_rows(&sparse[i], &parameter->tensor, tape, group));
        }
    }
    backward_with_all_reduce(sparse, parameters, tape, group);
    TRY(comm_all_reduce_finish(group));
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        if (sparse[i].rows) {
            scatter_sparse_rows(&sparse[i], &parameter->tensor, tape);
        }
    }
    return STATUS_OK;
}
