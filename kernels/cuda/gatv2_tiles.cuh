// Tiling for dense graphs, where chunks would fetch a neighbor's row from L2 for every edge. A
// block copies a tile of consecutive neighbors into shared memory once, and its warps process the
// segments of many rows that fall in that tile. The last tile also has the self loops.
#pragma once

#include "kernels/cuda/gatv2_rows.cuh"

// Block x is tile x % tiles, for the x / tiles-th run of rows.
struct NeighborTile {
    int index, first; // the tile's index, and its first node

    DEVICE explicit NeighborTile(const EdgePartition &plan)
        : index(plan.tiles ? blockIdx.x % plan.tiles : 0), first(index * plan.tile_rows) {
    }

    DEVICE float *memory(const EdgePartition &plan, int buffer_index) const {
        return get_shared_memory<float>() + buffer_index * plan.tile_rows * plan.width;
    }

    // The whole block calls it, and a barrier follows.
    DEVICE void load(const EdgePartition &plan, int buffer_index, const float *matrix,
                     int nodes) const {
        int floats = min(plan.tile_rows, nodes - first) * plan.width;
        const float *from = matrix + static_cast<size_t>(first) * plan.width;
        for (int i = 4 * threadIdx.x; i < floats; i += 4 * blockDim.x) {
            store_float4(memory(plan, buffer_index) + i, load_float4(from + i));
        }
    }

    template <bool TILED>
    DEVICE const float *row(const EdgePartition &plan, int buffer_index, const float *matrix,
                            const Item &item) const {
        return TILED && item.type >= 0 ? memory(plan, buffer_index) +
                                             (static_cast<int>(item.neighbor) - first) * plan.width
                                       : matrix + item.neighbor * plan.width;
    }
};

// Lower bound: the first edge in [low, high) whose neighbor is at least `min_neighbor`.
DEVICE int find_edge(const int32_t *neighbors, int low, int high, int min_neighbor) {
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (neighbors[middle] < min_neighbor) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// A warp has up to 32 rows. Each lane finds one row's segment; the warp then visits them in turn.
template <typename Visit>
DEVICE void for_each_tile_segment(const EdgePartition &plan, const Adjacency &adjacency, int rows,
                                  Visit visit) {
    NeighborTile tile(plan);
    int first_row = (blockIdx.x / plan.tiles * warp_count() + warp_index()) * plan.warp_rows;
    int count = min(plan.warp_rows, rows - first_row);
    int begin = 0, end = 0, loop = 0;
    if (lane_index() < count) {
        int row = first_row + lane_index();
        loop = adjacency.offsets[row + 1];
        begin = find_edge(adjacency.neighbors, adjacency.offsets[row], loop, tile.first);
        end = tile.index + 1 == plan.tiles
                  ? loop + 1
                  : find_edge(adjacency.neighbors, begin, loop, tile.first + plan.tile_rows);
    }
    for (int i = 0; i < count; i++) {
        RowSegment segment = {first_row + i, 0, 0, 0, (first_row + i) * plan.tiles + tile.index,
                              false};
        segment.begin = __shfl_sync(ALL_LANES, begin, i);
        segment.end = __shfl_sync(ALL_LANES, end, i);
        segment.loop = __shfl_sync(ALL_LANES, loop, i);
        visit(segment);
    }
}

template <bool TILED, typename Visit>
DEVICE void for_each_segment(const EdgePartition &plan, const Adjacency &adjacency, int rows,
                             const PartialRows &partials, Visit visit) {
    if constexpr (TILED) {
        for_each_tile_segment(plan, adjacency, rows, visit);
    } else {
        for_each_chunk_segment(plan, adjacency, rows, partials, visit);
    }
}
