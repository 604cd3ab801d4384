#include "trainer/locator/gradient_cache.h"

#include "trainer/locator/stages.h"

#include <string.h>

// Begins the tape, and encodes this rank's mini-batch that starts at its sequence `first`.
static Tensor *encode_chunk(Tape *tape, const CachedBatch *batch, int first) {
    int count = MIN(batch->chunk_size, (int)batch->positions->len - first);
    const int32_t *offsets = &g_array_index(batch->tokens->offsets, int32_t, first);
    g_autoptr(TokenBatch) chunk = token_batch_new();
    g_array_append_vals(chunk->ids, &g_array_index(batch->tokens->ids, int32_t, offsets[0]),
                        offsets[count] - offsets[0]);
    tape_begin(tape, true);
    uint32_t *dropout_keys = TAPE_ALLOC_HOST(tape, uint32_t, count);
    for (int i = 0; i < count; i++) {
        int32_t end = offsets[i + 1] - offsets[0];
        g_array_append_val(chunk->offsets, end);
        dropout_keys[i] = stage_get_dropout_key(
            batch->random, g_array_index(batch->positions, int32_t, first + i));
    }
    return text_encoder_forward(tape, batch->encoder, chunk, dropout_keys);
}

// Returns the row of this rank's sequence `index` in a matrix over the global batch.
static float *get_global_row(float *matrix, const CachedBatch *batch, int index) {
    return matrix + (size_t)g_array_index(batch->positions, int32_t, index) *
                        batch->encoder->config.hidden_size;
}

// `embeddings` is [sequence_count, hidden_size], and zero.
static Status embed_batch(float *embeddings, Tape *tape, Communicator *group,
                          const CachedBatch *batch) {
    size_t hidden_size = batch->encoder->config.hidden_size;
    g_autofree float *rows = g_new(float, hidden_size * batch->chunk_size);
    int64_t token_count = tape->token_count; // the second pass counts them
    for (int first = 0; first < (int)batch->positions->len; first += batch->chunk_size) {
        const Tensor *vectors = encode_chunk(tape, batch, first);
        TRY(tape_read(rows, tape, vectors));
        for (int i = 0; i < vectors->row_count; i++) {
            memcpy(get_global_row(embeddings, batch, first + i), rows + i * hidden_size,
                   hidden_size * sizeof *rows);
        }
    }
    tape->token_count = token_count;
    return comm_all_reduce_or(group, embeddings,
                              batch->sequence_count * hidden_size * sizeof *embeddings);
}

// Replaces `embeddings` with the loss's gradient. The scores, too, exist for only a mini-batch of
// queries at a time.
static Status differentiate_loss(float *embeddings, Tape *tape, const Communicator *group,
                                 const CachedBatch *batch) {
    int query_count = batch->loss.global_row_count;
    int document_count = batch->sequence_count - query_count;
    g_autoptr(Parameters) leaves = parameters_new(tape->device);
    Tensor *all = parameters_add_matrix(leaves, "batch", "embeddings", batch->sequence_count,
                                        batch->encoder->config.hidden_size, (Initializer){0});
    TRY(parameters_allocate(leaves));
    TRY(parameters_set_trainable(leaves, true));
    device_upload(tape->device, all->values, embeddings,
                  tensor_count_elements(all) * sizeof *embeddings);
    size_t document_offset = (size_t)query_count * all->column_count;
    Tensor documents = *all;
    documents.row_count = document_count;
    documents.values += document_offset;
    documents.gradients += document_offset;
    for (int first = 0; first < query_count; first += batch->chunk_size) {
        tape_begin(tape, true);
        RankingLoss loss = batch->loss;
        loss.labels += (size_t)first * document_count;
        Tensor *queries =
            stage_slice_rows(tape, all, first, MIN(batch->chunk_size, query_count - first));
        stage_compute_replicated_loss(tape, group, op_linear(tape, queries, &documents, NULL),
                                      loss);
        tape_backward(tape);
    }
    Tensor gradient = {
        .values = all->gradients, .row_count = all->row_count, .column_count = all->column_count};
    return tape_read(embeddings, tape, &gradient);
}

Status gradient_cache_run(Tape *tape, Communicator *group, const CachedBatch *batch) {
    size_t hidden_size = batch->encoder->config.hidden_size;
    g_autofree float *cache = g_new0(float, batch->sequence_count *hidden_size);
    TRY(embed_batch(cache, tape, group, batch));
    TRY(differentiate_loss(cache, tape, group, batch));
    for (int first = 0; first < (int)batch->positions->len; first += batch->chunk_size) {
        Tensor *vectors = encode_chunk(tape, batch, first);
        float *rows = TAPE_ALLOC_HOST(tape, float, tensor_count_elements(vectors));
        for (int i = 0; i < vectors->row_count; i++) {
            memcpy(rows + i * hidden_size, get_global_row(cache, batch, first + i),
                   hidden_size * sizeof *rows);
        }
        const Tensor *gradient =
            tape_make_constant(tape, rows, vectors->row_count, vectors->column_count);
        tape_copy(tape, tape_get_gradient_accumulator(tape, vectors), gradient->values, vectors,
                  false);
        tape_backward(tape);
    }
    tape_begin(tape, true);
    return STATUS_OK;
}
