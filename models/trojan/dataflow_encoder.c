#include "models/trojan/dataflow_encoder.h"

Status dataflow_encoder_init(DataflowEncoder *encoder, Device *device, GraphNetworkConfig config) {
    Parameters *parameters = parameters_new(device);
    encoder->parameters = parameters;
    encoder->network =
        graph_network_new(parameters, "", config, DATAFLOW_NODE_FEATURE_COUNT, ROLE_COUNT);
    encoder->head = linear_new(parameters, "head", dataflow_encoder_get_output_size(config), 1);
    return parameters_allocate(parameters);
}

Tensor *dataflow_encoder_forward(Tape *tape, const DataflowEncoder *encoder,
                                 const DataflowGraph *const *graphs, int graph_count,
                                 const uint32_t *dropout_keys) {
    g_autoptr(GraphBatch) batch = graph_batch_new();
    g_autoptr(GArray) nodes =
        g_array_new(FALSE, FALSE, DATAFLOW_NODE_FEATURE_COUNT * sizeof(float));
    for (int i = 0; i < graph_count; i++) {
        const DataflowGraph *graph = graphs[i];
        graph_batch_add(batch, graph->nodes->len, (const Edge *)graph->edges->data,
                        graph->edges->len);
        g_array_append_vals(nodes, graph->nodes->data, graph->nodes->len);
    }
    Tensor *x = tape_make_constant(tape, (const float *)nodes->data, (int)nodes->len,
                                   DATAFLOW_NODE_FEATURE_COUNT);
    Tensor *h = graph_network_forward(tape, &encoder->network, x, batch, dropout_keys);
    const int32_t *offsets = (const int32_t *)batch->offsets->data;
    // A Trojan is a few nodes among many, which mean pooling alone would dilute.
    return op_concat(tape, (Tensor *[]){op_mean_pool(tape, h, offsets, graph_count),
                                        op_max_pool(tape, h, offsets, graph_count), NULL});
}
