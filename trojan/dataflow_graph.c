#include "trojan/dataflow_graph.h"

#include <math.h>

enum {
    FEATURE_SIGNAL,
    FEATURE_WIDTH,
    FEATURE_INPUT,
    FEATURE_OUTPUT,
    FEATURE_REGISTERED,
    FEATURE_DEAD,
    FEATURE_DRIVES, // first of the operator counts
    FEATURE_GUARDS,
    FEATURE_COMPARISONS,
    FEATURE_COMPARED_BITS,
    FEATURE_LOGIC,
    FEATURE_XORS,
    FEATURE_ARITHMETIC,
    FEATURE_SHIFTS,
    FEATURE_SELECTS,
    FEATURE_CONCATENATIONS,
    FEATURE_INSTANCES,
    FEATURE_OTHERS,
    FEATURE_COUNT
};
static_assert((int)FEATURE_COUNT == (int)DATAFLOW_NODE_FEATURE_COUNT);

typedef struct {
    const Circuit *circuit;
    DataflowGraph graph;
    uint32_t *signal_nodes, *block_nodes; // node index + 1, or 0 if there is no node yet
    GHashTable *edges;
} DataflowGraphBuilder;

static int get_operator_feature(uint8_t type) {
    static const struct {
        uint8_t first, last, feature;
    } categories[] = {{CELL_DRIVE, CELL_DRIVE, FEATURE_DRIVES},
                      {CELL_GUARD, CELL_GUARD, FEATURE_GUARDS},
                      {OPERATOR_EQUAL, OPERATOR_GREATER_EQUAL, FEATURE_COMPARISONS},
                      {OPERATOR_XOR, OPERATOR_XNOR, FEATURE_XORS},
                      {OPERATOR_LOGICAL_NOT, OPERATOR_REDUCE_XOR, FEATURE_LOGIC},
                      {OPERATOR_SIGN, OPERATOR_POWER, FEATURE_ARITHMETIC},
                      {OPERATOR_SHIFT_LEFT, OPERATOR_SHIFT_RIGHT, FEATURE_SHIFTS},
                      {OPERATOR_MEMBER_ACCESS, OPERATOR_RANGE_SELECT, FEATURE_SELECTS},
                      {OPERATOR_CONCATENATION, OPERATOR_PATTERN, FEATURE_CONCATENATIONS},
                      {OPERATOR_INSTANCE, OPERATOR_INSTANCE, FEATURE_INSTANCES}};
    for (size_t i = 0; i < G_N_ELEMENTS(categories); i++) {
        if (type >= categories[i].first && type <= categories[i].last) {
            return categories[i].feature;
        }
    }
    return FEATURE_OTHERS;
}

static float *get_node_features(const DataflowGraph *graph, uint32_t node) {
    return (float *)graph->nodes->data + (size_t)node * DATAFLOW_NODE_FEATURE_COUNT;
}

static uint32_t get_or_add_node(DataflowGraphBuilder *builder, uint32_t *slot) {
    *slot =
        *slot ? *slot : g_array_set_size(builder->graph.nodes, builder->graph.nodes->len + 1)->len;
    return *slot - 1;
}

static uint32_t add_signal_node(DataflowGraphBuilder *builder, uint32_t signal) {
    const Cell *cell = circuit_get_cell(builder->circuit, signal);
    uint32_t node = get_or_add_node(builder, &builder->signal_nodes[signal]);
    float *features = get_node_features(&builder->graph, node);
    features[FEATURE_SIGNAL] = 1;
    features[FEATURE_WIDTH] = log2f(1.0f + (float)cell->width) / 4;
    features[FEATURE_INPUT] = cell->is_external;
    features[FEATURE_OUTPUT] = cell->is_observable;
    features[FEATURE_REGISTERED] = cell->is_registered;
    features[FEATURE_DEAD] = !cell->is_live;
    return node;
}

static void add_edge(DataflowGraphBuilder *builder, Edge edge) {
    uint64_t key =
        name_combine_hashes((uint64_t)edge.from << 32 | edge.to, edge.role << 8 | edge.timing);
    if (g_hash_table_add(builder->edges, GSIZE_TO_POINTER(key))) {
        array_push(builder->graph.edges, &edge);
    }
}

static EdgeRole get_edge_role(const Cell *reader) {
    int feature = get_operator_feature(reader->type);
    if (reader->type == CELL_GUARD && (reader->is_edge || reader->is_reset)) {
        return reader->is_edge ? ROLE_CLOCK : ROLE_RESET;
    }
    return feature == FEATURE_GUARDS || feature == FEATURE_COMPARISONS ? ROLE_PREDICATE : ROLE_DATA;
}

static void add_cell(DataflowGraphBuilder *builder, uint32_t index) {
    const Circuit *circuit = builder->circuit;
    const Cell *cell = circuit_get_cell(circuit, index);
    uint32_t block = get_or_add_node(builder, &builder->block_nodes[cell->block]);
    int feature = get_operator_feature(cell->type);
    get_node_features(&builder->graph, block)[feature]++;
    FOR_EACH_OPERAND(operand, circuit, index) {
        const Cell *input = circuit_get_cell(circuit, operand);
        if (input->type == CELL_SIGNAL) {
            add_edge(builder,
                     (Edge){add_signal_node(builder, operand), block, get_edge_role(cell), 0});
        }
        if (feature == FEATURE_COMPARISONS && input->type != CELL_CONSTANT) {
            float *max_width = &get_node_features(&builder->graph, block)[FEATURE_COMPARED_BITS];
            *max_width = MAX(*max_width, (float)input->width);
        }
    }
    if (cell->type == CELL_DRIVE) {
        add_edge(builder, (Edge){block, add_signal_node(builder, cell->target), ROLE_DATA,
                                 cell->is_registered ? TIMING_SEQUENTIAL : TIMING_COMBINATIONAL});
    }
}

DataflowGraph dataflow_graph_new(const Circuit *circuit) {
    g_autofree uint32_t *signal_nodes = g_new0(uint32_t, circuit->cells->len);
    g_autofree uint32_t *block_nodes = g_new0(uint32_t, circuit->blocks->len);
    g_autoptr(GHashTable) edges = index_map_new();
    DataflowGraph graph = {g_array_new(FALSE, TRUE, DATAFLOW_NODE_FEATURE_COUNT * sizeof(float)),
                           ARRAY_NEW(Edge)};
    DataflowGraphBuilder builder = {circuit, graph, signal_nodes, block_nodes, edges};
    for (uint32_t i = 0; i < circuit->cells->len; i++) {
        const Cell *cell = circuit_get_cell(circuit, i);
        if (cell->operands.count > 0 && cell->type != CELL_SIGNAL && cell->type != CELL_CONSTANT) {
            add_cell(&builder, i);
        }
    }
    g_array_set_size(graph.nodes, MAX(graph.nodes->len, 1));
    for (uint32_t node = 0; node < graph.nodes->len; node++) {
        for (int i = FEATURE_DRIVES; i < FEATURE_COUNT; i++) {
            get_node_features(&graph, node)[i] = log2f(1 + get_node_features(&graph, node)[i]) / 4;
        }
    }
    return graph;
}

void dataflow_graph_clear(DataflowGraph *graph) {
    g_clear_pointer(&graph->nodes, g_array_unref);
    g_clear_pointer(&graph->edges, g_array_unref);
}
