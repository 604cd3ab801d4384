// GATv2 message passing in three passes: forward by target with an online softmax, backward by
// target, and backward by source. No pass stores anything per edge.
#include "kernels/cuda/gatv2_mma.cuh"
#include "kernels/cuda/gatv2_tiles.cuh"

constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP;
constexpr int MIN_CHUNK_ITEMS = 16;
constexpr int TILE_ROWS = 64; // 64 KiB at 256 wide, so three blocks share an H100's multiprocessor

// With COUNT floats per lane: the occupancy that the registers allow (the chunks fill one such
// wave), and the number of edges in flight.
template <int COUNT> constexpr int RESIDENT_BLOCKS = COUNT < 16 ? 3 : 2;
template <int COUNT> constexpr int FORWARD_BATCH = COUNT < 16 ? 4 : 2;
template <int COUNT> constexpr int BACKWARD_BATCH = 16 / COUNT;

// Sets z = source + target + feature, and returns this lane's part of attention . LeakyReLU(z).
template <int COUNT>
static DEVICE float compute_partial_score(RowFragment<COUNT> &z, const RowFragment<COUNT> &source,
                                          const RowFragment<COUNT> &target,
                                          const RowFragment<COUNT> &feature,
                                          const RowFragment<COUNT> &attention) {
    float linear = 0.0f;
    float absolute = 0.0f;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        z.at[i] = source.at[i] + target.at[i] + feature.at[i];
        linear += attention.at[i] * z.at[i];
        absolute += attention.at[i] * fabsf(z.at[i]);
    }
    return 0.6f * linear + 0.4f * absolute;
}

// partial_lse is [slots, heads].
template <int COUNT, bool TILED>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<COUNT>)
    forward_kernel(Gatv2Op op, EdgePartition plan, PartialRows partials, float *partial_lse) {
    constexpr int BATCH = FORWARD_BATCH<COUNT>;
    LaneColumns<COUNT> columns(op, plan);
    RowFragment<COUNT> attention = columns.load_masked(op.attention);
    NeighborTile tile(plan);
    if (TILED) {
        tile.load(plan, 0, op.source, op.node_count);
        __syncthreads();
    }
    for_each_segment<TILED>(
        plan, op.by_target, op.node_count, partials, [&](const RowSegment &segment) {
            size_t row = segment.row;
            RowFragment<COUNT> target = columns.load(op.target + row * plan.width);
            RowFragment<COUNT> y = {};
            float row_max = -INFINITY;
            float sum = 0.0f;
            for (int first = segment.begin; first < segment.end; first += BATCH) {
                RowFragment<COUNT> sources[BATCH], z;
                float scores[BATCH], log_counts[BATCH];
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    Item item(op, plan, op.by_target, segment, first + i);
                    sources[i] = columns.load(tile.row<TILED>(plan, 0, op.source, item));
                    scores[i] = compute_partial_score(z, sources[i], target,
                                                      columns.load(item.feature), attention);
                    log_counts[i] = item.log_count;
                }
                reduce_over_head(scores, plan);
                float previous_max = row_max;
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    scores[i] += log_counts[i];
                    row_max = fmaxf(row_max, scores[i]);
                }
                float factor = __expf(previous_max - row_max);
                sum *= factor;
                y.scale(factor);
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    float weight = __expf(scores[i] - row_max);
                    sum += weight;
                    y.add(sources[i], weight);
                }
            }
            y.scale(segment.begin < segment.end ? 1.0f / sum : 0.0f);
            columns.store(segment.get_destination(op.y, partials, plan), y);

            if (columns.is_head_leader) {
                segment.get_lse_destination(op, partial_lse)[columns.head] = row_max + logf(sum);
            }
        });
}

// A block for each chunk, and a thread for each column.
static __global__ void merge_forward_kernel(Gatv2Op op, EdgePartition plan, PartialRows partials,
                                            const float *partial_lse) {
    SplitRow split(plan, op.by_target.offsets, partials);
    int column = threadIdx.x;
    int head = column / op.head_size;
    if (split.row < 0 || column >= plan.width) {
        return;
    }
    float row_max = -INFINITY;
#pragma unroll 4
    for (int segment = 0; segment < split.segment_count; segment++) {
        row_max = fmaxf(row_max, partial_lse[split.slot(segment) * op.head_count + head]);
    }
    float sum = 0.0f;
    float y = 0.0f;
#pragma unroll 4
    for (int segment = 0; segment < split.segment_count; segment++) {
        float weight = __expf(partial_lse[split.slot(segment) * op.head_count + head] - row_max);
        sum += weight;
        y += weight * partials.values[split.slot(segment) * plan.width + column];
    }
    op.y[static_cast<size_t>(split.row) * plan.width + column] = y / sum;
    if (column % op.head_size == 0) {
        op.softmax_lse[static_cast<size_t>(split.row) * op.head_count + head] = row_max + logf(sum);
    }
}

// A warp's private d_table and d_attention, in shared memory as [warps, types + 1, COUNT / 4, 32
// lanes] float4s. A lane touches only its own until the block reduces the tables.
template <int COUNT> struct WarpTable {
    static constexpr int VECTOR_STRIDE = 4 * WARP;
    int rows;

    DEVICE float *start(int warp, int row) const {
        return get_shared_memory<float>() + (warp * rows + row) * COUNT * WARP + 4 * lane_index();
    }
    DEVICE void set(int row, const RowFragment<COUNT> &fragment) const {
        fragment.store(start(warp_index(), row), VECTOR_STRIDE);
    }
    DEVICE RowFragment<COUNT> plus(int warp, int row, const RowFragment<COUNT> &addend) const {
        RowFragment<COUNT> fragment;
        fragment.load(start(warp, row), VECTOR_STRIDE);
        fragment.add(addend);
        return fragment;
    }
};

template <int COUNT>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<COUNT>)
    backward_by_target_kernel(Gatv2Op op, EdgePartition plan, BackwardWorkspace workspace) {
    constexpr int BATCH = BACKWARD_BATCH<COUNT>;
    LaneColumns<COUNT> columns(op, plan);
    RowFragment<COUNT> attention = columns.load_masked(op.attention);
    RowFragment<COUNT> d_attention = {};
    WarpTable<COUNT> table = {op.type_count + 1};
    for (int type = 0; type < op.type_count; type++) {
        table.set(type, {});
    }
    for_each_chunk_segment(
        plan, op.by_target, op.node_count, workspace.targets, [&](const RowSegment &segment) {
            size_t row = segment.row;
            RowFragment<COUNT> target = columns.load(op.target + row * plan.width);
            RowFragment<COUNT> d_y = columns.load_masked(op.d_y + row * plan.width);
            float lse = op.softmax_lse[row * op.head_count + columns.head];
            float delta[1] = {d_y.dot(columns.load(op.y + row * plan.width))};
            reduce_over_head(delta, plan);
            if (segment.starts_row && columns.is_head_leader) {
                workspace.deltas[row * op.head_count + columns.head] = delta[0];
            }
            RowFragment<COUNT> d_target = {};
            for (int first = segment.begin; first < segment.end; first += BATCH) {
                Item items[BATCH];
                RowFragment<COUNT> z[BATCH];
                float sums[2 * BATCH]; // each item's score, and its weight's gradient
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    items[i] = Item(op, plan, op.by_target, segment, first + i);
                    RowFragment<COUNT> source =
                        columns.load(op.source + items[i].neighbor * plan.width);
                    sums[2 * i] = compute_partial_score(z[i], source, target,
                                                        columns.load(items[i].feature), attention);
                    sums[2 * i + 1] = d_y.dot(source);
                }
                reduce_over_head(sums, plan);
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    float weight = __expf(sums[2 * i] + items[i].log_count - lse);
                    RowFragment<COUNT> d_z =
                        compute_z_gradient(z[i], weight * (sums[2 * i + 1] - delta[0]));
                    d_target.add(d_z);
                    d_attention.add(d_z.multiply(z[i]));
                    if (items[i].type >= 0) {
                        table.set(items[i].type, table.plus(warp_index(), items[i].type, d_z));
                    } else if (first + i == segment.loop) {
                        columns.store(op.d_loop + row * plan.width, d_z.multiply(attention));
                    }
                }
            }
            columns.store(segment.get_destination(op.d_target, workspace.targets, plan),
                          d_target.multiply(attention));
        });
    table.set(op.type_count, d_attention);
    __syncthreads();
    for (int row = warp_index(); row < table.rows; row += warp_count()) {
        RowFragment<COUNT> total = {};
        for (int warp = 0; warp < warp_count(); warp++) {
            total = table.plus(warp, row, total);
        }
        columns.store(workspace.partial + (blockIdx.x * table.rows + row) * plan.width,
                      row < op.type_count ? total.multiply(attention) : total);
    }
}

template <int COUNT, bool TILED>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<COUNT>)
    backward_by_source_kernel(Gatv2Op op, EdgePartition plan, BackwardWorkspace workspace) {
    constexpr int BATCH = BACKWARD_BATCH<COUNT>;
    LaneColumns<COUNT> columns(op, plan);
    RowFragment<COUNT> attention = columns.load_masked(op.attention);
    NeighborTile tile(plan);
    if (TILED) {
        tile.load(plan, 0, op.target, op.node_count);
        tile.load(plan, 1, op.d_y, op.node_count);
        __syncthreads();
    }
    for_each_segment<TILED>(
        plan, op.by_source, op.node_count, workspace.sources, [&](const RowSegment &segment) {
            RowFragment<COUNT> source =
                columns.load_masked(op.source + static_cast<size_t>(segment.row) * plan.width);
            RowFragment<COUNT> d_source = {};
            for (int first = segment.begin; first < segment.end; first += BATCH) {
                RowFragment<COUNT> z[BATCH], d_y[BATCH];
                float sums[2 * BATCH], shifts[BATCH], deltas[BATCH];
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    Item item(op, plan, op.by_source, segment, first + i);
                    RowFragment<COUNT> target =
                        columns.load(tile.row<TILED>(plan, 0, op.target, item));
                    d_y[i] = columns.load(tile.row<TILED>(plan, 1, op.d_y, item));
                    shifts[i] = item.log_count -
                                op.softmax_lse[item.neighbor * op.head_count + columns.head];
                    deltas[i] = workspace.deltas[item.neighbor * op.head_count + columns.head];
                    sums[2 * i] = compute_partial_score(z[i], source, target,
                                                        columns.load(item.feature), attention);
                    sums[2 * i + 1] = d_y[i].dot(source);
                }
                reduce_over_head(sums, plan);
#pragma unroll
                for (int i = 0; i < BATCH; i++) {
                    float weight = __expf(sums[2 * i] + shifts[i]);
                    d_source.add(d_y[i], weight);
                    d_source.add(compute_z_gradient(z[i], weight * (sums[2 * i + 1] - deltas[i]))
                                     .multiply(attention));
                }
            }
            columns.store(segment.get_destination(op.d_source, workspace.sources, plan), d_source);
        });
}

// Like merge_forward_kernel.
static __global__ void merge_backward_kernel(float *gradient, const int32_t *offsets,
                                             EdgePartition plan, PartialRows partials) {
    SplitRow split(plan, offsets, partials);
    int column = threadIdx.x;
    if (split.row < 0 || column >= plan.width) {
        return;
    }
    float sum = 0.0f;
#pragma unroll 4
    for (int segment = 0; segment < split.segment_count; segment++) {
        sum += partials.values[split.slot(segment) * plan.width + column];
    }
    gradient[static_cast<size_t>(split.row) * plan.width + column] = sum;
}

static int count_head_lanes(const Gatv2Op *op, int lane_floats) {
    int lanes = 1;
    while (lanes * lane_floats < op->head_size) {
        lanes *= 2;
    }
    return lanes;
}

static bool uses_tensor_cores(const KernelContext *context, const Gatv2Op *op) {
    return get_cuda_state(context)->bf16 && op->head_size == gatv2_mma::HEAD_SIZE &&
           op->type_count <= gatv2_mma::MAX_TYPES && op->node_count > 0 &&
           op->edge_count / op->node_count >= gatv2_mma::MIN_DEGREE;
}

// One pass, with its chunks or tiles laid out for a launch.
template <int COUNT> struct Pass {
    EdgePartition plan = {};
    Launch shape;
    int merge_blocks;
    size_t slots;
    size_t bf16_count = 0; // the size of plan.bf16_rows; 0 unless the pass runs on tensor cores

    // `gathered` is the number of per-neighbor matrices that the pass can keep in tiles.
    Pass(const KernelContext *context, const Gatv2Op *op, const char *name, size_t warp_bytes,
         int gathered) {
        plan.width = op->head_count * op->head_size;
        plan.head_lanes = count_head_lanes(op, COUNT);
        int wave = RESIDENT_BLOCKS<COUNT> * get_cuda_state(context)->sm_count;
        // The upper limit bounds the workspace for partial rows.
        bool is_dense = op->node_count >= WARP && op->node_count <= 4096 &&
                        op->edge_count >= op->node_count * op->node_count / 4;
        if (uses_tensor_cores(context, op)) {
            static_assert(WARPS == gatv2_mma::WARPS);
            plan_chunks(op, name, std::min(wave, MAX_SINGLE_PASS_ROWS),
                        gatv2_mma::WARP_SHARED_BYTES);
            shape.blocks.y = op->head_count;
            bf16_count = static_cast<size_t>(gatv2_mma::count_rows(*op)) * plan.width;
            return;
        }
        if (gathered && is_dense && plan.width <= 256) {
            plan_tiles(op, name, wave, gathered);
        } else {
            plan_chunks(op, name, std::min(wave, MAX_SINGLE_PASS_ROWS), warp_bytes);
        }
        shape.blocks.y = divide_up(op->head_count * plan.head_lanes, WARP);
    }

    void plan_chunks(const Gatv2Op *op, const char *name, int blocks, size_t warp_bytes) {
        int items = op->edge_count + op->node_count;
        int warps = make_warp_launch(name, 0, WARPS, warp_bytes).threads / WARP;
        plan.chunk_items = std::max(MIN_CHUNK_ITEMS, divide_up(items, blocks * warps));
        merge_blocks = plan.chunks = divide_up(items, plan.chunk_items);
        slots = 2 * plan.chunks;
        shape = make_warp_launch(name, plan.chunks, WARPS, warp_bytes);
    }

    // Uses the fewest whole waves of blocks that leave a warp at most 32 rows.
    void plan_tiles(const Gatv2Op *op, const char *name, int wave, int gathered) {
        plan.tile_rows = TILE_ROWS / gathered;
        plan.tiles = divide_up(op->node_count, plan.tile_rows);
        int waves = divide_up(divide_up(op->node_count, THREADS) * plan.tiles, wave);
        plan.warp_rows = divide_up(op->node_count, waves * wave / plan.tiles * WARPS);
        merge_blocks = op->node_count;
        slots = op->node_count * plan.tiles;
        shape = {name, dim3(divide_up(op->node_count, plan.warp_rows * WARPS) * plan.tiles),
                 THREADS, TILE_ROWS * plan.width * sizeof(float)};
    }

    void convert_rows(const KernelContext *context, const Gatv2Op *op, bool has_d_y) const {
        launch(context, make_thread_launch(shape.name, bf16_count / 8, 1),
               gatv2_mma::convert_kernel, *op, plan, has_d_y);
    }

    Launch get_merge_launch() const {
        return {shape.name, dim3(merge_blocks), divide_up(plan.width, WARP) * WARP};
    }
};

// Rows of 16 floats per lane are too wide for tiles.
template <int COUNT> constexpr bool HAS_TILES = COUNT < 16;

template <int COUNT> static void launch_forward(const KernelContext *context, const Gatv2Op *op) {
    Pass<COUNT> pass(context, op, "gatv2_forward", 0, 1);
    PartialRows partials = {};
    float *partial_lse = nullptr;
    if (allocate_workspace(context, Array(&partials.rows, pass.plan.chunks),
                           Array(&partials.values, pass.slots * pass.plan.width),
                           Array(&partial_lse, pass.slots * op->head_count),
                           Array(&pass.plan.bf16_rows, pass.bf16_count))) {
        pass.convert_rows(context, op, false);
        launch(context, pass.shape,
               pass.bf16_count   ? &gatv2_mma::forward_kernel
               : pass.plan.tiles ? &forward_kernel<COUNT, HAS_TILES<COUNT>>
                                 : &forward_kernel<COUNT, false>,
               *op, pass.plan, partials, partial_lse);
        launch(context, pass.get_merge_launch(), merge_forward_kernel, *op, pass.plan, partials,
               partial_lse);
    }
}

// The pass by target has no tiles, as the table's gradient fills its shared memory.
template <int COUNT> static void launch_backward(const KernelContext *context, const Gatv2Op *op) {
    Pass<COUNT> targets(context, op, "gatv2_backward",
                        sizeof(float) * (op->type_count + 1) * COUNT * WARP, 0);
    Pass<COUNT> sources(context, op, "gatv2_backward", 0, 2);
    int width = targets.plan.width;
    int blocks = targets.shape.blocks.x;
    int table_floats = op->type_count * width;
    int stride = table_floats + width;
    BackwardWorkspace workspace = {};
    if (!allocate_workspace(
            context, Array(&workspace.targets.rows, targets.plan.chunks),
            Array(&workspace.sources.rows, sources.plan.chunks),
            Array(&workspace.targets.values, targets.slots * width),
            Array(&workspace.sources.values, sources.slots * width),
            Array(&workspace.deltas, static_cast<size_t>(op->node_count) * op->head_count),
            Array(&workspace.partial, static_cast<size_t>(blocks) * stride),
            Array(&targets.plan.bf16_rows, targets.bf16_count))) {
        return;
    }
    sources.plan.bf16_rows = targets.plan.bf16_rows;
    targets.convert_rows(context, op, true);
    launch(context, targets.shape,
           targets.bf16_count ? &gatv2_mma::backward_by_target_kernel
                              : &backward_by_target_kernel<COUNT>,
           *op, targets.plan, workspace);
    launch(context, targets.get_merge_launch(), merge_backward_kernel, op->d_target,
           op->by_target.offsets, targets.plan, workspace.targets);
    launch(context, sources.shape,
           sources.bf16_count   ? &gatv2_mma::backward_by_source_kernel
           : sources.plan.tiles ? &backward_by_source_kernel<COUNT, HAS_TILES<COUNT>>
                                : &backward_by_source_kernel<COUNT, false>,
           *op, sources.plan, workspace);
    launch(context, sources.get_merge_launch(), merge_backward_kernel, op->d_source,
           op->by_source.offsets, sources.plan, workspace.sources);
    cuda_sum_rows(context, {{op->d_table}, workspace.partial, blocks, table_floats, stride, false});
    cuda_sum_rows(
        context,
        {{op->d_attention}, workspace.partial + table_floats, blocks, width, stride, true});
}

// A lane takes 4 floats if the whole row then fits in a warp, and 16 only if a head needs it.
template <typename Run>
static Run select_by_width(const Gatv2Op *op, Run four, Run eight, Run sixteen) {
    if (op->head_count * count_head_lanes(op, 4) <= WARP) {
        return four;
    }
    return count_head_lanes(op, 8) <= WARP ? eight : sixteen;
}

static bool inputs_are_aligned(const KernelContext *context, const Gatv2Op *op) {
    return cuda_require_aligned(context, "gatv2", op->source, op->target, op->loop, op->table,
                                op->attention, op->y);
}

void cuda_gatv2_forward(const KernelContext *context, const Gatv2Op *op) {
    if (inputs_are_aligned(context, op)) {
        select_by_width(op, &launch_forward<4>, &launch_forward<8>, &launch_forward<16>)(context,
                                                                                         op);
    }
}

void cuda_gatv2_backward(const KernelContext *context, const Gatv2Op *op) {
    if (op->node_count == 0) {
        cuda_sum_rows(
            context,
            {{op->d_table}, nullptr, 0, op->type_count * op->head_count * op->head_size, 0, false});
    } else if (inputs_are_aligned(context, op) &&
               cuda_require_aligned(context, "gatv2", op->d_y, op->d_source, op->d_target,
                                    op->d_loop)) {
        select_by_width(op, &launch_backward<4>, &launch_backward<8>, &launch_backward<16>)(context,
                                                                                            op);
    }
}
