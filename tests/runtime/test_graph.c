// Checks graph_new against a worked example and against a dense table of edge counts.
#include "base/parallel.h"
#include "base/random.h"
#include "runtime/packed_graph.h"
#include "tests/support/support.h"

#include <math.h>

TEST(test_graph_merges_duplicates_and_drops_self_loops) {
    const TypedEdge edges[] = {{2, 0, 1}, {1, 1, 0}, {1, 0, 1}, {2, 0, 0}, {2, 0, 1}, {0, 2, 0}};
    g_autoptr(Graph) graph = graph_new(4, 2, edges, G_N_ELEMENTS(edges));
    assert_int_equal(graph->edge_count, 4);
    assert_memory_equal(graph->by_target.offsets, ((int32_t[]){0, 3, 3, 4, 4}), 20);
    assert_memory_equal(graph->by_target.neighbors, ((int32_t[]){1, 2, 2, 0}), 16);
    assert_memory_equal(graph->by_target.types, ((uint8_t[]){1, 0, 1, 0}), 4);
    assert_memory_equal(graph->by_target.log_counts, ((float[]){0, 0, logf(2), 0}), 16);
    assert_memory_equal(graph_get_by_source(graph).offsets, ((int32_t[]){0, 1, 2, 4, 4}), 20);
    assert_memory_equal(graph_get_by_source(graph).neighbors, ((int32_t[]){2, 0, 0, 0}), 16);
    assert_memory_equal(graph->type_fractions, ((float[]){0.25f, 0.75f, 0, 0, 1, 0, 0, 0}), 32);
}

TEST(test_graph_accepts_zero_nodes) {
    g_autoptr(Graph) graph = graph_new(0, 3, NULL, 0);
    assert_int_equal(graph->edge_count, 0);
    assert_int_equal(graph->by_target.offsets[0], 0);
    assert_int_equal(graph_get_by_source(graph).offsets[0], 0);
}

enum { MAX_NODES = 12, MAX_EDGES = 400 };

// The multiplicity of each [node][neighbor][type] in the edge list.
typedef struct {
    int multiplicity[MAX_NODES][MAX_NODES][GATV2_MAX_TYPES];
} EdgeCounts;

static void check_adjacency(const Graph *graph, Adjacency adjacency, const EdgeCounts *counts) {
    int edge = 0;
    for (int node = 0; node < graph->node_count; node++) {
        assert_int_equal(adjacency.offsets[node], edge);
        for (int i = 0; i < graph->node_count * graph->type_count; i++) {
            int neighbor = i / graph->type_count, type = i % graph->type_count;
            int count = counts->multiplicity[node][neighbor][type];
            if (count > 0) {
                assert_true(edge < graph->edge_count);
                assert_int_equal(adjacency.neighbors[edge], neighbor);
                assert_int_equal(adjacency.types[edge], type);
                assert_true(fabs(adjacency.log_counts[edge] - log(count)) < 1e-6);
                edge++;
            }
        }
    }
    assert_int_equal(adjacency.offsets[graph->node_count], edge);
    assert_int_equal(graph->edge_count, edge);
}

static void check_type_fractions(const Graph *graph, const EdgeCounts *incoming) {
    for (int node = 0; node < graph->node_count; node++) {
        double by_type[GATV2_MAX_TYPES] = {0}, total = 0;
        for (int i = 0; i < graph->node_count * graph->type_count; i++) {
            int count = incoming->multiplicity[node][i / graph->type_count][i % graph->type_count];
            by_type[i % graph->type_count] += count;
            total += count;
        }
        for (int type = 0; type < graph->type_count; type++) {
            double fraction = total > 0 ? by_type[type] / total : 0;
            assert_true(fabs(graph->type_fractions[node * graph->type_count + type] - fraction) <
                        1e-6);
        }
    }
}

TEST(test_graph_matches_dense_counts) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        Random random = {seed};
        int node_count = 1 + (int)random_below(&random, MAX_NODES);
        int type_count = 1 + (int)random_below(&random, seed % 2 ? 3 : GATV2_MAX_TYPES);
        size_t count = random_below(&random, seed % 3 ? MAX_EDGES : 5);
        TypedEdge edges[MAX_EDGES];
        EdgeCounts incoming = {0}, outgoing = {0};
        for (size_t i = 0; i < count; i++) {
            int source = (int)random_below(&random, node_count);
            int target = (int)random_below(&random, node_count);
            int type = (int)random_below(&random, type_count);
            edges[i] = (TypedEdge){source, target, type};
            incoming.multiplicity[target][source][type] += source != target;
            outgoing.multiplicity[source][target][type] += source != target;
        }
        g_autoptr(Graph) graph = graph_new(node_count, type_count, edges, count);
        check_adjacency(graph, graph->by_target, &incoming);
        check_adjacency(graph, graph_get_by_source(graph), &outgoing);
        check_type_fractions(graph, &incoming);
    }
}

static void assert_adjacency_equal(Adjacency actual, Adjacency expected, const Graph *graph) {
    size_t edge_count = (size_t)graph->edge_count;
    assert_memory_equal(actual.offsets, expected.offsets,
                        (graph->node_count + 1) * sizeof(int32_t));
    assert_memory_equal(actual.neighbors, expected.neighbors, edge_count * sizeof(int32_t));
    assert_memory_equal(actual.types, expected.types, edge_count);
    assert_memory_equal(actual.log_counts, expected.log_counts, edge_count * sizeof(float));
}

static void append_random_edges(GArray *edges, Random *random, int node_count, int edge_count) {
    for (int i = 0; i < edge_count; i++) {
        TypedEdge edge = {(int32_t)random_below(random, node_count),
                          (int32_t)random_below(random, node_count),
                          (int32_t)random_below(random, 3)};
        g_array_append_val(edges, edge);
    }
}

TEST(test_graph_sorts_long_rows_on_any_thread_count) {
    enum { NODE_COUNT = 2100, EDGE_COUNT = 250000 }; // three radix passes, and three chunks
    g_autoptr(GArray) edges = g_array_new(FALSE, FALSE, sizeof(TypedEdge));
    append_random_edges(edges, &(Random){1}, NODE_COUNT, EDGE_COUNT);
    parallel_set_thread_count(1);
    g_autoptr(Graph) serial = graph_new(NODE_COUNT, 3, (TypedEdge *)edges->data, EDGE_COUNT);
    Adjacency serial_by_source = graph_get_by_source(serial);
    parallel_set_thread_count(3);
    g_autoptr(Graph) graph = graph_new(NODE_COUNT, 3, (TypedEdge *)edges->data, EDGE_COUNT);
    assert_adjacency_equal(graph->by_target, serial->by_target, serial);
    assert_adjacency_equal(graph_get_by_source(graph), serial_by_source, serial);
    Adjacency rows = graph->by_target;
    for (int node = 0; node < NODE_COUNT; node++) {
        for (int i = rows.offsets[node] + 1; i < rows.offsets[node + 1]; i++) {
            assert_true(rows.neighbors[i - 1] * 3 + rows.types[i - 1] <
                        rows.neighbors[i] * 3 + rows.types[i]);
        }
    }
}

TEST(test_concat_graphs_equals_union_under_any_budget) {
    enum { GRAPH_COUNT = 6, PADDING_COUNT = 5 };
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(Tape) tape = tape_new(device);
    for (uint64_t seed = 0; seed < 20; seed++) {
        Random random = {seed};
        size_t budget_bytes = seed * 200;
        GraphStore *store = graph_store_new(device, GRAPH_COUNT, &budget_bytes);
        g_autoptr(GPtrArray) graphs =
            g_ptr_array_new_with_free_func((GDestroyNotify)packed_graph_unref);
        g_autoptr(GArray) all_edges = g_array_new(FALSE, FALSE, sizeof(TypedEdge));
        int node_count = 0;
        size_t resident_bytes = 0;
        for (uint32_t id = 0; id < GRAPH_COUNT; id++) {
            int size = 1 + (int)random_below(&random, 9);
            guint first = all_edges->len;
            append_random_edges(all_edges, &random, size, 1 + (int)random_below(&random, 30));
            TypedEdge *edges = &g_array_index(all_edges, TypedEdge, first);
            g_autoptr(Graph) graph = graph_new(size, 3, edges, all_edges->len - first);
            PackedGraph *packed = packed_graph_new(graph, id, false);
            g_ptr_array_add(graphs, packed);
            graph_store_add(store, packed);
            resident_bytes += packed->is_resident ? packed->byte_count : 0;
            for (guint i = 0; i < all_edges->len - first; i++) {
                edges[i].source += node_count;
                edges[i].target += node_count;
            }
            node_count += size;
        }
        assert_int_equal(resident_bytes + budget_bytes, seed * 200);
        node_count += PADDING_COUNT;
        g_autoptr(Graph) expected =
            graph_new(node_count, 3, (TypedEdge *)all_edges->data, all_edges->len);
        tape_begin(tape, false);
        DeviceGraph actual =
            op_concat_graphs(tape, (PackedGraph **)graphs->pdata, GRAPH_COUNT, node_count, 3);
        assert_int_equal(actual.edge_count, expected->edge_count);
        assert_adjacency_equal(actual.by_target, expected->by_target, expected);
        assert_memory_equal(actual.type_fractions->values, expected->type_fractions,
                            sizeof(float) * node_count * 3);
        graph_store_free(store);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_graph_merges_duplicates_and_drops_self_loops),
        cmocka_unit_test(test_graph_accepts_zero_nodes),
        cmocka_unit_test(test_graph_matches_dense_counts),
        cmocka_unit_test(test_graph_sorts_long_rows_on_any_thread_count),
        cmocka_unit_test(test_concat_graphs_equals_union_under_any_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
