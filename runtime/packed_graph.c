#include "runtime/packed_graph.h"

#include "base/parallel.h"

#include <stdatomic.h>
#include <string.h>

// Byte offsets into PackedGraph.data, all 4-byte aligned.
typedef struct {
    size_t offsets, neighbors, log_counts, types, end;
} CsrLayout;

static CsrLayout get_csr_layout(const PackedGraph *graph, size_t start) {
    size_t edge_count = (size_t)graph->edge_count;
    CsrLayout layout = {.offsets = start};
    layout.neighbors = layout.offsets + (size_t)graph->node_count * sizeof(int32_t);
    layout.log_counts = layout.neighbors + edge_count * sizeof(int32_t);
    layout.types = layout.log_counts + edge_count * sizeof(float);
    layout.end = layout.types + round_up(edge_count, sizeof(int32_t));
    return layout;
}

static size_t get_fraction_bytes(int node_count, int type_count) {
    return (size_t)node_count * type_count * sizeof(float);
}

// The type fractions come first, then the edges by target, and then those by source.
static CsrLayout get_layout(const PackedGraph *graph, bool is_by_source) {
    CsrLayout by_target =
        get_csr_layout(graph, get_fraction_bytes(graph->node_count, graph->type_count));
    return is_by_source ? get_csr_layout(graph, by_target.end) : by_target;
}

static void pack_adjacency(PackedGraph *graph, CsrLayout layout, Adjacency edges) {
    memcpy(graph->data + layout.offsets, edges.offsets, layout.neighbors - layout.offsets);
    if (graph->edge_count > 0) {
        memset(graph->data + layout.end - sizeof(int32_t), 0, sizeof(int32_t));
        memcpy(graph->data + layout.neighbors, edges.neighbors,
               layout.log_counts - layout.neighbors);
        memcpy(graph->data + layout.log_counts, edges.log_counts, layout.types - layout.log_counts);
        memcpy(graph->data + layout.types, edges.types, graph->edge_count);
    }
}

PackedGraph *packed_graph_new(Graph *graph, uint32_t id, bool has_by_source) {
    PackedGraph *packed = g_atomic_rc_box_new(PackedGraph);
    *packed = (PackedGraph){.id = id,
                            .node_count = graph->node_count,
                            .edge_count = graph->edge_count,
                            .type_count = graph->type_count,
                            .has_by_source = has_by_source};
    packed->byte_count = get_layout(packed, has_by_source).end;
    packed->data = g_malloc(packed->byte_count + 1);
    if (graph->node_count > 0) {
        memcpy(packed->data, graph->type_fractions, get_layout(packed, false).offsets);
    }
    pack_adjacency(packed, get_layout(packed, false), graph->by_target);
    if (has_by_source) {
        pack_adjacency(packed, get_layout(packed, true), graph_get_by_source(graph));
    }
    return packed;
}

static void clear_graph(void *memory) {
    PackedGraph *graph = memory;
    if (!graph->is_resident) {
        g_free(graph->data);
    }
}

void packed_graph_unref(PackedGraph *graph) {
    g_atomic_rc_box_release_full(graph, clear_graph);
}

typedef struct {
    Tape *tape;
    PackedGraph *const *graphs;
    const char **device_data; // of each graph
    int graph_count, node_count, edge_count;
    CopySegment *segments;
    int segment_count;
} Concatenation;

static void add_segment(Concatenation *batch, const void *destination, const void *source,
                        size_t byte_count, int32_t addend) {
    g_assert(byte_count <= UINT32_MAX);
    batch->segments[batch->segment_count++] =
        (CopySegment){(void *)destination, source, (uint32_t)byte_count, addend};
}

// There is always one upload, so that later uploads keep their addresses from step to step.
static void upload_streamed_graphs(Concatenation *batch) {
    size_t byte_count = 0;
    for (int i = 0; i < batch->graph_count; i++) {
        byte_count += batch->graphs[i]->is_resident ? 0 : batch->graphs[i]->byte_count;
    }
    g_autoptr(GString) host = g_string_sized_new(byte_count);
    for (int i = 0; i < batch->graph_count; i++) {
        if (!batch->graphs[i]->is_resident) {
            g_string_append_len(host, batch->graphs[i]->data, (gssize)batch->graphs[i]->byte_count);
        }
    }
    const char *next = tape_upload(batch->tape, host->str, byte_count);
    for (int i = 0; i < batch->graph_count; i++) {
        const PackedGraph *graph = batch->graphs[i];
        batch->device_data[i] = graph->is_resident ? graph->data : next;
        next += graph->is_resident ? 0 : graph->byte_count;
    }
}

static Adjacency concat_adjacencies(Concatenation *batch, bool is_by_source) {
    Arena *arena = &batch->tape->arena;
    size_t capacity = (size_t)tape_round_up_bound(batch->tape, batch->edge_count);
    Adjacency all;
    all.offsets = arena_alloc(arena, (batch->node_count + 1) * sizeof(int32_t));
    all.neighbors = arena_alloc(arena, capacity * sizeof(int32_t));
    all.types = arena_alloc(arena, capacity);
    all.log_counts = arena_alloc(arena, capacity * sizeof(float));
    int node = 0;
    int edge = 0;
    for (int i = 0; i < batch->graph_count; i++) {
        const PackedGraph *graph = batch->graphs[i];
        g_assert(graph->has_by_source || !is_by_source);
        const char *data = batch->device_data[i];
        CsrLayout layout = get_layout(graph, is_by_source);
        size_t edge_count = (size_t)graph->edge_count;
        add_segment(batch, all.offsets + node, data + layout.offsets,
                    graph->node_count * sizeof(int32_t), edge);
        add_segment(batch, all.neighbors + edge, data + layout.neighbors,
                    edge_count * sizeof(int32_t), node);
        add_segment(batch, all.log_counts + edge, data + layout.log_counts,
                    edge_count * sizeof(float), 0);
        add_segment(batch, all.types + edge, data + layout.types, edge_count, 0);
        node += graph->node_count;
        edge += graph->edge_count;
    }
    add_segment(batch, all.offsets + node, NULL, (batch->node_count + 1 - node) * sizeof(int32_t),
                edge);
    return all;
}

static Tensor *concat_type_fractions(Concatenation *batch, int type_count) {
    Tensor *all = tape_alloc_tensor(batch->tape, batch->node_count, type_count);
    int node = 0;
    for (int i = 0; i < batch->graph_count; i++) {
        const PackedGraph *graph = batch->graphs[i];
        g_assert(graph->type_count == type_count);
        add_segment(batch, all->values + (size_t)node * type_count, batch->device_data[i],
                    get_fraction_bytes(graph->node_count, type_count), 0);
        node += graph->node_count;
    }
    add_segment(batch, all->values + (size_t)node * type_count, NULL,
                get_fraction_bytes(batch->node_count - node, type_count), 0);
    return all;
}

DeviceGraph op_concat_graphs(Tape *tape, PackedGraph *const *graphs, int graph_count,
                             int node_count, int type_count) {
    enum { SEGMENTS_PER_GRAPH = 9 };
    Concatenation batch = {
        .tape = tape, .graphs = graphs, .graph_count = graph_count, .node_count = node_count};
    batch.device_data = TAPE_ALLOC_HOST(tape, const char *, graph_count);
    batch.segments = TAPE_ALLOC_HOST(tape, CopySegment, (graph_count + 1) * SEGMENTS_PER_GRAPH);
    for (int i = 0; i < graph_count; i++) {
        batch.edge_count += graphs[i]->edge_count;
    }
    upload_streamed_graphs(&batch);
    DeviceGraph all = {.edge_count = batch.edge_count};
    all.type_fractions = concat_type_fractions(&batch, type_count);
    all.by_target = concat_adjacencies(&batch, false);
    if (tape->training && tape->device->is_gpu) {
        all.by_source = concat_adjacencies(&batch, true);
    }
    tape_copy_segments(tape, batch.segments, batch.segment_count);
    return all;
}

struct GraphStore {
    Arena arena;
    size_t *budget_bytes;
    uint32_t id_count;
    _Atomic(PackedGraph *) *graphs; // [id_count]; an entry is set at most once
};

GraphStore *graph_store_new(Device *device, uint32_t id_count, size_t *budget_bytes) {
    GraphStore *store = g_new(GraphStore, 1);
    *store = (GraphStore){arena_new(device), budget_bytes, id_count,
                          g_malloc0_n(id_count, sizeof *store->graphs)};
    return store;
}

void graph_store_free(GraphStore *store) {
    for (uint32_t id = 0; id < store->id_count; id++) {
        if (store->graphs[id]) {
            packed_graph_unref(store->graphs[id]);
        }
    }
    arena_clear(&store->arena);
    g_free((void *)store->graphs);
    g_free(store);
}

PackedGraph *graph_store_find(GraphStore *store, uint32_t id) {
    PackedGraph *graph = store->graphs[id];
    return graph ? g_atomic_rc_box_acquire(graph) : NULL;
}

void graph_store_add(GraphStore *store, PackedGraph *graph) {
    if (store->graphs[graph->id] || graph->byte_count > *store->budget_bytes) {
        return;
    }
    *store->budget_bytes -= graph->byte_count;
    g_autofree char *host = graph->data;
    graph->data = arena_alloc(&store->arena, graph->byte_count);
    graph->is_resident = true;
    device_upload(store->arena.device, graph->data, host, graph->byte_count);
    store->graphs[graph->id] = g_atomic_rc_box_acquire(graph);
}
