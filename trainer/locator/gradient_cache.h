// Gradient caching (Gao et al., 2021): the gradient of a contrastive loss over a large batch, in
// the memory of a mini-batch. It embeds each mini-batch, differentiates the loss with respect to
// the embeddings, and then runs each mini-batch again, with the same dropout, to backpropagate
// that.
#pragma once

#include "models/text/text_encoder.h"
#include "runtime/distributed/communicator.h"

// The global batch's sequences are `loss.global_row_count` queries followed by the documents.
typedef struct {
    const TextEncoder *encoder;
    const TokenBatch *tokens; // this rank's sequences
    const GArray *positions;  // of int32_t: their indices in the global batch
    int sequence_count;       // of the global batch
    int chunk_size;           // sequences per mini-batch
    RankingLoss loss;
    Random random; // of the step
} CachedBatch;

// Collective. Adds this rank's share to the encoder's gradients, and leaves `tape` begun and empty.
Status gradient_cache_run(Tape *tape, Communicator *group, const CachedBatch *batch);
