// The CPU kernels on every instruction set, at sizes that are split into many tasks.
#include "base/parallel.h"
#include "runtime/backend_cpu.h"
#include "runtime/graph.h"
#include "runtime/selfcheck/op_test.h"
#include "tests/support/support.h"

#include <math.h>

static int count_variants(void) {
    int count = 0;
    assert_null(cpu_backend.count_devices(&count));
    assert_true(count >= 1);
    return count;
}

static Device *open_variant(int ordinal) {
    Device *device = NULL;
    assert_ok(device_open_backend(&device, &cpu_backend, ordinal));
    return device;
}

// Checks a case against its reference on one thread, and for bitwise equality on three.
static void check_case(Device *device, const OpTestCase *spec) {
    SelfcheckResult results[2];
    for (int i = 0; i < 2; i++) {
        parallel_set_thread_count(1 + 2 * i);
        g_autoptr(OpTest) test = NULL;
        assert_ok(op_test_new(&test, device, spec));
        (spec->vtable->run_kernels)(test);
        if (i == 0) {
            op_test_run_reference(test);
        }
        assert_ok(op_test_compare_results(&results[i], test));
    }
    if (!results[0].passed || results[0].digest != results[1].digest) {
        fail_msg("%s on %s: %s", spec->name, device_get_name(device),
                 results[0].passed ? "the result depends on the thread count"
                                   : "the result differs from the reference");
    }
}

TEST(test_cpu_results_ignore_thread_count) {
    g_autoptr(GArray) cases = op_cases_new(false);
    for (int ordinal = 0; ordinal < count_variants(); ordinal++) {
        g_autoptr(Device) device = open_variant(ordinal);
        for (guint i = 0; i < cases->len; i++) {
            const OpTestCase *spec = &g_array_index(cases, OpTestCase, i);
            if (spec->precision == PRECISION_FP32) {
                check_case(device, spec);
            }
        }
    }
}

TEST(test_cpu_backend_rejects_invalid_ordinal) {
    void *opened = NULL;
    assert_non_null(cpu_backend.open(&opened, count_variants()));
    assert_non_null(cpu_backend.open(&opened, -1));
}

// Enlarges a small self-check case to its `size_index`-th size. Returns false if it has no such
// size.
static bool enlarge_case(OpTestCase *spec, int size_index) {
    static const int gemm_shapes[][3] = {{801, 401, 9}, {45, 53, 7103}, {108, 395, 415}};
    constexpr int row_count = 1301;
    const char *name = spec->name;
    if (g_str_has_prefix(name, "matmul")) {
        spec->matmul.m = gemm_shapes[size_index][0];
        spec->matmul.n = gemm_shapes[size_index][1];
        spec->matmul.k = gemm_shapes[size_index][2];
        return true;
    }
    int *count = g_str_has_prefix(name, "column_sum")   ? &spec->column_sum.row_count
                 : g_str_has_prefix(name, "copy")       ? &spec->copy.row_count
                 : g_str_has_prefix(name, "gather")     ? &spec->gather.group_count
                 : g_str_has_prefix(name, "activation") ? &spec->activation.row_count
                 : g_str_has_prefix(name, "layer_norm") ? &spec->layer_norm.row_count
                 : g_str_has_prefix(name, "normalise")  ? &spec->l2_normalize.row_count
                 : g_str_has_prefix(name, "mixture")    ? &spec->mixture.row_count
                 : strstr(name, "_loss")                ? &spec->loss.row_count
                                                        : NULL;
    if (count) {
        *count = row_count;
    }
    return count && size_index == 0;
}

TEST(test_cpu_large_ops_match_reference) {
    g_autoptr(GArray) cases = op_cases_new(false);
    g_autoptr(Device) device = open_variant(0);
    int checked_count = 0;
    for (guint i = 0; i < 3 * cases->len; i++) {
        OpTestCase spec = g_array_index(cases, OpTestCase, i / 3);
        if (spec.quick && spec.precision == PRECISION_FP32 && enlarge_case(&spec, (int)i % 3)) {
            check_case(device, &spec);
            checked_count++;
        }
    }
    assert_true(checked_count > 50);
}

enum {
    GRAPH_COUNT = 120,
    NODE_COUNT = 15,
    EDGE_COUNT = 22,
    TYPE_COUNT = 3,
    HEAD_COUNT = 4,
    HIDDEN_SIZE = 128
};
enum { FLOAT_COUNT = GRAPH_COUNT * NODE_COUNT * HIDDEN_SIZE };

typedef struct {
    float source[FLOAT_COUNT], target[FLOAT_COUNT], loop[FLOAT_COUNT], d_y[FLOAT_COUNT];
    float table[TYPE_COUNT * HIDDEN_SIZE], attention[HIDDEN_SIZE];
} Inputs;

typedef struct {
    float y[FLOAT_COUNT], d_source[FLOAT_COUNT], d_target[FLOAT_COUNT], d_loop[FLOAT_COUNT];
    float d_table[TYPE_COUNT * HIDDEN_SIZE], d_attention[HIDDEN_SIZE];
} Outputs;

// Runs `count` graphs as one batch. Node indices in `edges` are local to each graph.
static void run_graphs(Outputs *out, Device *device, const Inputs *in, const TypedEdge *edges,
                       int first, int count) {
    g_autofree TypedEdge *batched_edges = g_new(TypedEdge, count * EDGE_COUNT);
    for (int i = 0; i < count * EDGE_COUNT; i++) {
        TypedEdge edge = edges[first * EDGE_COUNT + i];
        int shift = i / EDGE_COUNT * NODE_COUNT;
        batched_edges[i] = (TypedEdge){edge.source + shift, edge.target + shift, edge.type};
    }
    g_autoptr(Graph) graph =
        graph_new(count * NODE_COUNT, TYPE_COUNT, batched_edges, count * EDGE_COUNT);
    g_autofree float *softmax_lse = g_new(float, count * NODE_COUNT * HEAD_COUNT);
    float d_table[TYPE_COUNT * HIDDEN_SIZE] = {0};
    int offset = first * NODE_COUNT * HIDDEN_SIZE;
    Gatv2Op op = {.y = out->y + offset,
                  .softmax_lse = softmax_lse,
                  .source = in->source + offset,
                  .target = in->target + offset,
                  .loop = in->loop + offset,
                  .table = in->table,
                  .attention = in->attention,
                  .by_target = graph->by_target,
                  .by_source = graph_get_by_source(graph),
                  .d_y = in->d_y + offset,
                  .d_source = out->d_source + offset,
                  .d_target = out->d_target + offset,
                  .d_loop = out->d_loop + offset,
                  .d_table = d_table,
                  .d_attention = out->d_attention,
                  .node_count = graph->node_count,
                  .edge_count = graph->edge_count,
                  .type_count = TYPE_COUNT,
                  .head_count = HEAD_COUNT,
                  .head_size = HIDDEN_SIZE / HEAD_COUNT};
    DEVICE_RUN(device, gatv2_forward, &op);
    DEVICE_RUN(device, gatv2_backward, &op);
    for (int i = 0; i < TYPE_COUNT * HIDDEN_SIZE; i++) {
        out->d_table[i] += d_table[i];
    }
}

TEST(test_gatv2_batched_equals_unbatched) {
    Random random = {7};
    g_autofree float *inputs = g_malloc(sizeof(Inputs));
    for (size_t i = 0; i < sizeof(Inputs) / sizeof(float); i++) {
        inputs[i] = random_uniform(&random, -1, 1);
    }
    TypedEdge edges[GRAPH_COUNT * EDGE_COUNT];
    for (int i = 0; i < GRAPH_COUNT * EDGE_COUNT; i++) {
        edges[i].source = (int32_t)random_below(&random, NODE_COUNT);
        edges[i].target = (int32_t)random_below(&random, NODE_COUNT);
        edges[i].type = (int32_t)random_below(&random, TYPE_COUNT);
    }
    for (int ordinal = 0; ordinal < count_variants(); ordinal++) {
        g_autoptr(Device) device = open_variant(ordinal);
        g_autofree float *unbatched = g_malloc0(sizeof(Outputs));
        g_autofree float *by_row = g_malloc0(sizeof(Outputs));
        g_autofree float *by_head = g_malloc0(sizeof(Outputs));
        parallel_set_thread_count(1);
        for (int graph = 0; graph < GRAPH_COUNT; graph++) {
            run_graphs((Outputs *)unbatched, device, (Inputs *)inputs, edges, graph, 1);
        }
        run_graphs((Outputs *)by_row, device, (Inputs *)inputs, edges, 0, GRAPH_COUNT);
        parallel_set_thread_count(5); // too many threads for whole-row tasks
        run_graphs((Outputs *)by_head, device, (Inputs *)inputs, edges, 0, GRAPH_COUNT);
        assert_memory_equal(by_row, by_head, sizeof(Outputs));
        for (size_t i = 0; i < sizeof(Outputs) / sizeof(float); i++) {
            assert_true(fabsf(by_row[i] - unbatched[i]) <= 1e-4f * (1 + fabsf(unbatched[i])));
        }
    }
}

// A diverging run must produce NaN, never a plausible number.
TEST(test_cpu_ops_propagate_nan) {
    g_autoptr(GArray) cases = op_cases_new(false);
    for (int ordinal = 0; ordinal < count_variants(); ordinal++) {
        g_autoptr(Device) device = open_variant(ordinal);
        for (guint i = 0; i < cases->len; i++) {
            const OpTestCase *spec = &g_array_index(cases, OpTestCase, i);
            if (!spec->quick) {
                continue;
            }
            g_autoptr(OpTest) test = NULL;
            assert_ok(op_test_new(&test, device, spec));
            // Sets the first input to NaN, and replaces the outputs' poison with zeros.
            bool has_nan_input = false, has_nan_output = false;
            for (guint b = 0; b < test->buffers->len; b++) {
                const OpTestBuffer *buffer = test->buffers->pdata[b];
                bool inject_nan = !has_nan_input && buffer->role == ROLE_INPUT;
                if (inject_nan || buffer->role == ROLE_OUTPUT) {
                    memset(buffer->memory, inject_nan ? 0xff : 0, buffer->bytes);
                }
                has_nan_input |= inject_nan;
            }
            (spec->vtable->run_kernels)(test);
            for (guint b = 0; b < test->buffers->len; b++) {
                const OpTestBuffer *buffer = test->buffers->pdata[b];
                bool written = buffer->role == ROLE_OUTPUT || buffer->role == ROLE_INPUT_OUTPUT;
                for (size_t j = 0; written && j < buffer->bytes / sizeof(float); j++) {
                    has_nan_output |= isnan(((const float *)buffer->memory)[j]) != 0;
                }
            }
            if (has_nan_input && !has_nan_output) {
                fail_msg("%s on %s does not propagate NaN", spec->name, device_get_name(device));
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpu_results_ignore_thread_count),
        cmocka_unit_test(test_cpu_backend_rejects_invalid_ordinal),
        cmocka_unit_test(test_cpu_large_ops_match_reference),
        cmocka_unit_test(test_gatv2_batched_equals_unbatched),
        cmocka_unit_test(test_cpu_ops_propagate_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
