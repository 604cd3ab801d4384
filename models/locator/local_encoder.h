// The local structural encoder (section 4.1.2): embeds a block's DFG in the text embedding space.
#pragma once

#include "models/common/graph_network.h"

typedef struct {
    LocalEncoderConfig config;
    Parameters *parameters;
    Tensor *name_embeddings, *category_embeddings, *operator_embeddings,
        *width_embeddings; // row 0 of each is the learned default
    GraphNetwork network;
    Tensor *projection;
} LocalEncoder;

Status local_encoder_new(LocalEncoder *encoder, Device *device, LocalEncoderConfig config,
                         int text_size);

// Returns [count, text_size], L2-normalized. `dropout_keys` has one key per graph, for training.
Tensor *local_encoder_forward(Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs, int count,
                              const uint32_t *dropout_keys);

// Like local_encoder_forward, where `batch` already holds the edges of `dfgs`.
Tensor *local_encoder_forward_batch(Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs,
                                    const GraphBatch *batch, const uint32_t *dropout_keys);

// Fills the host array `vectors` [count, text_size], in batches.
Status local_encoder_embed(float *vectors, Tape *tape, const LocalEncoder *encoder, const Dfg *dfgs,
                           size_t count);
