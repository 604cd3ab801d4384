// The textual semantic encoder (section 4.1.1): a BERT or ModernBERT with pooling, shared by
// requests and blocks. Parameter names follow Hugging Face.
#pragma once

#include "features/text/tokenizer.h"
#include "models/common/locator_config.h"
#include "runtime/layers.h"

// Each norm follows its sublayer. In ModernBERT, which is pre-norm, it therefore has the name of
// the next sublayer's norm.
typedef struct {
    Linear qkv, attention_output;
    LayerNorm attention_norm;
    Linear ffn_up, ffn_down;
    LayerNorm output_norm;
    guint first_parameter; // its index in the parameter list
} TextLayer;

typedef struct {
    TextEncoderConfig config;
    char *vocabulary;
    Tokenizer *tokenizer;
    Parameters *parameters;
    Tensor *word_embeddings, *position_embeddings,
        *token_type_embeddings; // ModernBERT has only the first
    LayerNorm embedding_norm;
    TextLayer *layers;
    Parameters *constants;                      // ModernBERT's, which are the next three
    Tensor *zero_bias;                          // for the fused kernels that require a bias
    Tensor *global_rotations, *local_rotations; // [max_tokens, head_size]
    int frozen_layer_count;
    bool skips_normalization; // of the embeddings, which then have any length
} TextEncoder;

// The weights are allocated but uninitialized. `origin` identifies the vocabulary in error
// messages.
Status text_encoder_new(TextEncoder **out, Device *device, TextEncoderConfig config,
                        const char *vocabulary, const char *origin);
void text_encoder_free(TextEncoder *encoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextEncoder, text_encoder_free)

// Excludes the embeddings and the first `layer_count` layers from training, unless that is 0. Call
// it before parameters_set_trainable.
Status text_encoder_freeze(TextEncoder *encoder, int layer_count);

// Enables int8 GEMMs for CPU inference. The weights must not change afterwards.
void text_encoder_quantize(TextEncoder *encoder);

// Packed token sequences, without padding.
typedef struct {
    GArray *ids;     // of int32_t
    GArray *offsets; // of int32_t: [sequence_count + 1]
} TokenBatch;

TokenBatch *token_batch_new(void);
void token_batch_free(TokenBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TokenBatch, token_batch_free)
// Tokenizes and appends `text`. Returns its token count.
int token_batch_add(TokenBatch *batch, const TextEncoder *encoder, const char *text);
// The same, after the encoder's prompt for `role`.
int token_batch_add_as(TokenBatch *batch, const TextEncoder *encoder, TextRole role,
                       const char *text);

// Returns the last hidden states, [token_count, hidden_size]. `dropout_keys` has one key per
// sequence, for training.
Tensor *text_encoder_encode_tokens(Tape *tape, const TextEncoder *encoder, const TokenBatch *batch,
                                   const uint32_t *dropout_keys);
// Returns the pooled, L2-normalized `states` of `batch`, [sequence_count, hidden_size].
Tensor *text_encoder_pool(Tape *tape, const TextEncoder *encoder, const TokenBatch *batch,
                          Tensor *states);
// Runs both of the above.
Tensor *text_encoder_forward(Tape *tape, const TextEncoder *encoder, const TokenBatch *batch,
                             const uint32_t *dropout_keys);

// Fills the host array `vectors` [count, hidden_size], in batches.
Status text_encoder_embed(float *vectors, Tape *tape, const TextEncoder *encoder,
                          const char *const *texts, size_t count);
Status text_encoder_embed_as(float *vectors, Tape *tape, const TextEncoder *encoder, TextRole role,
                             const char *const *texts, size_t count);
