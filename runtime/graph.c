// Builds CSR adjacencies from typed edges, merging duplicates. A parallel counting sort groups the
// edges into rows, and each row is then sorted in the cache.
#include "runtime/graph.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum { MIN_CHUNK_EDGES = 65536, MAX_INSERTION_SORT_KEYS = 32, RADIX_BITS = 8 };

// A mutable Adjacency under construction.
typedef struct {
    int32_t *offsets, *neighbors;
    uint8_t *types;
    float *log_counts;
} CsrBuilder;

static CsrBuilder csr_builder_new(int node_count, size_t edge_count) {
    return (CsrBuilder){g_new0(int32_t, node_count + 1), g_new(int32_t, edge_count),
                        g_new(uint8_t, edge_count), g_new(float, edge_count)};
}

// A stable counting sort of edges into rows, in which each chunk of edges has its own counters.
typedef struct {
    size_t node_count, edge_count, grain_size;
    int32_t *cursors; // [chunks, node_count]: first the counts, then the next output indices
} CountingSort;

static CountingSort counting_sort_new(size_t node_count, size_t edge_count) {
    size_t chunk_count = edge_count / (MIN_CHUNK_EDGES + 4 * node_count);
    chunk_count = size_max(1, size_min(chunk_count, parallel_get_thread_count()));
    return (CountingSort){node_count, edge_count, size_max(1, divide_up(edge_count, chunk_count)),
                          g_new0(int32_t, chunk_count *node_count + 1)};
}

// Calls `count`, fills the rows' `offsets`, and calls `scatter`. Frees the counters.
static void counting_sort_run(CountingSort *sort, int32_t *offsets, ChunkFunction *count,
                              ChunkFunction *scatter, const void *argument) {
    parallel_for(sort->edge_count, sort->grain_size, count, argument);
    size_t chunk_count = divide_up(sort->edge_count, sort->grain_size);
    int32_t total = 0;
    for (size_t node = 0; node < sort->node_count; node++) {
        for (size_t chunk = 0; chunk < chunk_count; chunk++) {
            int32_t *cursor = &sort->cursors[chunk * sort->node_count + node];
            total += *cursor;
            *cursor = total - *cursor;
        }
        offsets[node + 1] = total;
    }
    parallel_for(sort->edge_count, sort->grain_size, scatter, argument);
    g_clear_pointer(&sort->cursors, g_free);
}

static int32_t *get_cursors(const CountingSort *sort, Chunk chunk) {
    return sort->cursors + chunk.index * sort->node_count;
}

typedef struct {
    Graph *graph;
    const TypedEdge *edges;
    CountingSort sort;
    uint32_t *keys;       // source * GATV2_MAX_TYPES + type, grouped by target
    int32_t *key_offsets; // [nodes + 1]
    CsrBuilder csr;
} Grouping;

static void count_targets(const void *argument, Chunk chunk) {
    const Grouping *grouping = argument;
    int32_t *counts = get_cursors(&grouping->sort, chunk);
    for (size_t i = chunk.first; i < chunk.end; i++) {
        TypedEdge edge = grouping->edges[i];
        counts[edge.target] += edge.source != edge.target;
    }
}

static void scatter_keys(const void *argument, Chunk chunk) {
    const Grouping *grouping = argument;
    int32_t *cursors = get_cursors(&grouping->sort, chunk);
    for (size_t i = chunk.first; i < chunk.end; i++) {
        TypedEdge edge = grouping->edges[i];
        if (edge.source != edge.target) {
            grouping->keys[cursors[edge.target]++] =
                (uint32_t)edge.source * GATV2_MAX_TYPES + edge.type;
        }
    }
}

static void insertion_sort(uint32_t *keys, int count) {
    for (int i = 1; i < count; i++) {
        uint32_t key = keys[i];
        int j = i;
        for (; j > 0 && keys[j - 1] > key; j--) {
            keys[j] = keys[j - 1];
        }
        keys[j] = key;
    }
}

// Sorts by the digits in which the keys differ, least significant first.
static void radix_sort(uint32_t *keys, uint32_t *scratch, int count) {
    enum { RADIX = 1 << RADIX_BITS };
    uint32_t differing_bits = 0;
    for (int i = 0; i < count; i++) {
        differing_bits |= keys[i] ^ keys[0];
    }
    uint32_t *input = keys;
    for (int shift = 0; shift < 32 && differing_bits >> shift; shift += RADIX_BITS) {
        uint32_t *output = input == keys ? scratch : keys;
        int32_t cursors[RADIX + 1] = {0};
        for (int i = 0; i < count; i++) {
            cursors[(input[i] >> shift) % RADIX + 1]++;
        }
        for (int digit = 0; digit < RADIX; digit++) {
            cursors[digit + 1] += cursors[digit];
        }
        for (int i = 0; i < count; i++) {
            output[cursors[(input[i] >> shift) % RADIX]++] = input[i];
        }
        input = output;
    }
    if (input != keys) {
        memcpy(keys, input, count * sizeof *keys);
    }
}

// Sorts each row, and stores its number of distinct keys in csr.offsets[node + 1].
static void sort_rows(const void *argument, Chunk chunk) {
    const Grouping *grouping = argument;
    for (size_t node = chunk.first; node < chunk.end; node++) {
        int32_t first = grouping->key_offsets[node];
        int count = grouping->key_offsets[node + 1] - first;
        uint32_t *keys = grouping->keys + first;
        if (count <= MAX_INSERTION_SORT_KEYS) {
            insertion_sort(keys, count);
        } else {
            radix_sort(keys, (uint32_t *)grouping->csr.neighbors + first, count);
        }
        int distinct_count = count > 0;
        for (int i = 1; i < count; i++) {
            distinct_count += keys[i] != keys[i - 1];
        }
        grouping->csr.offsets[node + 1] = distinct_count;
    }
}

// Writes each row from its sorted keys, merging duplicates, and computes its type fractions.
static void merge_rows(const void *argument, Chunk chunk) {
    const Grouping *grouping = argument;
    CsrBuilder csr = grouping->csr;
    int type_count = grouping->graph->type_count;
    for (size_t node = chunk.first; node < chunk.end; node++) {
        const uint32_t *keys = grouping->keys + grouping->key_offsets[node];
        int count = grouping->key_offsets[node + 1] - grouping->key_offsets[node];
        int type_counts[GATV2_MAX_TYPES] = {0};
        for (int i = 0, edge = csr.offsets[node]; i < count; edge++) {
            uint32_t key = keys[i];
            int duplicate_count = 0;
            for (; i < count && keys[i] == key; i++) {
                duplicate_count++;
            }
            csr.neighbors[edge] = (int32_t)(key / GATV2_MAX_TYPES);
            csr.types[edge] = key % GATV2_MAX_TYPES;
            csr.log_counts[edge] = duplicate_count == 1 ? 0.0f : logf((float)duplicate_count);
            type_counts[key % GATV2_MAX_TYPES] += duplicate_count;
        }
        float *fractions = grouping->graph->type_fractions + node * type_count;
        float total = (float)MAX(count, 1);
        for (int type = 0; type < type_count; type++) {
            fractions[type] = (float)type_counts[type] / total;
        }
    }
}

Graph *graph_new(int node_count, int type_count, const TypedEdge *edges, size_t edge_count) {
    g_assert(node_count >= 0 && (uint32_t)node_count <= UINT32_MAX / GATV2_MAX_TYPES);
    g_assert(type_count > 0 && type_count <= GATV2_MAX_TYPES && edge_count <= INT32_MAX);
    Graph *graph = g_new(Graph, 1);
    *graph = (Graph){.node_count = node_count, .type_count = type_count};
    graph->type_fractions = g_new(float, (size_t)node_count *type_count);
    g_autofree uint32_t *keys = g_new(uint32_t, edge_count + 1);
    g_autofree int32_t *key_offsets = g_new0(int32_t, node_count + 1);
    CsrBuilder csr = csr_builder_new(node_count, edge_count);
    Grouping grouping = {graph, edges,       counting_sort_new(node_count, edge_count),
                         keys,  key_offsets, csr};
    counting_sort_run(&grouping.sort, key_offsets, count_targets, scatter_keys, &grouping);

    size_t grain_size = divide_up(MIN_CHUNK_EDGES, edge_count / MAX(node_count, 1) + 4);
    parallel_for(node_count, grain_size, sort_rows, &grouping);
    for (int node = 0; node < node_count; node++) {
        csr.offsets[node + 1] += csr.offsets[node];
    }
    parallel_for(node_count, grain_size, merge_rows, &grouping);
    graph->edge_count = csr.offsets[node_count];
    graph->by_target = (Adjacency){csr.offsets, csr.neighbors, csr.types, csr.log_counts};
    return graph;
}

typedef struct {
    Adjacency input;
    CountingSort sort;
    CsrBuilder csr;
} Transposition;

static void count_sources(const void *argument, Chunk chunk) {
    const Transposition *transposition = argument;
    int32_t *counts = get_cursors(&transposition->sort, chunk);
    for (size_t edge = chunk.first; edge < chunk.end; edge++) {
        counts[transposition->input.neighbors[edge]]++;
    }
}

static void scatter_by_source(const void *argument, Chunk chunk) {
    const Transposition *transposition = argument;
    Adjacency input = transposition->input;
    CsrBuilder csr = transposition->csr;
    int32_t *cursors = get_cursors(&transposition->sort, chunk);
    for (int32_t edge = (int32_t)chunk.first, node = 0; edge < (int32_t)chunk.end; edge++) {
        while (edge >= input.offsets[node + 1]) {
            node++;
        }
        int index = cursors[input.neighbors[edge]]++;
        csr.neighbors[index] = node;
        csr.types[index] = input.types[edge];
        csr.log_counts[index] = input.log_counts[edge];
    }
}

Adjacency graph_get_by_source(Graph *graph) {
    if (!graph->by_source.offsets) {
        CsrBuilder csr = csr_builder_new(graph->node_count, graph->edge_count);
        Transposition transposition = {
            graph->by_target, counting_sort_new(graph->node_count, graph->edge_count), csr};
        counting_sort_run(&transposition.sort, csr.offsets, count_sources, scatter_by_source,
                          &transposition);
        graph->by_source = (Adjacency){csr.offsets, csr.neighbors, csr.types, csr.log_counts};
    }
    return graph->by_source;
}

static void free_adjacency(Adjacency adjacency) {
    g_free((void *)adjacency.offsets);
    g_free((void *)adjacency.neighbors);
    g_free((void *)adjacency.types);
    g_free((void *)adjacency.log_counts);
}

void graph_free(Graph *graph) {
    if (!graph) {
        return;
    }
    free_adjacency(graph->by_target);
    free_adjacency(graph->by_source);
    g_free(graph->type_fractions);
    g_free(graph);
}
