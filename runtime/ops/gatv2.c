// Graph attention with typed edges.
#include "runtime/ops/ops.h"

static Adjacency upload_adjacency(Tape *tape, const Graph *graph, Adjacency host) {
    size_t edge_count = (size_t)graph->edge_count;
    Adjacency copy;
    copy.offsets = tape_upload(tape, host.offsets, (graph->node_count + 1) * sizeof(int32_t));
    copy.neighbors = tape_upload(tape, host.neighbors, edge_count * sizeof(int32_t));
    copy.types = tape_upload(tape, host.types, edge_count);
    copy.log_counts = tape_upload(tape, host.log_counts, edge_count * sizeof(float));
    return copy;
}

DeviceGraph op_upload_graph(Tape *tape, Graph *graph) {
    DeviceGraph copy = {.edge_count = graph->edge_count};
    copy.type_fractions =
        tape_make_constant(tape, graph->type_fractions, graph->node_count, graph->type_count);
    copy.by_target = upload_adjacency(tape, graph, graph->by_target);
    if (tape->training && tape->device->is_gpu) {
        copy.by_source = upload_adjacency(tape, graph, graph_get_by_source(graph));
    }
    return copy;
}

typedef struct {
    Gatv2Inputs inputs;
    Gatv2Op op;
} Gatv2Record;

static void gatv2_backward(Tape *tape, void *state, Tensor *y) {
    Gatv2Record *record = state;
    Gatv2Inputs inputs = record->inputs;
    Gatv2Op *op = &record->op;
    op->d_y = y->gradients;
    op->d_source = tape_alloc_partial_gradient(tape, inputs.source);
    op->d_target = tape_alloc_partial_gradient(tape, inputs.target);
    op->d_loop = tape_alloc_partial_gradient(tape, inputs.loop);
    op->d_table = tape_alloc_partial_gradient(tape, inputs.table);
    op->d_attention = tape_get_gradient_accumulator(tape, inputs.attention);
    DEVICE_RUN(tape->device, gatv2_backward, op);
    tape_add_partial_gradient(tape, inputs.source, op->d_source);
    tape_add_partial_gradient(tape, inputs.target, op->d_target);
    tape_add_partial_gradient(tape, inputs.loop, op->d_loop);
    tape_add_partial_gradient(tape, inputs.table, op->d_table);
}

Tensor *op_gatv2(Tape *tape, Gatv2Inputs inputs, const DeviceGraph *graph) {
    Tensor *y = tape_alloc_tensor(tape, inputs.source->row_count, inputs.source->column_count);
    Gatv2Op op = {.y = y->values,
                  .source = inputs.source->values,
                  .target = inputs.target->values,
                  .loop = inputs.loop->values,
                  .table = inputs.table->values,
                  .attention = inputs.attention->values,
                  .by_target = graph->by_target,
                  .by_source = graph->by_source,
                  .node_count = y->row_count,
                  .edge_count = tape_round_up_bound(tape, graph->edge_count),
                  .type_count = inputs.table->row_count,
                  .head_count = inputs.attention->row_count,
                  .head_size = inputs.attention->column_count};
    op.softmax_lse = tape_alloc_floats(tape, (size_t)op.node_count * op.head_count);
    DEVICE_RUN(tape->device, gatv2_forward, &op);
    tape_declare_weight_use(tape, inputs.attention, NULL, 0);
    tape_record(tape, gatv2_backward, y, &(Gatv2Record){inputs, op}, sizeof(Gatv2Record));
    return y;
}
