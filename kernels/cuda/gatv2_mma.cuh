// GATv2's three passes on tensor cores, for graphs of high degree: bf16 rows with fp32
// accumulation.
//
// A warp takes one head (blockIdx.y) of 16 edges at a time, as the rows of an mma operand. The four
// lanes of group g = lane / 4 hold edges g and g + 8, each lane 16 channels of both. Dot products
// then need no shuffles, and an SM gathers from one head's rows only, which mostly stay in its L1.
#pragma once

#include "kernels/cuda/gatv2_rows.cuh"
#include "kernels/cuda/ptx.cuh"

#include <cfloat>

namespace gatv2_mma {

constexpr int HEAD_SIZE = 64;
constexpr int MAX_TYPES = 16;  // the rows of one mma operand
constexpr int MIN_DEGREE = 32; // below this mean, most of those rows would be padding
constexpr int WARPS = 4;
constexpr int CHANNELS = HEAD_SIZE / 4; // per lane
constexpr size_t WARP_SHARED_BYTES = MAX_TYPES * HEAD_SIZE * sizeof(float);

// EdgePartition.bf16_rows is [heads, rows, HEAD_SIZE]. Its rows are these matrices, then the table.
enum Matrix { SOURCE, TARGET, D_Y, LOOP, TABLE };

__host__ DEVICE int count_rows(const Gatv2Op &op) {
    return TABLE * op.node_count + op.type_count;
}

// One thread per 8 values. The forward pass has no d_y.
static __global__ void convert_kernel(Gatv2Op op, EdgePartition plan, bool has_d_y) {
    size_t first = 8 * grid_thread_index();
    int row = first / plan.width;
    int column = first % plan.width;
    int matrix = min(row / op.node_count, static_cast<int>(TABLE));
    if (row < count_rows(op) && (matrix != D_Y || has_d_y)) {
        const float *source = matrix == SOURCE   ? op.source
                              : matrix == TARGET ? op.target
                              : matrix == D_Y    ? op.d_y
                              : matrix == LOOP   ? op.loop
                                                 : op.table;
        RowFragment<8> values;
        values.load(source + first - static_cast<size_t>(matrix) * op.node_count * plan.width);
        size_t head_row = static_cast<size_t>(column / HEAD_SIZE) * count_rows(op) + row;
        values.store(plan.bf16_rows + head_row * HEAD_SIZE + column % HEAD_SIZE);
    }
}

// A lane's channels are 8 from this one on, and 8 more in the second half of the head.
DEVICE int get_first_channel() {
    return lane_index() % 4 * 8;
}

using Channels = RowFragment<CHANNELS>;

DEVICE Channels load_channels(const float *head) {
    Channels values;
#pragma unroll
    for (int i = 0; i < CHANNELS / 4; i++) {
        values.set_float4(i, load_float4(head + get_first_channel() + i / 2 * 32 + i % 2 * 4));
    }
    return values;
}

DEVICE void store_channels(float *head, const Channels &values) {
#pragma unroll
    for (int i = 0; i < CHANNELS / 4; i++) {
        store_float4(head + get_first_channel() + i / 2 * 32 + i % 2 * 4, values.get_float4(i));
    }
}

// A lane's channels of one row, in bf16.
struct PackedChannels {
    Bf16x8 halves[2];

    DEVICE uint32_t &operator[](int pair) {
        return halves[pair / 4].pairs[pair % 4];
    }
    DEVICE uint32_t operator[](int pair) const {
        return halves[pair / 4].pairs[pair % 4];
    }
    DEVICE Channels unpack() const {
        Channels values;
#pragma unroll
        for (int i = 0; i < CHANNELS; i++) {
            values.at[i] = halves[i / 8].get(i % 8);
        }
        return values;
    }
};

DEVICE PackedChannels load_attention(const Gatv2Op &op) {
    Channels values = load_channels(op.attention + blockIdx.y * HEAD_SIZE);
    PackedChannels packed;
#pragma unroll
    for (int i = 0; i < CHANNELS / 2; i++) {
        packed[i] = pack_bf16(values.at[2 * i], values.at[2 * i + 1]);
    }
    return packed;
}

struct HeadRows {
    const Bf16 *start;
    int node_count;

    DEVICE HeadRows(const Gatv2Op &op, const EdgePartition &plan)
        : start(plan.bf16_rows + static_cast<size_t>(blockIdx.y) * count_rows(op) * HEAD_SIZE +
                get_first_channel()),
          node_count(op.node_count) {
    }
    DEVICE PackedChannels load(Matrix matrix, int row) const {
        const Bf16 *source = start + static_cast<size_t>(matrix * node_count + row) * HEAD_SIZE;
        return {{*reinterpret_cast<const Bf16x8 *>(source),
                 *reinterpret_cast<const Bf16x8 *>(source + HEAD_SIZE / 2)}};
    }
    DEVICE PackedChannels load_feature(const Item &edge) const {
        return load(LOOP, edge.type < 0 ? edge.neighbor : node_count + edge.type);
    }
};

// Every pass adds in this order, so that all round z alike.
DEVICE PackedChannels compute_z(const PackedChannels &source, const PackedChannels &target,
                                const PackedChannels &feature) {
    PackedChannels z;
#pragma unroll
    for (int i = 0; i < CHANNELS / 2; i++) {
        z[i] =
            as_bits(__hadd2(__hadd2(as_pair(target[i]), as_pair(feature[i])), as_pair(source[i])));
    }
    return z;
}

// results[e] = rows[e] . vector, or LeakyReLU(rows[e]) . vector, in every lane of the group. All
// columns of mma's b are `vector`.
template <bool LEAKY_RELU>
DEVICE void compute_dots(float (&results)[2], const PackedChannels (&rows)[2],
                         const PackedChannels &vector) {
    float sums[4] = {};
#pragma unroll
    for (int k = 0; k < CHANNELS / 4; k++) {
        uint32_t a[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            __nv_bfloat162 x = as_pair(rows[i % 2][2 * k + i / 2]);
            a[i] = as_bits(LEAKY_RELU ? __hmax2(x, __hmul2(x, as_pair(pack_bf16(0.2f, 0.2f)))) : x);
        }
        ptx_mma(sums, a, vector[2 * k], vector[2 * k + 1]);
    }
    results[0] = sums[0];
    results[1] = sums[2];
}

// Reduces over the eight groups.
template <typename Combine = SumOp> DEVICE float reduce_groups(float value) {
#pragma unroll
    for (int distance = 4; distance < WARP; distance *= 2) {
        value = Combine()(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    return value;
}

DEVICE void store_group_sum(float *row, Channels values) {
#pragma unroll
    for (int i = 0; i < CHANNELS; i++) {
        values.at[i] = reduce_groups(values.at[i]);
    }
    if (lane_index() < 4) {
        store_channels(row + blockIdx.y * HEAD_SIZE, values);
    }
}

// Calls visit(edges, index) with the group's two edges, of which the first has that index. The next
// two are loaded first, to hide their latency.
template <typename Visit>
DEVICE void for_each_edge_pair(const Gatv2Op &op, const EdgePartition &plan,
                               const Adjacency &adjacency, const RowSegment &segment, Visit visit) {
    auto load = [&](int index) { return Item(op, plan, adjacency, segment, index); };
    int group = lane_index() / 4;
    Item next[2] = {load(segment.begin + group), load(segment.begin + group + 8)};
    for (int first = segment.begin; first < segment.end; first += 16) {
        Item edges[2] = {next[0], next[1]};
        next[0] = load(first + group + 16);
        next[1] = load(first + group + 24);
        visit(edges, first + group);
    }
}

// Each group keeps its own online softmax; they are merged at the end of a segment.
static __global__ void __launch_bounds__(WARPS *WARP, 3)
    forward_kernel(Gatv2Op op, EdgePartition plan, PartialRows partials, float *partial_lse) {
    HeadRows rows(op, plan);
    PackedChannels attention = load_attention(op);
    auto visit_segment = [&](const RowSegment &segment) {
        PackedChannels target = rows.load(TARGET, segment.row);
        Channels y = {};
        float group_max = -FLT_MAX; // finite, as a group may get no edge
        float sum = 0.0f;
        for_each_edge_pair(op, plan, op.by_target, segment, [&](const Item(&edges)[2], int) {
            PackedChannels sources[2], z[2];
#pragma unroll
            for (int e = 0; e < 2; e++) {
                sources[e] = rows.load(SOURCE, edges[e].neighbor);
                z[e] = compute_z(sources[e], target, rows.load_feature(edges[e]));
            }
            float scores[2];
            compute_dots<true>(scores, z, attention);
            scores[0] += edges[0].log_count;
            scores[1] += edges[1].log_count;
            float new_max = fmaxf(group_max, fmaxf(scores[0], scores[1]));
            float rescale = ptx_exp2((group_max - new_max) * LOG2_E);
            group_max = new_max;
            sum *= rescale;
            y.scale(rescale);
#pragma unroll
            for (int e = 0; e < 2; e++) {
                float weight = ptx_exp2((scores[e] - new_max) * LOG2_E);
                sum += weight;
                y.add(sources[e].unpack(), weight);
            }
        });
        float row_max = reduce_groups<MaxOp>(group_max);
        float rescale = __expf(group_max - row_max);
        sum = reduce_groups(sum * rescale);
        y.scale(rescale / sum);
        store_group_sum(segment.get_destination(op.y, partials, plan), y);
        if (lane_index() == 0) {
            segment.get_lse_destination(op, partial_lse)[blockIdx.y] = row_max + logf(sum);
        }
    };
    for_each_chunk_segment(plan, op.by_target, op.node_count, partials, visit_segment);
}

// The derivative of LeakyReLU at both values of `z`, in bf16, from their sign bits.
DEVICE uint32_t compute_slopes(uint32_t z) {
    constexpr uint32_t ONE = 0x3f80, FIFTH = 0x3e4d;
    return ONE * 0x10001 - (z >> 15 & 0x10001) * (ONE - FIFTH);
}

// sums [types, channels] += (d_score of each edge, in the row of its type) (slopes of z). This GEMM
// sums over edges, so both operands are transposed first. A self loop has no type.
DEVICE void accumulate_by_type(float (&sums)[CHANNELS / 2][4], const Item (&edges)[2],
                               const float (&d_scores)[2], const PackedChannels (&z)[2]) {
    uint32_t one_hot[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        int offset = edges[i / 2].type - (i % 2 * 8 + lane_index() % 4 * 2);
        one_hot[i] = ptx_transpose(
            pack_bf16(offset == 0 ? d_scores[i / 2] : 0.0f, offset == 1 ? d_scores[i / 2] : 0.0f));
    }
#pragma unroll
    for (int i = 0; i < CHANNELS / 2; i++) {
        ptx_mma(sums[i], one_hot, ptx_transpose(compute_slopes(z[0][i])),
                ptx_transpose(compute_slopes(z[1][i])));
    }
}

DEVICE Channels compute_z_gradient(const PackedChannels &z, float d_score) {
    return ::compute_z_gradient(z.unpack(), d_score);
}

// Writes d_target, d_loop, the deltas, and the block's rows of d_table.
static __global__ void __launch_bounds__(WARPS *WARP, 3)
    backward_by_target_kernel(Gatv2Op op, EdgePartition plan, BackwardWorkspace workspace) {
    HeadRows rows(op, plan);
    PackedChannels attention = load_attention(op);
    size_t head_start = blockIdx.y * HEAD_SIZE;
    // The warp's d_table: this lane has its channels of types `group` and `group` + 8.
    float *d_table =
        get_shared_memory<float>() + (warp_index() * MAX_TYPES + lane_index() / 4) * HEAD_SIZE;
    store_channels(d_table, {});
    store_channels(d_table + 8 * HEAD_SIZE, {});
    auto visit_segment = [&](const RowSegment &segment) {
        size_t row = segment.row;
        PackedChannels target = rows.load(TARGET, row);
        PackedChannels d_y = rows.load(D_Y, row);
        float lse = op.softmax_lse[row * op.head_count + blockIdx.y];
        float delta = d_y.unpack().dot(load_channels(op.y + row * plan.width + head_start));
        delta += __shfl_xor_sync(ALL_LANES, delta, 1);
        delta += __shfl_xor_sync(ALL_LANES, delta, 2);
        if (segment.starts_row && lane_index() == 0) {
            workspace.deltas[row * op.head_count + blockIdx.y] = delta;
        }
        float type_sums[CHANNELS / 2][4] = {};
        float *d_loop = op.d_loop + row * plan.width + head_start;
        bool has_loop = false;
        for_each_edge_pair(op, plan, op.by_target, segment, [&](const Item(&edges)[2], int index) {
            PackedChannels sources[2], z[2];
#pragma unroll
            for (int e = 0; e < 2; e++) {
                sources[e] = rows.load(SOURCE, edges[e].neighbor);
                z[e] = compute_z(sources[e], target, rows.load_feature(edges[e]));
            }
            float scores[2], d_scores[2];
            compute_dots<true>(scores, z, attention);
            compute_dots<false>(d_scores, sources, d_y);
#pragma unroll
            for (int e = 0; e < 2; e++) {
                float weight = ptx_exp2((scores[e] + edges[e].log_count - lse) * LOG2_E);
                d_scores[e] = weight * (d_scores[e] - delta);
                if (index + 8 * e == segment.loop && segment.loop < segment.end) {
                    store_channels(
                        d_loop, compute_z_gradient(z[e], d_scores[e]).multiply(attention.unpack()));
                    has_loop = true;
                }
            }
            accumulate_by_type(type_sums, edges, d_scores, z);
        });
        Channels d_target = has_loop ? load_channels(d_loop) : Channels{};
#pragma unroll
        for (int half = 0; half < 2; half++) {
            Channels d_feature = attention.unpack();
#pragma unroll
            for (int i = 0; i < CHANNELS; i++) {
                d_feature.at[i] *= type_sums[i / 2][2 * half + i % 2];
            }
            d_target.add(d_feature);
            d_feature.add(load_channels(d_table + 8 * half * HEAD_SIZE));
            store_channels(d_table + 8 * half * HEAD_SIZE, d_feature);
        }
        store_group_sum(segment.get_destination(op.d_target, workspace.targets, plan), d_target);
    };
    for_each_chunk_segment(plan, op.by_target, op.node_count, workspace.targets, visit_segment);
    for (int type = 0; type < op.type_count; type++) {
        size_t partial_row = blockIdx.x * (op.type_count + 1) + type;
        sum_warp_rows(workspace.partial + partial_row * plan.width + head_start, HEAD_SIZE,
                      MAX_TYPES * HEAD_SIZE, type * HEAD_SIZE);
    }
}

// Writes d_source and the block's row of d_attention. Its grid is that of the pass by target.
static __global__ void __launch_bounds__(WARPS *WARP, 3)
    backward_by_source_kernel(Gatv2Op op, EdgePartition plan, BackwardWorkspace workspace) {
    HeadRows rows(op, plan);
    PackedChannels attention = load_attention(op);
    Channels d_attention = {};
    auto visit_segment = [&](const RowSegment &segment) {
        PackedChannels source = rows.load(SOURCE, segment.row);
        Channels d_message = {}, d_z_sum = {};
        for_each_edge_pair(op, plan, op.by_source, segment, [&](const Item(&edges)[2], int) {
            PackedChannels d_y[2], z[2];
            float shifts[2], deltas[2];
#pragma unroll
            for (int e = 0; e < 2; e++) {
                size_t target_head = edges[e].neighbor * op.head_count + blockIdx.y;
                shifts[e] = edges[e].log_count - op.softmax_lse[target_head];
                deltas[e] = workspace.deltas[target_head];
                d_y[e] = rows.load(D_Y, edges[e].neighbor);
                z[e] = compute_z(source, rows.load(TARGET, edges[e].neighbor),
                                 rows.load_feature(edges[e]));
            }
            float scores[2], d_weights[2];
            compute_dots<true>(scores, z, attention);
            compute_dots<false>(d_weights, d_y, source);
#pragma unroll
            for (int e = 0; e < 2; e++) {
                float weight = ptx_exp2((scores[e] + shifts[e]) * LOG2_E);
                Channels d_z = compute_z_gradient(z[e], weight * (d_weights[e] - deltas[e]));
                d_message.add(d_y[e].unpack(), weight);
                d_z_sum.add(d_z);
                d_attention.add(d_z.multiply(z[e].unpack()));
            }
        });
        d_message.add(d_z_sum.multiply(attention.unpack()));
        store_group_sum(segment.get_destination(op.d_source, workspace.sources, plan), d_message);
    };
    for_each_chunk_segment(plan, op.by_source, op.node_count, workspace.sources, visit_segment);
    size_t head_start = blockIdx.y * HEAD_SIZE;
    store_group_sum(get_shared_memory<float>() + warp_index() * plan.width, d_attention);
    size_t partial_row = blockIdx.x * (op.type_count + 1) + op.type_count;
    sum_warp_rows(workspace.partial + partial_row * plan.width + head_start, HEAD_SIZE, plan.width,
                  head_start);
}

} // namespace gatv2_mma
