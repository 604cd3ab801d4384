// The CUDA plugin's entry point for a caller's stream, against the CPU kernels.
#include "tests/support/support.h"

#include "base/random.h"
#include "runtime/backend_cpu.h"
#include "runtime/caller_stream.h"
#include "runtime/device.h"
#include "runtime/graph.h"

#include <dlfcn.h>
#include <math.h>

enum { NODES = 40, EDGES = 300, TYPES = 3, HEADS = 2, HEAD_SIZE = 16 };
enum { FLOATS = NODES * HEADS * HEAD_SIZE, INPUTS = 6, OUTPUTS = 7 };

static void *load_symbol(const char *name) {
    void *library = dlopen(BUILD_DIR "/simulator/librtlens_cuda.so", RTLD_NOW);
    assert_non_null(library);
    return dlsym(library, name);
}

static void *upload(Device *device, const void *host, size_t bytes) {
    void *memory = device_allocate(device, bytes);
    device_upload(device, memory, host, bytes);
    return memory;
}

static Adjacency upload_adjacency(Device *device, Adjacency host, size_t edge_count) {
    return (Adjacency){upload(device, host.offsets, (NODES + 1) * sizeof(int32_t)),
                       upload(device, host.neighbors, edge_count * sizeof(int32_t)),
                       upload(device, host.types, edge_count),
                       upload(device, host.log_counts, edge_count * sizeof(float))};
}

// Every matrix is a slice of `floats`: the inputs, and then the outputs.
static Gatv2Op make_op(Device *device, float **floats) {
    Random random = {1};
    TypedEdge edges[EDGES];
    for (int i = 0; i < EDGES; i++) {
        edges[i].source = (int)random_below(&random, NODES);
        edges[i].target = (int)random_below(&random, NODES);
        edges[i].type = i % TYPES;
    }
    g_autoptr(Graph) graph = graph_new(NODES, TYPES, edges, EDGES);
    static float host[(INPUTS + OUTPUTS) * FLOATS];
    for (int i = 0; i < INPUTS * FLOATS; i++) {
        host[i] = (float)random_below(&random, 200) / 100 - 1;
    }
    *floats = upload(device, host, sizeof host);
    float (*slices)[FLOATS] = (void *)*floats;
    return (Gatv2Op){.source = slices[0],
                     .target = slices[1],
                     .loop = slices[2],
                     .table = slices[3],
                     .attention = slices[4],
                     .d_y = slices[5],
                     .y = slices[6],
                     .softmax_lse = slices[7],
                     .d_source = slices[8],
                     .d_target = slices[9],
                     .d_loop = slices[10],
                     .d_table = slices[11],
                     .d_attention = slices[12],
                     .by_target = upload_adjacency(device, graph->by_target, graph->edge_count),
                     .by_source =
                         upload_adjacency(device, graph_get_by_source(graph), graph->edge_count),
                     .node_count = NODES,
                     .edge_count = graph->edge_count,
                     .type_count = TYPES,
                     .head_count = HEADS,
                     .head_size = HEAD_SIZE};
}

TEST(test_caller_stream_equals_the_cpu) {
    g_autoptr(Device) cpu = NULL;
    assert_ok(device_open_backend(&cpu, &cpu_backend, 0));
    float *expected = NULL;
    Gatv2Op op = make_op(cpu, &expected);
    DEVICE_RUN(cpu, gatv2_forward, &op);
    DEVICE_RUN(cpu, gatv2_backward, &op);

    // The device plays the caller, who owns the memory and the stream, CudaState's first member.
    g_autoptr(Device) gpu = NULL;
    assert_ok(device_open_backend(&gpu, load_symbol("rtlens_backend"), 0));
    const CallerStream *entry = load_symbol("rtlens_caller_stream");
    CallerLaunch launch = {.stream = *(void **)gpu->context.state};
    float *floats = NULL;
    op = make_op(gpu, &floats);
    Gatv2Op misaligned = op;
    misaligned.source++;
    assert_contains(entry->run_gatv2(launch, gpu->context, &misaligned), "not 16-byte aligned");
    assert_null(entry->run_gatv2(launch, gpu->context, &op));
    launch.is_backward = true;
    assert_null(entry->run_gatv2(launch, gpu->context, &op));

    static float actual[(INPUTS + OUTPUTS) * FLOATS];
    device_download(gpu, actual, floats, sizeof actual);
    assert_ok(device_synchronize(gpu));
    for (size_t i = 0; i < G_N_ELEMENTS(actual); i++) {
        assert_true(fabsf(actual[i] - expected[i]) <= 1e-4f * (1 + fabsf(expected[i])));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_caller_stream_equals_the_cpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
