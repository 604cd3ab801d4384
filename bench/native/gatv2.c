// A whole GATv2 layer as the models run it, forward and backward, on a random graph. It includes
// the projections, the edge type table, the self-loop features and the input gradients.
#include "bench/native/workload.h"
#include "runtime/layers.h"

#include <stdlib.h>
#include <string.h>

enum { HEAD_COUNT = 4, TYPE_COUNT = 16, TYPE_SIZE = 32 };

typedef struct {
    Tape *tape;
    Gatv2 layer;
    Tensor *x, *type_features;
    const TypedEdge *edges;
    int edge_count;
    DeviceGraph graph;
    float *d_y;
} Gatv2Step;

static int sample_node(Workload *workload, int count) {
    double fraction = random_below(&workload->random, 1U << 30) / (double)(1U << 30);
    return (int)(count * (workload->settings.skewed ? fraction * fraction * fraction * fraction
                                                    : fraction));
}

static TypedEdge *make_random_edges(Workload *workload) {
    BenchSettings settings = workload->settings;
    TypedEdge *edges = g_new(TypedEdge, settings.edge_count);
    for (int i = 0; i < settings.edge_count; i++) {
        int64_t graph = (int64_t)i * settings.graph_count / settings.edge_count;
        int first = (int)(graph * settings.node_count / settings.graph_count);
        int count = (int)((graph + 1) * settings.node_count / settings.graph_count) - first;
        int target = sample_node(workload, count);
        int source = (target + 1 + (int)random_below(&workload->random, count - 1)) % count;
        int type = (int)random_below(&workload->random, TYPE_COUNT);
        edges[i] = (TypedEdge){first + source, first + target, type};
    }
    return edges;
}

static Status read_edges(TypedEdge **out, BenchSettings *settings) {
    g_autoptr(Safetensors) file = NULL;
    TRY(safetensors_open(&file, settings->graph_path));
    TensorShape shape = {0};
    safetensors_find_shape(&shape, file, "edges");
    // If another dimension is 0, a small file can declare any edge count.
    bool has_triples = shape.rank == 2 && shape.sizes[1] == 3;
    shape = (TensorShape){2, {has_triples ? MIN(shape.sizes[0], INT32_MAX) : 0, 3}};
    g_autofree float *values = g_new0(float, 3 * shape.sizes[0] + 1);
    TRY(safetensors_read(values, file, "edges", shape));
    settings->edge_count = (int)shape.sizes[0];
    *out = g_new(TypedEdge, settings->edge_count);
    for (int i = 0; i < settings->edge_count; i++) {
        const float *edge = values + 3 * (size_t)i;
        const float limits[] = {(float)settings->node_count, (float)settings->node_count,
                                TYPE_COUNT};
        for (int j = 0; j < 3; j++) {
            if (!(edge[j] >= 0 && edge[j] < limits[j])) {
                return error_input("%s: edge %d is out of range for %d nodes and %d types",
                                   settings->graph_path, i, settings->node_count, TYPE_COUNT);
            }
        }
        (*out)[i] = (TypedEdge){(int32_t)edge[0], (int32_t)edge[1], (int32_t)edge[2]};
    }
    return STATUS_OK;
}

static DeviceGraph build_device_graph(Tape *tape, const Gatv2Step *step) {
    g_autoptr(Graph) graph =
        graph_new(step->x->row_count, TYPE_COUNT, step->edges, step->edge_count);
    return op_upload_graph(tape, graph);
}

static Tensor *run_forward_backward(const Gatv2Step *step, bool rebuild_graph) {
    tape_begin(step->tape, true);
    DeviceGraph graph = rebuild_graph ? build_device_graph(step->tape, step) : step->graph;
    Tensor *y = gatv2_apply(step->tape, &step->layer, step->x, step->type_features, &graph);
    y->gradients = tape_alloc_partial_gradient(step->tape, y);
    tape_copy(step->tape, y->gradients, step->d_y, y, false);
    tape_backward(step->tape);
    return y;
}

static void run_layer(Device *, const void *step) {
    run_forward_backward(step, false);
}

static void run_from_edge_list(Device *, const void *step) {
    run_forward_backward(step, true);
}

static void record_step(Workload *workload, const Gatv2Step *step, const Parameters *parameters) {
    device_zero(workload->device, parameters->gradients, parameters->element_count * sizeof(float));
    device_set_precision(workload->device, PRECISION_FP32);
    Tensor y = *run_forward_backward(step, false);
    bench_record_add_tensor(workload->record, "y", step->tape, &y);
    y.values = step->d_y;
    bench_record_add_tensor(workload->record, "d_y", step->tape, &y);
    bench_record_add_parameters(workload->record, parameters);
    bench_record_add_edges(workload->record, "edges", step->edges, step->edge_count);
}

// Unlike getrusage, VmHWM excludes what the parent process used before the exec.
static Status read_peak_resident_bytes(double *bytes) {
    g_autofree char *status = NULL;
    const char *line = NULL;
    if (g_file_get_contents("/proc/self/status", &status, NULL, NULL)) {
        line = strstr(status, "VmHWM:");
    }
    if (!line) {
        return error_failed("cannot read the peak memory from /proc/self/status");
    }
    *bytes = 1024 * strtod(line + strlen("VmHWM:"), NULL);
    return STATUS_OK;
}

// On a GPU, the layer's allocations; on the CPU, the process's peak resident set.
static Status get_peak_bytes(double *bytes, const Workload *workload, const Gatv2Step *step,
                             const Parameters *parameters) {
    if (!workload->device->is_gpu) {
        return read_peak_resident_bytes(bytes);
    }
    *bytes = arena_get_capacity(&workload->inputs->arena) + arena_get_capacity(&step->tape->arena) +
             workload->device->workspace_bytes + 2 * parameters->element_count * sizeof(float);
    return STATUS_OK;
}

Status bench_gatv2(Workload *workload) {
    BenchSettings settings = workload->settings;
    g_autofree TypedEdge *edges = settings.graph_path ? NULL : make_random_edges(workload);
    TRY(settings.graph_path ? read_edges(&edges, &settings) : STATUS_OK);
    g_autoptr(Tape) tape = tape_new(workload->device);
    Gatv2Step step = {.tape = tape, .edges = edges, .edge_count = settings.edge_count};

    g_autoptr(Parameters) parameters = parameters_new(workload->device);
    Initializer normal = {.stddev = 1.0f};
    step.layer = gatv2_new(parameters, "layer", settings.hidden_size, HEAD_COUNT, TYPE_SIZE);
    step.x = parameters_add_matrix(parameters, "input", "x", settings.node_count,
                                   settings.hidden_size, normal);
    step.type_features =
        parameters_add_matrix(parameters, "input", "types", TYPE_COUNT, TYPE_SIZE, normal);
    TRY(parameters_allocate(parameters));
    TRY(parameters_set_trainable(parameters, true));
    parameters_initialize(parameters, workload->random);
    step.d_y = workload_make_random_floats(workload, tensor_count_elements(step.x));

    step.graph = build_device_graph(workload->inputs, &step);

    // Six GEMMs, plus 6 forward and 14 backward FLOPs per edge and channel.
    double gemm_flops = 12.0 * settings.node_count * settings.hidden_size * settings.hidden_size;
    double edge_flops = 20.0 * (step.graph.edge_count + settings.node_count) * settings.hidden_size;
    json_t *result = workload_time_function(workload, "gatv2", run_layer, &step,
                                            (OpCost){gemm_flops + edge_flops, 0});
    g_autoptr(json_t) rebuild_results = json_array();
    Workload rebuild_workload = *workload;
    rebuild_workload.results = rebuild_results;
    json_t *rebuild_result =
        workload_time_function(&rebuild_workload, "gatv2", run_from_edge_list, &step, (OpCost){0});
    double bytes = 0;
    TRY(get_peak_bytes(&bytes, workload, &step, parameters));
    json_object_update_new(result,
                           json_pack("{sf si si si sf sO}", "peak_mb", bytes / 1e6, "nodes",
                                     settings.node_count, "edges", settings.edge_count,
                                     "merged_edges", step.graph.edge_count, "edge_operations",
                                     edge_flops, "with_grouping", rebuild_result));
    if (workload->record) {
        record_step(workload, &step, parameters);
    }
    return STATUS_OK;
}
