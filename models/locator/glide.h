// GLIDE (section 4.1.3): each block in the context of the design-wide topology graph.
#pragma once

#include "models/common/graph_network.h"

typedef struct {
    Parameters *parameters;
    GlideConfig config;
    GraphNetwork network;
    Linear output;
    Tensor *block_head, *request_head; // phi_g and phi_q
} Glide;

Status glide_new(Glide *glide, Device *device, GlideConfig config, int text_size);

// Returns the parts of a design that glide_build_edges reads.
DesignParts glide_get_design_parts(const Glide *glide);
// Sets `out` to the Edge array of `design` under the model's edge rule.
Status glide_build_edges(GArray **out, const Glide *glide, const Design *design);

// Returns phi_g(h_global) for every node of `batch`, L2-normalized. `text` and `local` are frozen
// embeddings, [node_count, text_size], and may end with padding rows. `dropout_keys` has one key
// per graph, for training.
Tensor *glide_forward_blocks(Tape *tape, const Glide *glide, const Tensor *text,
                             const Tensor *local, const GraphBatch *batch,
                             const uint32_t *dropout_keys);
// Like glide_forward_blocks, for embeddings in host memory.
Tensor *glide_embed_blocks(Tape *tape, const Glide *glide, const float *text, const float *local,
                           const GraphBatch *batch, const uint32_t *dropout_keys);

// Returns phi_q(q_text), L2-normalized.
Tensor *glide_embed_requests(Tape *tape, const Glide *glide, Tensor *requests);
