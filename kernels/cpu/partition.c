// Balanced graph partitioning, and the private accumulators that let parts add into shared rows
// without atomics.
#include "kernels/cpu/partition.h"

#include "base/parallel.h"

enum { NODE_COST = 8, PART_COST = 2048, ACCUMULATOR_ROW_COST = 128 }; // in edges

static size_t get_prefix_cost(const Partition *partition, size_t node) {
    return partition->edges.offsets[node] + node * NODE_COST;
}

Partition partition_new(Adjacency edges, int node_count) {
    Partition partition = {edges, node_count, 1};
    partition.part_count = size_max(get_prefix_cost(&partition, node_count) / PART_COST, 1);
    return partition;
}

int partition_get_first_node(const Partition *partition, size_t part) {
    size_t cost = get_prefix_cost(partition, partition->node_count) * part / partition->part_count;
    int low = 0, high = partition->node_count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (get_prefix_cost(partition, middle) < cost) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t assign_accumulators(PrivateAccumulator *accumulators, const Partition *partition) {
    const int32_t *offsets = partition->edges.offsets, *neighbors = partition->edges.neighbors;
    size_t row_count = 0;
    for (size_t part = 0; part < partition->part_count; part++) {
        int first = partition_get_first_node(partition, part),
            end = partition_get_first_node(partition, part + 1);
        PrivateAccumulator accumulator = {first, end, row_count};
        for (int node = first; node < end; node++) {
            if (offsets[node] < offsets[node + 1]) {
                accumulator.first = size_min(accumulator.first, neighbors[offsets[node]]);
                accumulator.end = size_max(accumulator.end, neighbors[offsets[node + 1] - 1] + 1);
            }
        }
        accumulators[part] = accumulator;
        row_count += accumulator.end - accumulator.first;
    }
    return row_count;
}

size_t partition_assign_accumulators(PrivateAccumulator accumulators[MAX_ACCUMULATORS],
                                     Partition *partition) {
    size_t node_count = partition->node_count;
    size_t max_row_count =
        2 * node_count + partition->edges.offsets[node_count] / ACCUMULATOR_ROW_COST;
    partition->part_count = size_min(partition->part_count, MAX_ACCUMULATORS);
    size_t row_count = assign_accumulators(accumulators, partition);
    while (row_count > max_row_count) {
        partition->part_count = size_max(partition->part_count * max_row_count / row_count, 1);
        row_count = assign_accumulators(accumulators, partition);
    }
    return row_count;
}
