// GATv2 on memory, and a CUDA stream, that the caller owns.
#include "api/arrays.h"
#include "api/options.h"
#include "base/plugin.h"
#include "kernels/cpu/variants.h"
#include "runtime/caller_stream.h"
#include "runtime/graph.h"

#include <inttypes.h>
#include <stdatomic.h>

enum {
    MAX_NODES = UINT32_MAX / GATV2_MAX_TYPES,
    HEAD_SIZE_MULTIPLE = 16,
    MAX_WIDTH = 512,
    WORKSPACE_ALIGNMENT = 256
};

static Status check_range(const char *name, int64_t value, int64_t minimum, int64_t maximum) {
    if (value < minimum || value > maximum) {
        return error_input("%s is %" PRId64 "; expected %" PRId64 " to %" PRId64, name, value,
                           minimum, maximum);
    }
    return STATUS_OK;
}

static Status check_graph_size(int64_t node_count, int64_t type_count, int64_t edge_count) {
    TRY(check_range("node_count", node_count, 0, MAX_NODES));
    TRY(check_range("type_count", type_count, 1, GATV2_MAX_TYPES));
    return check_range("edge_count", edge_count, 0, INT32_MAX - node_count);
}

// Moves `adjacency`'s arrays into `arrays`.
static void adopt_adjacency(rtlens_arrays *arrays, const char *const names[4], Adjacency *adjacency,
                            const Graph *graph) {
    const void *data[] = {adjacency->offsets, adjacency->neighbors, adjacency->types,
                          adjacency->log_counts};
    const rtlens_element_type types[] = {RTLENS_INT32, RTLENS_INT32, RTLENS_UINT8, RTLENS_FLOAT32};
    for (size_t i = 0; i < G_N_ELEMENTS(data); i++) {
        size_t length = i == 0 ? graph->node_count + 1 : graph->edge_count;
        arrays_adopt(arrays, (rtlens_array){names[i], types[i], 1, {length, 1}, (void *)data[i]});
    }
    *adjacency = (Adjacency){0};
}

#define ADJACENCY_NAMES(prefix)                                                                    \
    (const char *const[]){prefix ".offsets", prefix ".neighbors", prefix ".types",                 \
                          prefix ".log_counts"}

static Status group_edges(rtlens_arrays **out, int64_t node_count, int64_t type_count,
                          const int64_t *edge_index, const int64_t *edge_types, int64_t edge_count,
                          bool includes_by_source) {
    TRY(check_graph_size(node_count, type_count, edge_count));
    g_autofree TypedEdge *edges = g_new(TypedEdge, edge_count);
    for (int64_t i = 0; i < edge_count; i++) {
        int64_t source = edge_index[i];
        int64_t target = edge_index[edge_count + i];
        int64_t type = edge_types ? edge_types[i] : 0;
        if (MIN(source, target) < 0 || MAX(source, target) >= node_count || type < 0 ||
            type >= type_count) {
            return error_input("edge %" PRId64 " is %" PRId64 " -> %" PRId64 " with type %" PRId64
                               ", which is out of range for %" PRId64 " nodes and %" PRId64
                               " types",
                               i, source, target, type, node_count, type_count);
        }
        edges[i] = (TypedEdge){(int32_t)source, (int32_t)target, (int32_t)type};
    }
    g_autoptr(Graph) graph = graph_new((int)node_count, (int)type_count, edges, edge_count);
    *out = arrays_new();
    if (includes_by_source) {
        graph_get_by_source(graph);
        adopt_adjacency(*out, ADJACENCY_NAMES("by_source"), &graph->by_source, graph);
    }
    adopt_adjacency(*out, ADJACENCY_NAMES("by_target"), &graph->by_target, graph);
    arrays_adopt(*out, (rtlens_array){"type_fractions",
                                      RTLENS_FLOAT32,
                                      2,
                                      {node_count, type_count},
                                      g_steal_pointer(&graph->type_fractions)});
    return STATUS_OK;
}

rtlens_status rtlens_gatv2_group_edges(rtlens_arrays **arrays, int64_t node_count,
                                       int64_t type_count, const int64_t *edge_index,
                                       const int64_t *edge_types, int64_t edge_count,
                                       bool includes_by_source) {
    return (rtlens_status)group_edges(arrays, node_count, type_count, edge_index, edge_types,
                                      edge_count, includes_by_source);
}

static Adjacency convert_adjacency(rtlens_adjacency adjacency) {
    return (Adjacency){adjacency.offsets, adjacency.neighbors, adjacency.types,
                       adjacency.log_counts};
}

static Status convert_op(Gatv2Op *out, const rtlens_gatv2_op *op, bool is_backward) {
    TRY(check_graph_size(op->node_count, op->type_count, op->edge_count));
    if (op->head_count < 1 || op->head_size < 1 || op->head_size % HEAD_SIZE_MULTIPLE != 0 ||
        op->head_count > MAX_WIDTH / op->head_size) {
        return error_input("head_count is %d and head_size is %d; expected a head_size that is a "
                           "multiple of %d, and a product from 1 to %d",
                           op->head_count, op->head_size, HEAD_SIZE_MULTIPLE, MAX_WIDTH);
    }
    if (op->uses_cuda && is_backward && !op->by_source.offsets) {
        return error_input("by_source is NULL; the backward pass needs it on a GPU");
    }
    *out = (Gatv2Op){.y = op->y,
                     .softmax_lse = op->softmax_lse,
                     .source = op->source,
                     .target = op->target,
                     .loop = op->loop,
                     .table = op->table,
                     .attention = op->attention,
                     .by_target = convert_adjacency(op->by_target),
                     .by_source = convert_adjacency(op->by_source),
                     .d_y = op->d_y,
                     .d_source = op->d_source,
                     .d_target = op->d_target,
                     .d_loop = op->d_loop,
                     .d_table = op->d_table,
                     .d_attention = op->d_attention,
                     .node_count = op->node_count,
                     .type_count = op->type_count,
                     .head_count = op->head_count,
                     .edge_count = op->edge_count,
                     .head_size = op->head_size};
    return STATUS_OK;
}

typedef struct {
    char *memory;
    size_t size, required_size;
} CallerWorkspace;

// A kernel returns at once if it gets NULL, which is how its requirement is measured.
static void *get_workspace(void *owner, size_t bytes) {
    CallerWorkspace *workspace = owner;
    workspace->required_size = bytes + WORKSPACE_ALIGNMENT;
    if (!workspace->memory || workspace->size < workspace->required_size) {
        return NULL;
    }
    return workspace->memory + -(uintptr_t)workspace->memory % WORKSPACE_ALIGNMENT;
}

static Status run_on_gpu(CallerLaunch launch, KernelContext context, const Gatv2Op *op) {
    static const void *_Atomic loaded_symbol;
    const void *symbol = loaded_symbol;
    if (!symbol) {
        TRY(plugin_load(&symbol, (Plugin){"librtlens_cuda.so", "rtlens_caller_stream",
                                          CALLER_STREAM_VERSION, "nvcc", 0}));
        loaded_symbol = symbol;
    }
    const char *message = ((const CallerStream *)symbol)->run_gatv2(launch, context, op);
    return message ? error_failed("%s", message) : STATUS_OK;
}

static void run_on_cpu(bool is_backward, KernelContext context, const Gatv2Op *op) {
    const CpuVariant *variants = NULL;
    cpu_get_variants(&variants);
    CpuState state = {0};
    context.state = &state;
    const Kernels *kernels = variants[0].kernels;
    (is_backward ? kernels->gatv2_backward : kernels->gatv2_forward)(&context, op);
}

static Status run_gatv2(const rtlens_gatv2_op *caller_op, void *memory, size_t *workspace_size,
                        bool is_backward) {
    rtlens_gatv2_op public_op = RTLENS_GATV2_OP_INIT;
    TRY(options_read(&public_op, caller_op));
    Gatv2Op op;
    TRY(convert_op(&op, &public_op, is_backward));
    CallerWorkspace workspace = {memory, memory ? *workspace_size : 0, 1};
    KernelContext context = {.get_workspace = get_workspace, .owner = &workspace};
    if (public_op.uses_cuda) {
        CallerLaunch launch = {public_op.stream, public_op.allows_bf16, is_backward};
        TRY(run_on_gpu(launch, context, &op));
    } else {
        run_on_cpu(is_backward, context, &op);
    }
    if (!memory) {
        *workspace_size = workspace.required_size;
    } else if (workspace.size < workspace.required_size) {
        return error_input("workspace_size is %zu; expected at least %zu", workspace.size,
                           workspace.required_size);
    }
    return STATUS_OK;
}

rtlens_status rtlens_gatv2_forward(const rtlens_gatv2_op *op, void *workspace,
                                   size_t *workspace_size) {
    return (rtlens_status)run_gatv2(op, workspace, workspace_size, false);
}

rtlens_status rtlens_gatv2_backward(const rtlens_gatv2_op *op, void *workspace,
                                    size_t *workspace_size) {
    return (rtlens_status)run_gatv2(op, workspace, workspace_size, true);
}
