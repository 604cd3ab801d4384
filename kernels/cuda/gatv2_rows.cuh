// How GATv2's three passes partition a graph's CSR rows among warps, and a row's columns among
// lanes.
// \n A row's items are its edges and then its self loop. The items of all rows are split into equal
// chunks, one per warp, so skewed degrees stay balanced. A row that spans several chunks leaves a
// partial result in the workspace for each, and a second kernel merges them in order.
#pragma once

#include "kernels/cuda/row_fragment.cuh"

struct EdgePartition {
    Bf16 *bf16_rows; // see gatv2_mma.cuh
    int chunks, chunk_items;
    // These replace the chunks for a dense graph (gatv2_tiles.cuh), and are otherwise 0.
    int tiles, tile_rows, warp_rows;
    int width;      // heads x head_size
    int head_lanes; // a power of two
};

// Partial results of the rows that span chunks. A chunk has two slots: one for the row that it
// continues, and one for the row that it starts.
struct PartialRows {
    int32_t *rows; // [chunks]: the row that starts in the chunk and does not end there, or -1
    float *values; // [chunks, 2, width]
};

struct BackwardWorkspace {
    PartialRows targets, sources;
    float *deltas; // [nodes, heads]: d_y . y, each softmax's mean gradient
    // [blocks, types + 1, width]: per-block partial sums of d_table, then of d_attention.
    float *partial;
};

// The intersection of a row and a chunk.
struct RowSegment {
    int row;
    int begin, end; // edges
    int loop;       // one past the row's last edge, which stands for the self loop
    int slot;       // index into PartialRows.values
    bool starts_row;

    DEVICE bool is_whole() const {
        return starts_row && end > loop;
    }
    DEVICE float *get_destination(float *rows, const PartialRows &partials,
                                  const EdgePartition &plan) const {
        return is_whole() ? rows + static_cast<size_t>(row) * plan.width
                          : partials.values + static_cast<size_t>(slot) * plan.width;
    }
    DEVICE float *get_lse_destination(const Gatv2Op &op, float *partial_lse) const {
        return is_whole() ? op.softmax_lse + static_cast<size_t>(row) * op.head_count
                          : partial_lse + slot * op.head_count;
    }
};

// Returns the row that contains `item`, by a 32-ary search across the lanes.
DEVICE int find_row(const int32_t *offsets, int rows, int item) {
    int low = 0;
    for (int range = rows; range > 1;) {
        range = divide_up(range, WARP);
        int probe = low + lane_index() * range;
        unsigned reached = __ballot_sync(ALL_LANES, probe < rows && offsets[probe] + probe <= item);
        low += (__popc(reached) - 1) * range;
    }
    return low;
}

template <typename Visit>
DEVICE void for_each_chunk_segment(const EdgePartition &plan, const Adjacency &adjacency, int rows,
                                   const PartialRows &partials, Visit visit) {
    int chunk = grid_warp_index();
    if (chunk >= plan.chunks) {
        return;
    }
    int item = chunk * plan.chunk_items;
    int stop = item + min(plan.chunk_items, adjacency.offsets[rows] + rows - item);
    int split_row = -1;
    for (int row = find_row(adjacency.offsets, rows, item); item < stop; row++) {
        int loop = adjacency.offsets[row + 1];
        bool starts_row = item - row == adjacency.offsets[row];
        RowSegment segment = {
            row, item - row, min(loop + 1, stop - row), loop, 2 * chunk + starts_row, starts_row};
        visit(segment);
        split_row = segment.starts_row && !segment.is_whole() ? row : -1;
        item = segment.end + row;
    }
    if (blockIdx.y == 0 && lane_index() == 0) {
        partials.rows[chunk] = split_row;
    }
}

// The slots of the row that starts in chunk blockIdx.x: 2 first + 1, then 2 (first + 1) and so on.
// With tiles, those of row blockIdx.x.
struct SplitRow {
    int row, segment_count;
    bool is_tiled;

    DEVICE SplitRow(const EdgePartition &plan, const int32_t *offsets, const PartialRows &partials)
        : row(blockIdx.x), segment_count(plan.tiles), is_tiled(plan.tiles) {
        if (!is_tiled) {
            row = partials.rows[blockIdx.x];
            segment_count =
                row < 0 ? 0 : (offsets[row + 1] + row) / plan.chunk_items - blockIdx.x + 1;
        }
    }
    DEVICE size_t slot(int segment) const {
        return is_tiled ? row * segment_count + segment
                        : 2 * (blockIdx.x + segment) + (segment == 0);
    }
};

// Passes process several items at once to keep loads in flight. Items past a segment's end repeat
// its last one with a log count of minus infinity, so their softmax weight is 0.
struct Item {
    size_t neighbor;
    const float *feature; // a row of `table` or of `loop`
    float log_count;
    int type; // -1 for the loop

    DEVICE Item(const Gatv2Op &op, const EdgePartition &plan, const Adjacency &adjacency,
                const RowSegment &segment, int index) {
        int edge = min(index, segment.end - 1);
        bool is_loop = edge == segment.loop;
        neighbor = is_loop ? segment.row : adjacency.neighbors[edge];
        type = is_loop ? -1 : adjacency.types[edge];
        feature = is_loop ? op.loop + neighbor * plan.width : op.table + type * plan.width;
        log_count = is_loop ? 0.0f : adjacency.log_counts[edge];
        log_count = index < segment.end ? log_count : -INFINITY;
    }
    Item() = default;
};

// A lane's columns. A head spans head_lanes adjacent lanes with COUNT floats each; heads that do
// not fit in one warp go to further blockIdx.y. Vectors past a head's end, or past the last head,
// are inactive: they read the row's first float4 and write nothing.
template <int COUNT> struct LaneColumns {
    int starts[COUNT / 4];
    bool is_active[COUNT / 4];
    int head;
    bool is_head_leader;

    DEVICE LaneColumns(const Gatv2Op &op, const EdgePartition &plan) {
        int head_lane = lane_index() % plan.head_lanes;
        head = (blockIdx.y * WARP + lane_index()) / plan.head_lanes;
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++) {
            int within = 4 * (i * plan.head_lanes + head_lane);
            is_active[i] = head < op.head_count && within < op.head_size;
            starts[i] = is_active[i] ? head * op.head_size + within : 0;
        }
        is_head_leader = head < op.head_count && head_lane == 0;
        head = min(head, op.head_count - 1);
    }

    DEVICE RowFragment<COUNT> load(const float *row) const {
        RowFragment<COUNT> fragment;
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++) {
            fragment.set_float4(i, load_float4(row + starts[i]));
        }
        return fragment;
    }

    // Zeroes the inactive vectors; use it for one operand of each dot product.
    DEVICE RowFragment<COUNT> load_masked(const float *row) const {
        RowFragment<COUNT> fragment = load(row);
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            fragment.at[i] = is_active[i / 4] ? fragment.at[i] : 0.0f;
        }
        return fragment;
    }

    DEVICE void store(float *row, const RowFragment<COUNT> &fragment) const {
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++) {
            if (is_active[i]) {
                store_float4(row + starts[i], fragment.get_float4(i));
            }
        }
    }
};

// The gradient of z without the factor `attention`, which is applied once after summation.
template <int COUNT>
DEVICE RowFragment<COUNT> compute_z_gradient(const RowFragment<COUNT> &z, float d_score) {
    RowFragment<COUNT> result;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        result.at[i] = z.at[i] > 0.0f ? d_score : 0.2f * d_score;
    }
    return result;
}

// Shuffle reduction of each value over the lanes of a head.
template <int COUNT>
DEVICE void reduce_over_head(float (&values)[COUNT], const EdgePartition &plan) {
    for (int distance = plan.head_lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            values[i] += __shfl_xor_sync(ALL_LANES, values[i], distance);
        }
    }
}
