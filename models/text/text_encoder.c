#include "models/text/text_encoder.h"

#include <string.h>

// Tokens per inference batch: sized to fit the CPU cache, or to saturate a GPU.
enum { CPU_BATCH_TOKENS = 1536, GPU_BATCH_TOKENS = 32768 };
enum { MAX_CAPTURED_TOKENS = 512 }; // in inference; enough for one request
enum { MAX_PADDING_TOKENS = 256 };  // in training

TokenBatch *token_batch_new(void) {
    TokenBatch *batch = g_new(TokenBatch, 1);
    batch->ids = g_array_new(FALSE, FALSE, sizeof(int32_t));
    batch->offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int32_t)), 1);
    return batch;
}

void token_batch_free(TokenBatch *batch) {
    g_array_unref(batch->ids);
    g_array_unref(batch->offsets);
    g_free(batch);
}

int token_batch_add(TokenBatch *batch, const TextEncoder *encoder, const char *text) {
    guint start = batch->ids->len;
    g_array_set_size(batch->ids, start + encoder->config.max_tokens);
    int count = tokenizer_encode(&g_array_index(batch->ids, int32_t, start),
                                 encoder->config.max_tokens, encoder->tokenizer, text);
    int32_t end = (int32_t)start + count;
    g_array_set_size(batch->ids, end);
    g_array_append_val(batch->offsets, end);
    return count;
}

int token_batch_add_as(TokenBatch *batch, const TextEncoder *encoder, TextRole role,
                       const char *text) {
    const char *prompt = encoder->config.prompts[role];
    g_autofree char *prompted_text = prompt && *prompt ? g_strconcat(prompt, text, NULL) : NULL;
    return token_batch_add(batch, encoder, prompted_text ? prompted_text : text);
}

// Every token has type 0, whose embedding is therefore added to each position's, not each token's.
static Tensor *embed_positions(Tape *tape, const TextEncoder *encoder, int position_count) {
    int32_t *positions = TAPE_ALLOC_HOST(tape, int32_t, position_count);
    for (int32_t i = 0; i < position_count; i++) {
        positions[i] = i;
    }
    const int32_t *types = TAPE_ALLOC_HOST(tape, int32_t, position_count);
    Tensor *rows = op_embedding(tape, encoder->position_embeddings, positions, position_count);
    return op_add(tape, rows,
                  op_embedding(tape, encoder->token_type_embeddings, types, position_count));
}

static const int32_t *make_positions(Tape *tape, const int32_t *offsets, int sequence_count,
                                     int position_count) {
    int32_t *positions = TAPE_ALLOC_HOST(tape, int32_t, offsets[sequence_count]);
    for (int i = 0; i < sequence_count; i++) {
        for (int32_t token = offsets[i]; token < offsets[i + 1]; token++) {
            positions[token] = MIN(token - offsets[i], position_count - 1); // clamps the padding
        }
    }
    return positions;
}

// What the layers of one forward pass share.
typedef struct {
    const int32_t *offsets;
    int sequence_count;
    const int32_t *positions; // on the device, for RoPE; otherwise NULL
    Dropout dropout;
} LayerInputs;

static Tensor *embed_tokens(LayerInputs *inputs, Tape *tape, const TextEncoder *encoder,
                            const int32_t *ids) {
    int token_count = inputs->offsets[inputs->sequence_count];
    int position_count = MIN(token_count, encoder->config.max_tokens);
    const int32_t *positions =
        make_positions(tape, inputs->offsets, inputs->sequence_count, position_count);
    Tensor *word_embeddings = op_embedding(tape, encoder->word_embeddings, ids, token_count);
    Tensor *position_embeddings = NULL;
    if (encoder->position_embeddings) {
        position_embeddings = op_embedding(tape, embed_positions(tape, encoder, position_count),
                                           positions, token_count);
    } else {
        inputs->positions = tape_upload(tape, positions, token_count * sizeof *positions);
    }
    Tensor *x = op_layer_norm(tape, word_embeddings, position_embeddings, encoder->embedding_norm,
                              (Dropout){0});
    return op_activate(tape, x, ACTIVATION_IDENTITY, inputs->dropout);
}

static Tensor *run_bert_layer(Tape *tape, const TextEncoder *encoder, int index, Tensor *x,
                              const LayerInputs *inputs) {
    const TextLayer *layer = &encoder->layers[index];
    Tensor *y = linear_apply(tape, layer->qkv, x);
    y = op_attention(tape, y, inputs->offsets, inputs->sequence_count, encoder->config.head_count,
                     0, inputs->dropout);
    y = op_linear_residual_norm(tape, y, layer->attention_output.weight,
                                layer->attention_output.bias, x, layer->attention_norm,
                                inputs->dropout);

    Tensor *z =
        op_linear_activate(tape, y, layer->ffn_up.weight, layer->ffn_up.bias, ACTIVATION_GELU);
    return op_linear_residual_norm(tape, z, layer->ffn_down.weight, layer->ffn_down.bias, y,
                                   layer->output_norm, inputs->dropout);
}

// `x` is the normalized residual stream `*stream`, and so is the result.
static Tensor *run_modernbert_layer(Tape *tape, const TextEncoder *encoder, int index, Tensor *x,
                                    Tensor **stream, const LayerInputs *inputs) {
    const TextLayer *layer = &encoder->layers[index];
    bool is_global = index % encoder->config.global_interval == 0;
    Tensor *y = linear_apply(tape, layer->qkv, x);
    op_rope(tape, y, is_global ? encoder->global_rotations : encoder->local_rotations,
            inputs->positions);
    y = op_attention(tape, y, inputs->offsets, inputs->sequence_count, encoder->config.head_count,
                     is_global ? 0 : encoder->config.local_window, inputs->dropout);
    y = op_linear_stream_norm(tape, y, layer->attention_output.weight, layer->attention_output.bias,
                              stream, layer->attention_norm, inputs->dropout);

    Tensor *z = op_geglu(tape, linear_apply(tape, layer->ffn_up, y));
    return op_linear_stream_norm(tape, z, layer->ffn_down.weight, layer->ffn_down.bias, stream,
                                 layer->output_norm, inputs->dropout);
}

static bool supports_bf16_storage(const Device *device, const TextEncoderConfig *config) {
    return device->is_gpu && device->precision == PRECISION_BF16 && config->ffn_size % 8 == 0 &&
           config->hidden_size <= RESIDUAL_NORM_MAX_COLUMNS;
}

// Frozen layers run as in inference, in one layer's memory and with no backward pass, but with
// dropout.
Tensor *text_encoder_encode_tokens(Tape *tape, const TextEncoder *encoder, const TokenBatch *batch,
                                   const uint32_t *dropout_keys) {
    LayerInputs inputs = {.offsets = (const int32_t *)batch->offsets->data,
                          .sequence_count = (int)batch->offsets->len - 1};
    inputs.dropout = tape_make_dropout(tape, encoder->config.dropout, dropout_keys, inputs.offsets,
                                       inputs.sequence_count);
    bool is_training = tape->training;
    bool is_modernbert = encoder->config.architecture == ARCHITECTURE_MODERNBERT;
    tape->training = is_training && encoder->frozen_layer_count == 0;

    Tensor *x =
        embed_tokens(&inputs, tape, encoder, (const int32_t *)batch->ids->data); // [tokens, hidden]
    Tensor *stream =
        is_modernbert && !tape->training ? op_scale(tape, x, 1.0f) : x; // a buffer to reuse
    if (supports_bf16_storage(tape->device, &encoder->config)) {
        parameters_update_bf16(encoder->parameters);
        x = op_to_bf16(tape, x);
    }
    ArenaMark mark = tape->arena.position;
    for (int i = 0; i < encoder->config.layer_count; i++) {
        if (is_training && i > 0 && i == encoder->frozen_layer_count) {
            tape->training = true;
            op_begin_bf16_layers(tape, x);
        }
        Tensor *next_stream = stream;
        Tensor *y = is_modernbert ? run_modernbert_layer(tape, encoder, i, x, &next_stream, &inputs)
                                  : run_bert_layer(tape, encoder, i, x, &inputs);
        stream = is_modernbert ? tape_reuse_buffer(tape, mark, stream, next_stream) : stream;
        x = tape_reuse_buffer(tape, mark, x, y);
    }
    return op_to_fp32(tape, x);
}

Tensor *text_encoder_pool(Tape *tape, const TextEncoder *encoder, const TokenBatch *batch,
                          Tensor *states) {
    const int32_t *offsets = (const int32_t *)batch->offsets->data;
    int count = (int)batch->offsets->len - 1;
    Pooling pooling = encoder->config.pooling;
    int32_t *rows = TAPE_ALLOC_HOST(tape, int32_t, count + 2);
    Tensor *pooled = NULL;
    if (pooling == POOLING_CLS || pooling == POOLING_LAST) {
        for (int i = 0; i < count; i++) {
            rows[i] = pooling == POOLING_CLS ? offsets[i] : offsets[i + 1] - 1;
        }
        pooled = op_embedding(tape, states, rows, count);
    } else if (pooling == POOLING_MAX) { // the padding, if any, is one more group
        memcpy(rows, offsets, (count + 1) * sizeof *rows);
        rows[count + 1] = states->row_count;
        Tensor *maxima = op_max_pool(tape, states, rows, count + 1);
        pooled = op_embedding(tape, maxima, make_positions(tape, (int32_t[]){0, count}, 1, count),
                              count);
    } else {
        pooled = op_mean_pool(tape, states, offsets, count);
    }
    return encoder->skips_normalization ? pooled : op_l2_normalize(tape, pooled);
}

// Returns a copy of `batch` with an extra padding sequence, for a total of `token_count` tokens.
static TokenBatch *pad_batch(const TokenBatch *batch, int32_t token_count) {
    TokenBatch *padded = g_new(TokenBatch, 1);
    padded->ids = g_array_new(FALSE, TRUE, sizeof(int32_t));
    g_array_set_size(g_array_append_vals(padded->ids, batch->ids->data, batch->ids->len),
                     token_count);
    padded->offsets = g_array_append_val(g_array_copy(batch->offsets), token_count);
    return padded;
}

Tensor *text_encoder_forward(Tape *tape, const TextEncoder *encoder, const TokenBatch *batch,
                             const uint32_t *dropout_keys) {
    int unpadded_count = (int)batch->ids->len;
    int sequence_count = (int)batch->offsets->len - 1;
    int token_count = tape->training
                          ? tape_begin_tight_graph_capture(tape, unpadded_count, MAX_PADDING_TOKENS)
                          : tape_begin_graph_capture(tape, unpadded_count, MAX_CAPTURED_TOKENS);
    g_autoptr(TokenBatch) padded =
        token_count > unpadded_count ? pad_batch(batch, token_count) : NULL;
    if (padded && dropout_keys) { // the padding sequence needs a key too
        dropout_keys = memcpy(TAPE_ALLOC_HOST(tape, uint32_t, sequence_count + 1), dropout_keys,
                              sequence_count * sizeof *dropout_keys);
    }
    Tensor *x = text_encoder_encode_tokens(tape, encoder, padded ? padded : batch, dropout_keys);
    tape->token_count += tape->training ? unpadded_count : 0;
    return text_encoder_pool(tape, encoder, batch, x);
}

Status text_encoder_embed(float *vectors, Tape *tape, const TextEncoder *encoder,
                          const char *const *texts, size_t count) {
    return text_encoder_embed_as(vectors, tape, encoder, TEXT_PLAIN, texts, count);
}

Status text_encoder_embed_as(float *vectors, Tape *tape, const TextEncoder *encoder, TextRole role,
                             const char *const *texts, size_t count) {
    guint batch_token_limit = tape->device->is_gpu ? GPU_BATCH_TOKENS : CPU_BATCH_TOKENS;
    const Tensor *pending = NULL; // a GPU computes it while the next batch is tokenized
    for (size_t next = 0, pending_row = 0; next < count || pending;) {
        size_t first_row = next;
        g_autoptr(TokenBatch) batch = token_batch_new();
        while (next < count && batch->ids->len < batch_token_limit) {
            token_batch_add_as(batch, encoder, role, texts[next++]);
        }
        if (pending) {
            TRY(tape_read(vectors + pending_row * encoder->config.hidden_size, tape, pending));
        }
        tape_begin(tape, false);
        pending = next > first_row ? text_encoder_forward(tape, encoder, batch, NULL) : NULL;
        pending_row = first_row;
    }
    return STATUS_OK;
}
