// Converts a typed edge list to the two CSR adjacencies that the GATv2 kernels read.
#pragma once

#include "kernels/kernels.h"

#include <glib.h>

typedef struct {
    int32_t source, target;
    int32_t type;
} TypedEdge;

// Owns its arrays, which are in host memory.
typedef struct {
    int node_count, edge_count, type_count; // edge_count is after merging duplicates
    Adjacency by_target;                    // each row sorted by neighbor, then type
    Adjacency by_source;                    // sorted likewise; built lazily by graph_get_by_source
    float *
        type_fractions; // [nodes, types]: each type's fraction of a node's incoming edges, or all 0
} Graph;

// As in PyG, self loops in `edges` are dropped, since the layer adds its own. Runs in linear time.
Graph *graph_new(int node_count, int type_count, const TypedEdge *edges, size_t edge_count);
Adjacency graph_get_by_source(Graph *graph); // only the GPU backward pass needs it
void graph_free(Graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Graph, graph_free)
