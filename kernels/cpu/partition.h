// Partitions a graph's nodes into contiguous ranges of about equal cost, however skewed the
// degrees.
#pragma once

#include "kernels/kernels.h"

typedef struct {
    Adjacency edges;
    int node_count;
    size_t part_count;
} Partition;

// Makes as many parts as possible such that each amortizes the overhead of a task.
Partition partition_new(Adjacency edges, int node_count);

// Returns the first node of `part`, or node_count if `part` is part_count. A part may be empty.
int partition_get_first_node(const Partition *partition, size_t part);

enum { MAX_ACCUMULATORS = 64 };

// A part's private accumulation rows: one for each node in [first, end), which spans the part's
// nodes and their neighbors.
typedef struct {
    size_t first, end;
    size_t row_offset; // its first row in the concatenation of all accumulators
} PrivateAccumulator;

// Assigns each part an accumulator, after merging parts until reducing the accumulators is cheap
// relative to the edges. In a batch of disjoint graphs they barely overlap; in one densely
// connected graph each spans every node. Returns the total row count.
size_t partition_assign_accumulators(PrivateAccumulator accumulators[MAX_ACCUMULATORS],
                                     Partition *partition);
