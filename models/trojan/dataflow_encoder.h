// Embeds a design's dataflow graph: GATv2 layers, then mean and max pooling over the nodes.
#pragma once

#include "models/common/graph_network.h"
#include "trojan/dataflow_graph.h"

typedef struct {
    Parameters *parameters;
    GraphNetwork network;
    Linear head; // maps the embedding to a Trojan logit; used only to train the encoder
} DataflowEncoder;

static inline int dataflow_encoder_get_output_size(GraphNetworkConfig config) {
    return 2 * config.hidden_size;
}

// The GATv2 kernels require a head size that is a multiple of 16, and a hidden size of at most 512.
static inline bool dataflow_encoder_supports_config(GraphNetworkConfig config) {
    return config.hidden_size <= 512 && config.hidden_size % (16 * config.head_count) == 0;
}

// The caller frees encoder->parameters, even on failure.
Status dataflow_encoder_init(DataflowEncoder *encoder, Device *device, GraphNetworkConfig config);

// Returns [graph_count, embedding size]. `dropout_keys` seeds each graph's dropout, and may be NULL
// for inference.
Tensor *dataflow_encoder_forward(Tape *tape, const DataflowEncoder *encoder,
                                 const DataflowGraph *const *graphs, int graph_count,
                                 const uint32_t *dropout_keys);
