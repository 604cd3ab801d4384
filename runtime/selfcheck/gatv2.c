// The reference and cases for GATv2 message passing.
#include "runtime/selfcheck/op_test.h"

#include "runtime/graph.h"

enum { GRAPH_UNIFORM, GRAPH_SKEWED, GRAPH_SHARP };

// The last two nodes are isolated. In a skewed graph most edges are incident to a few hubs, some
// with adjacent indices. op->edge_count is the count before merging.
static Graph *make_random_graph(OpTest *test, const Gatv2Op *op) {
    Random *random = &test->random;
    int connected_count = MAX(op->node_count - 2, 1);
    const int hubs[] = {0, 1, 1, connected_count / 2, connected_count - 1};
    g_autofree TypedEdge *edges = g_new(TypedEdge, op->edge_count + 1);
    for (int i = 0; i < op->edge_count; i++) {
        edges[i].source = (int32_t)random_below(random, connected_count);
        edges[i].target = (int32_t)random_below(random, connected_count);
        edges[i].type = (int32_t)random_below(random, op->type_count);
        if (test->spec.variant == GRAPH_SKEWED && i % 8 < 7) {
            *(i % 2 ? &edges[i].source : &edges[i].target) = hubs[i % G_N_ELEMENTS(hubs)];
        }
    }
    return graph_new(op->node_count, op->type_count, edges, op->edge_count);
}

static Adjacency upload_adjacency(OpTest *test, const Graph *graph, Adjacency host) {
    return (Adjacency){
        op_test_add_constant(test, "offsets", host.offsets,
                             (graph->node_count + 1) * sizeof(int32_t)),
        op_test_add_constant(test, "neighbours", host.neighbors,
                             graph->edge_count * sizeof(int32_t)),
        op_test_add_constant(test, "types", host.types, graph->edge_count),
        op_test_add_constant(test, "log_counts", host.log_counts,
                             graph->edge_count * sizeof(float)),
    };
}

static void gatv2_prepare(OpTest *test) {
    Gatv2Op *op = &test->spec.gatv2;
    g_autoptr(Graph) graph = make_random_graph(test, op);
    int hidden_size = op->head_count * op->head_size;
    float range = test->spec.variant == GRAPH_SHARP ? 8 : 0.25f; // 8 gives scores that overflow exp
    op->edge_count =
        graph->edge_count + (test->spec.variant == GRAPH_SKEWED ? 100 : 0); // an upper bound
    op->by_target = upload_adjacency(test, graph, graph->by_target);
    op->by_source = upload_adjacency(test, graph, graph_get_by_source(graph));
    if (test->spec.precision == PRECISION_BF16) {
        test->quantum = 0x1p-5f; // z is then exact in bf16, so LeakyReLU takes the same branch
    }
    op->source = op_test_add_input(test, "source", op->node_count * hidden_size);
    op->target = op_test_add_input(test, "target", op->node_count * hidden_size);
    op->loop = op_test_add_input(test, "loop", op->node_count * hidden_size);
    op->table = op_test_add_input(test, "table", op->type_count * hidden_size);
    op->attention = op_test_add_random(test, "attention", ROLE_INPUT, hidden_size, -range, range);
    op->y = op_test_add_output(test, "y", op->node_count * hidden_size, false);
    op->softmax_lse = op_test_add_output(test, "log_sums", op->node_count * op->head_count, false);
    op->d_y = op_test_add_gradient(test, "d_y", op->y, false);
    op->d_source = op_test_add_gradient(test, "d_source", op->source, false);
    op->d_target = op_test_add_gradient(test, "d_target", op->target, false);
    op->d_loop = op_test_add_gradient(test, "d_loop", op->loop, false);
    op->d_table = op_test_add_gradient(test, "d_table", op->table, false);
    op->d_attention = op_test_add_gradient(test, "d_attention", op->attention, true);
}

// One head's slice of a row, and of its gradient.
typedef struct {
    const double *value;
    double *gradient;
} Slice;

static Slice get_slice(OpTest *test, const float *value, const float *gradient, int row, int head) {
    int start = (row * test->spec.gatv2.head_count + head) * test->spec.gatv2.head_size;
    return (Slice){op_test_get_reference(test, value) + start,
                   op_test_get_reference(test, gradient) + start};
}

typedef struct {
    Slice source, feature;
    double log_count;
} Message;

// Returns a node's incoming edges followed by its self loop, as an array of Message.
static GArray *list_messages(OpTest *test, int node, int head) {
    const Gatv2Op *op = &test->spec.gatv2;
    const int32_t *offsets = op_test_get_initial(test, op->by_target.offsets);
    const int32_t *sources = op_test_get_initial(test, op->by_target.neighbors);
    const uint8_t *types = op_test_get_initial(test, op->by_target.types);
    const float *log_counts = op_test_get_initial(test, op->by_target.log_counts);
    GArray *messages = g_array_new(FALSE, FALSE, sizeof(Message));
    for (int edge = offsets[node]; edge < offsets[node + 1]; edge++) {
        Message message = {get_slice(test, op->source, op->d_source, sources[edge], head),
                           get_slice(test, op->table, op->d_table, types[edge], head),
                           log_counts[edge]};
        g_array_append_val(messages, message);
    }
    Message loop = {get_slice(test, op->source, op->d_source, node, head),
                    get_slice(test, op->loop, op->d_loop, node, head), 0};
    return g_array_append_val(messages, loop);
}

static void compute_head_reference(OpTest *test, int node, int head) {
    const Gatv2Op *op = &test->spec.gatv2;
    int head_size = op->head_size;
    g_autoptr(GArray) list = list_messages(test, node, head);
    const Message *messages = &g_array_index(list, Message, 0);
    int count = (int)list->len;
    Slice target = get_slice(test, op->target, op->d_target, node, head);
    Slice attention = get_slice(test, op->attention, op->d_attention, 0, head);
    double *y = op_test_get_reference(test, op->y) + (node * op->head_count + head) * head_size;
    const double *d_y =
        op_test_get_reference(test, op->d_y) + (node * op->head_count + head) * head_size;
    g_autofree double *weights = g_new0(double, count);
    g_autofree double *d_scores = g_new0(double, count);
    for (int j = 0; j < count; j++) {
        weights[j] = messages[j].log_count;
        for (int c = 0; c < head_size; c++) {
            double z = messages[j].source.value[c] + target.value[c] + messages[j].feature.value[c];
            weights[j] += attention.value[c] * (z > 0 ? z : 0.2 * z);
        }
        d_scores[j] = reference_dot(d_y, messages[j].source.value, head_size);
    }
    op_test_get_reference(test, op->softmax_lse)[node * op->head_count + head] =
        reference_softmax(weights, count);
    reference_softmax_backward(d_scores, weights, count);
    for (int j = 0; j < count; j++) {
        reference_axpy(y, weights[j], messages[j].source.value, head_size);
        reference_axpy(messages[j].source.gradient, weights[j], d_y, head_size);
        for (int c = 0; c < head_size; c++) {
            double z = messages[j].source.value[c] + target.value[c] + messages[j].feature.value[c];
            double slope = z > 0 ? 1 : 0.2;
            double d_z = d_scores[j] * attention.value[c] * slope;
            attention.gradient[c] += d_scores[j] * slope * z;
            target.gradient[c] += d_z;
            messages[j].source.gradient[c] += d_z;
            messages[j].feature.gradient[c] += d_z;
        }
    }
}

static void gatv2_reference(OpTest *test) {
    for (int node = 0; node < test->spec.gatv2.node_count; node++) {
        for (int head = 0; head < test->spec.gatv2.head_count; head++) {
            compute_head_reference(test, node, head);
        }
    }
}

static void gatv2_run(OpTest *test) {
    OP_TEST_RUN(test, gatv2_forward, &test->spec.gatv2);
    OP_TEST_RUN(test, gatv2_backward, &test->spec.gatv2);
}

static void add_case(GArray *cases, OpTestCase spec, int head_count, int head_size, int node_count,
                     int edge_count, int type_count) {
    static const OpTestVTable vtable = {gatv2_prepare, gatv2_reference, gatv2_run};
    static const char *const variants[] = {"", " skewed", " sharp"};
    spec.vtable = &vtable;
    spec.gatv2 = (Gatv2Op){.head_count = head_count,
                           .head_size = head_size,
                           .node_count = node_count,
                           .edge_count = edge_count,
                           .type_count = type_count};
    op_cases_add(cases, spec, "gatv2 %dx%d nodes=%d edges=%d types=%d%s", head_count, head_size,
                 node_count, edge_count, type_count, variants[spec.variant]);
}

// Graphs of high degree, which a GPU runs on tensor cores.
static void add_bf16_cases(GArray *cases) {
    OpTestCase spec = {.precision = PRECISION_BF16};
    add_case(cases, spec, 4, 64, 45, 5000, 16);
    add_case(cases, spec, 8, 64, 20, 1500, 9);
    spec.variant = GRAPH_SKEWED;
    add_case(cases, spec, 1, 64, 150, 30000, 3);
    spec.quick = true;
    add_case(cases, spec, 2, 64, 14, 1200, 16);
}

void op_cases_add_gatv2(GArray *cases) {
    add_bf16_cases(cases);
    OpTestCase uniform = {.variant = GRAPH_UNIFORM};
    OpTestCase skewed = {.variant = GRAPH_SKEWED};
    add_case(cases, (OpTestCase){.quick = true}, 4, 64, 23, 150, 16);
    add_case(cases, (OpTestCase){.quick = true, .variant = GRAPH_SKEWED}, 4, 32, 40, 900, 7);
    add_case(cases, uniform, 4, 64, 0, 0, 16);
    add_case(cases, uniform, 4, 64, 1, 0, 16);
    add_case(cases, uniform, 2, 16, 37, 0, 3);
    add_case(cases, uniform, 1, 16, 9, 400, 1); // nearly all edges merge
    add_case(cases, uniform, 3, 48, 19, 120, GATV2_MAX_TYPES);
    add_case(cases, uniform, 5, 80, 12, 70, 5);
    add_case(cases, uniform, 2, 128, 14, 90, 16);
    add_case(cases, uniform, 2, 256, 8, 40, 4);
    add_case(cases, skewed, 1, 512, 11, 300, GATV2_MAX_TYPES);
    add_case(cases, uniform, 32, 16, 10, 60, 16);
    add_case(cases, uniform, 8, 64, 13, 80, GATV2_MAX_TYPES);
    add_case(cases, (OpTestCase){.variant = GRAPH_SHARP}, 2, 64, 30, 300, 16);
    add_case(cases, uniform, 4, 32, 1501, 2000, 12); // like a batch of small data-flow graphs
    add_case(cases, uniform, 4, 64, 45, 5000, 16);   // dense, like a design's topology
    add_case(cases, skewed, 3, 16, 150, 60000, 3);   // several tiles, some empty for a given row
    add_case(cases, skewed, 2, 16, 900, 36000, 16);
    add_case(cases, uniform, 1, 64, 600, 42000,
             4); // on the CPU: two source blocks and two target groups
}
