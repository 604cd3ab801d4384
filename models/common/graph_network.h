// The GATv2 stack shared by the local encoder, GLIDE and the feature ranker.
#pragma once

#include "models/common/locator_config.h"
#include "rtl/design/design.h"
#include "runtime/layers.h"
#include "runtime/packed_graph.h"

enum { GRAPH_MAX_LAYERS = 16 };

typedef struct {
    GraphNetworkConfig config;
    Tensor *role_embeddings, *timing_embeddings; // concatenated to form the edge features
    Linear input;
    LayerNorm input_norm;
    Gatv2 layers[GRAPH_MAX_LAYERS];
    LayerNorm norms[GRAPH_MAX_LAYERS];
} GraphNetwork;

// Edge roles must be less than `role_count`, which is ROLE_COUNT for a DFG or a DTG.
GraphNetwork graph_network_new(Parameters *parameters, const char *prefix,
                               GraphNetworkConfig config, int input_size, int role_count);

// The disjoint union of several graphs, with their nodes concatenated. Its graphs are either all
// edge lists or all packed.
typedef struct {
    GPtrArray *packed_graphs;
    GArray *edges;   // of TypedEdge
    GArray *offsets; // of int32_t: each graph's first node, then the total node count
} GraphBatch;

GraphBatch *graph_batch_new(void);
void graph_batch_free(GraphBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GraphBatch, graph_batch_free)
void graph_batch_add(GraphBatch *batch, uint32_t node_count, const Edge *edges,
                     uint32_t edge_count);
// Builds the CSR form of one graph once, for many batches of `network` on `device`.
PackedGraph *graph_network_pack(const GraphNetwork *network, const Device *device, uint32_t id,
                                uint32_t node_count, const Edge *edges, uint32_t edge_count);
void graph_batch_add_packed(GraphBatch *batch, PackedGraph *graph); // takes the reference
// Calls graph_store_add for each packed graph.
void graph_batch_make_resident(const GraphBatch *batch, GraphStore *store);
int graph_batch_count_nodes(const GraphBatch *batch);
// Builds and uploads the batch's adjacency. Nodes beyond the batch's, up to `node_count`, have no
// edges.
DeviceGraph graph_batch_upload(Tape *tape, const GraphBatch *batch, int node_count, int role_count);

// Maps `x` [node_count, input_size] to [node_count, hidden_size]. `dropout_keys` has one key per
// graph, for training.
Tensor *graph_network_forward(Tape *tape, const GraphNetwork *network, Tensor *x,
                              const GraphBatch *batch, const uint32_t *dropout_keys);
// The same, for a `graph` from graph_batch_upload, which several networks may share.
Tensor *graph_network_forward_on_graph(Tape *tape, const GraphNetwork *network, Tensor *x,
                                       const DeviceGraph *graph, const GraphBatch *batch,
                                       const uint32_t *dropout_keys);
