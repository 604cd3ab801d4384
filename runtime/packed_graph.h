// A graph's CSR arrays in one allocation, which can stay in device memory between steps. A batch of
// such graphs is assembled on the device.
#pragma once

#include "runtime/ops/ops.h"

// Reference counted, thread-safely.
typedef struct {
    uint32_t id; // its index in a GraphStore
    int node_count, edge_count, type_count;
    bool has_by_source; // only the GPU backward pass needs it
    bool is_resident;   // `data` is in device memory, and owned by a GraphStore
    size_t byte_count;
    char *data;
} PackedGraph;

PackedGraph *packed_graph_new(Graph *graph, uint32_t id, bool has_by_source);
void packed_graph_unref(PackedGraph *graph);

// Returns the disjoint union of `graphs`, followed by isolated nodes up to `node_count`. The graphs
// that are not resident are uploaded.
DeviceGraph op_concat_graphs(Tape *tape, PackedGraph *const *graphs, int graph_count,
                             int node_count, int type_count);

// Keeps graphs with ids below `id_count` in device memory. Each one that it adds is subtracted from
// *budget_bytes.
typedef struct GraphStore GraphStore;
GraphStore *graph_store_new(Device *device, uint32_t id_count, size_t *budget_bytes);
void graph_store_free(GraphStore *store);

// Returns a new reference to the resident graph `id`, or NULL. Callable from any thread.
PackedGraph *graph_store_find(GraphStore *store, uint32_t id);
// Makes `graph` resident, unless its id already is or the budget does not allow it. Call it before
// tape_begin_graph_capture, since the upload would end the capture.
void graph_store_add(GraphStore *store, PackedGraph *graph);
