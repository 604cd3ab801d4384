#include "models/common/graph_network.h"

static constexpr double norm_epsilon = 1e-5;

GraphNetwork graph_network_new(Parameters *parameters, const char *prefix,
                               GraphNetworkConfig config, int input_size, int role_count) {
    g_assert(role_count * TIMING_COUNT <= GATV2_MAX_TYPES);
    GraphNetwork network = {.config = config};
    g_autoptr(GString) name = g_string_new(NULL);
    Initializer unit_normal = {.stddev = 1.0f};
    int timing_size = config.edge_size / 2;
    g_string_printf(name, "%sroles", prefix);
    network.role_embeddings = parameters_add_matrix(parameters, name->str, "weight", role_count,
                                                    config.edge_size - timing_size, unit_normal);
    g_string_printf(name, "%stimings", prefix);
    network.timing_embeddings = parameters_add_matrix(parameters, name->str, "weight", TIMING_COUNT,
                                                      timing_size, unit_normal);
    g_string_printf(name, "%sinput", prefix);
    network.input = linear_new(parameters, name->str, input_size, config.hidden_size);
    g_string_printf(name, "%sinput_norm", prefix);
    network.input_norm = layer_norm_new(parameters, name->str, config.hidden_size, norm_epsilon);
    for (int i = 0; i < config.layer_count; i++) {
        g_string_printf(name, "%slayers.%d", prefix, i);
        network.layers[i] = gatv2_new(parameters, name->str, config.hidden_size, config.head_count,
                                      config.edge_size);
        g_string_printf(name, "%snorms.%d", prefix, i);
        network.norms[i] = layer_norm_new(parameters, name->str, config.hidden_size, norm_epsilon);
    }
    return network;
}

static int count_edge_types(const GraphNetwork *network) {
    return network->role_embeddings->row_count * TIMING_COUNT;
}

GraphBatch *graph_batch_new(void) {
    GraphBatch *batch = g_new(GraphBatch, 1);
    batch->packed_graphs = g_ptr_array_new_with_free_func((GDestroyNotify)packed_graph_unref);
    batch->edges = g_array_new(FALSE, FALSE, sizeof(TypedEdge));
    batch->offsets = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int32_t)), 1);
    return batch;
}

void graph_batch_free(GraphBatch *batch) {
    g_ptr_array_unref(batch->packed_graphs);
    g_array_unref(batch->edges);
    g_array_unref(batch->offsets);
    g_free(batch);
}

int graph_batch_count_nodes(const GraphBatch *batch) {
    return g_array_index(batch->offsets, int32_t, batch->offsets->len - 1);
}

void graph_batch_add(GraphBatch *batch, uint32_t node_count, const Edge *edges,
                     uint32_t edge_count) {
    int32_t first_node = graph_batch_count_nodes(batch);
    guint start = batch->edges->len;
    g_array_set_size(batch->edges, start + edge_count);
    for (uint32_t i = 0; i < edge_count; i++) {
        g_array_index(batch->edges, TypedEdge, start + i) =
            (TypedEdge){first_node + (int32_t)edges[i].from, first_node + (int32_t)edges[i].to,
                        edges[i].role * TIMING_COUNT + edges[i].timing};
    }
    int32_t end = first_node + (int32_t)node_count;
    g_array_append_val(batch->offsets, end);
}

static Graph *build_csr(const GraphBatch *batch, int node_count, int type_count) {
    return graph_new(node_count, type_count, (const TypedEdge *)batch->edges->data,
                     batch->edges->len);
}

PackedGraph *graph_network_pack(const GraphNetwork *network, const Device *device, uint32_t id,
                                uint32_t node_count, const Edge *edges, uint32_t edge_count) {
    g_autoptr(GraphBatch) batch = graph_batch_new();
    graph_batch_add(batch, node_count, edges, edge_count);
    g_autoptr(Graph) graph = build_csr(batch, (int)node_count, count_edge_types(network));
    return packed_graph_new(graph, id, device->is_gpu);
}

void graph_batch_add_packed(GraphBatch *batch, PackedGraph *graph) {
    int32_t end = graph_batch_count_nodes(batch) + graph->node_count;
    g_array_append_val(batch->offsets, end);
    g_ptr_array_add(batch->packed_graphs, graph);
}

void graph_batch_make_resident(const GraphBatch *batch, GraphStore *store) {
    for (guint i = 0; i < batch->packed_graphs->len; i++) {
        graph_store_add(store, batch->packed_graphs->pdata[i]);
    }
}

DeviceGraph graph_batch_upload(Tape *tape, const GraphBatch *batch, int node_count,
                               int role_count) {
    int type_count = role_count * TIMING_COUNT;
    g_autoptr(Graph) graph =
        batch->packed_graphs->len > 0 ? NULL : build_csr(batch, node_count, type_count);
    DeviceGraph result =
        graph ? op_upload_graph(tape, graph)
              : op_concat_graphs(tape, (PackedGraph *const *)batch->packed_graphs->pdata,
                                 (int)batch->packed_graphs->len, node_count, type_count);
    tape->edge_count += tape->training ? result.edge_count : 0;
    return result;
}

// Returns [type_count, edge_size]: each edge type's role and timing embeddings, concatenated.
static Tensor *embed_edge_types(Tape *tape, const GraphNetwork *network) {
    int32_t roles[GATV2_MAX_TYPES];
    int32_t timings[GATV2_MAX_TYPES];
    for (int type = 0; type < count_edge_types(network); type++) {
        roles[type] = type / TIMING_COUNT;
        timings[type] = type % TIMING_COUNT;
    }
    Tensor *role = op_embedding(tape, network->role_embeddings, roles, count_edge_types(network));
    Tensor *timing =
        op_embedding(tape, network->timing_embeddings, timings, count_edge_types(network));
    return op_concat(tape, (Tensor *[]){role, timing, NULL});
}

Tensor *graph_network_forward(Tape *tape, const GraphNetwork *network, Tensor *x,
                              const GraphBatch *batch, const uint32_t *dropout_keys) {
    DeviceGraph graph =
        graph_batch_upload(tape, batch, x->row_count, network->role_embeddings->row_count);
    return graph_network_forward_on_graph(tape, network, x, &graph, batch, dropout_keys);
}

Tensor *graph_network_forward_on_graph(Tape *tape, const GraphNetwork *network, Tensor *x,
                                       const DeviceGraph *graph, const GraphBatch *batch,
                                       const uint32_t *dropout_keys) {
    Dropout dropout =
        tape_make_dropout(tape, network->config.dropout, dropout_keys,
                          (const int32_t *)batch->offsets->data, (int)batch->offsets->len - 1);
    Tensor *edges = embed_edge_types(tape, network);

    Tensor *h = linear_apply(tape, network->input, x);
    h = op_layer_norm(tape, h, NULL, network->input_norm, dropout);
    ArenaMark mark = tape->arena.position;
    for (int i = 0; i < network->config.layer_count; i++) {
        Tensor *messages = gatv2_apply(tape, &network->layers[i], h, edges, graph);
        messages = op_activate(tape, messages, ACTIVATION_ELU, (Dropout){0});
        Tensor *next = op_layer_norm(tape, messages, h, network->norms[i], dropout);
        h = tape_reuse_buffer(tape, mark, h, next);
    }
    return h;
}
