// Attention in fp32 over packed sequences, with dropout: the reference path for flash_attention.cu.
// \n A block owns BLOCK_M tokens of one sequence and head, 16 per warp, and visits the sequence
// BLOCK_N tokens at a time. GEMM results pass through shared memory, where lanes i and i + 16 each
// read half of row i. Backward runs by query and then by key, so no two blocks share an output.
#include "kernels/cuda/tile.cuh"

#include "kernels/attention_window.h"
#include "kernels/dropout.h"

constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP;
constexpr int BLOCK_M = WARPS * WARP_ROWS;
constexpr int BLOCK_N = 32;
constexpr int HALF = BLOCK_N / 2;
// Blocks per SM, which caps a thread's registers.
template <int SIZE> constexpr int RESIDENT_BLOCKS = SIZE == 64 ? 2 : 3;

enum Projection { QUERY, KEY, VALUE };

// A thread's coordinates. Positions count from the sequence's start.
struct ThreadCoord {
    int first_token, length, head, heads, head_size;
    int warp_start; // the position of the warp's first row
    int row, half;  // of the warp's tiles

    DEVICE explicit ThreadCoord(const AttentionOp &op)
        : first_token(op.offsets[blockIdx.x]), length(op.offsets[blockIdx.x + 1] - first_token),
          head(blockIdx.y), heads(op.head_count), head_size(op.head_size),
          warp_start(block_start() + warp_index() * WARP_ROWS), row(lane_index() % WARP_ROWS),
          half(lane_index() / WARP_ROWS) {
    }
    DEVICE int block_start() const {
        return blockIdx.z * BLOCK_M;
    }
    DEVICE int position() const {
        return warp_start + row;
    }
    DEVICE int get_visit_start(const AttentionOp &op) const {
        return window_get_start(op.window, block_start(), BLOCK_N);
    }
    DEVICE int get_visit_end(const AttentionOp &op) const {
        return window_get_end(op.window, block_start() + BLOCK_M, length);
    }
    DEVICE bool is_paired_with(const AttentionOp &op, int visited) const {
        return visited < length && window_contains(op.window, position(), visited);
    }
    DEVICE size_t width() const {
        return heads * head_size;
    }
    DEVICE size_t get_lse_offset(int at) const {
        return static_cast<size_t>(first_token + at) * heads + head;
    }
    DEVICE size_t get_y_offset(int at) const {
        return get_lse_offset(at) * head_size;
    }
    DEVICE size_t get_qkv_offset(int at, Projection projection) const {
        return (3 * static_cast<size_t>(first_token + at) + projection) * width() +
               head * head_size;
    }
    DEVICE uint32_t dropout_column(int key) const {
        return head * 65536U + key;
    }
};

// Each warp's tile of owned tokens is a slice of the block's.
template <int SIZE> union OwnedTile {
    Tile<BLOCK_M, SIZE> block;
    Tile<WARP_ROWS, SIZE> warps[WARPS];
};

// Shared-memory staging for a warp's accumulator: scores, or a result as wide as a head.
template <int SIZE> union AccumulatorSmem {
    Tile<WARP_ROWS, BLOCK_N> scores;
    Tile<WARP_ROWS, SIZE> result;
};

template <int ROWS, int SIZE>
static DEVICE void load_projection(Tile<ROWS, SIZE> &tile, const AttentionOp &op,
                                   const ThreadCoord &coord, int start, Projection projection) {
    load_tile<THREADS>(tile, op.qkv + coord.get_qkv_offset(start, projection), 3 * coord.width(),
                       coord.length - start);
}

template <int ROWS, int SIZE>
static DEVICE void load_d_y(Tile<ROWS, SIZE> &tile, const AttentionOp &op, const ThreadCoord &coord,
                            int start) {
    load_tile<THREADS>(tile, op.d_y + coord.get_y_offset(start), coord.width(),
                       coord.length - start);
}

// This lane's half row of a product. The tile is free again when it returns.
template <int COLUMNS>
static DEVICE RowFragment<COLUMNS / 2> read_half_row(Tile<WARP_ROWS, COLUMNS> &accumulator_smem,
                                                     const WarpGemm<COLUMNS> &product,
                                                     const ThreadCoord &coord) {
    product.store(accumulator_smem);
    __syncwarp();
    RowFragment<COLUMNS / 2> fragment;
    fragment.load(&accumulator_smem.at[coord.row][coord.half * COLUMNS / 2]);
    __syncwarp();
    return fragment;
}

// This lane's half row of owned visited'.
template <int SIZE>
static DEVICE RowFragment<HALF>
compute_scores(AccumulatorSmem<SIZE> &accumulator_smem, const OwnedTile<SIZE> &owned,
               const Tile<BLOCK_N, SIZE> &visited, const ThreadCoord &coord) {
    WarpGemm<BLOCK_N> product;
    product.template add<true>(owned.warps[warp_index()], visited);
    return read_half_row(accumulator_smem.scores, product, coord);
}

// sum += weights visited, where this lane has half a row of the weights.
template <int SIZE>
static DEVICE void accumulate_weighted_rows(WarpGemm<SIZE> &sum, Tile<WARP_ROWS, BLOCK_N> &staging,
                                            const RowFragment<HALF> &weights,
                                            const Tile<BLOCK_N, SIZE> &visited,
                                            const ThreadCoord &coord) {
    weights.store(&staging.at[coord.row][coord.half * HALF]);
    __syncwarp();
    sum.add(staging, visited);
    __syncwarp();
}

static DEVICE float exchange_half_rows(float value) {
    return __shfl_xor_sync(ALL_LANES, value, WARP_ROWS);
}

// Online softmax, one tile of scores at a time.
struct OnlineSoftmax {
    float row_max = -1e30f; // finite, since a window can mask a whole tile
    float half_sum = 0.0f;

    // Turns scores into e^(score - row_max), and returns the factor that rescales earlier sums.
    DEVICE float update(RowFragment<HALF> &scores) {
        float previous_max = row_max;
#pragma unroll
        for (int i = 0; i < HALF; i++) {
            row_max = fmaxf(row_max, scores.at[i]);
        }
        row_max = fmaxf(row_max, exchange_half_rows(row_max));
        float factor = __expf(previous_max - row_max);
        half_sum *= factor;
#pragma unroll
        for (int i = 0; i < HALF; i++) {
            scores.at[i] = __expf(scores.at[i] - row_max);
            half_sum += scores.at[i];
        }
        return factor;
    }
};

template <int SIZE> struct ForwardMemory {
    OwnedTile<SIZE> queries;
    Tile<BLOCK_N, SIZE> keys, values;
    Tile<WARP_ROWS, BLOCK_N> staging[WARPS];
    AccumulatorSmem<SIZE> accumulator_smem[WARPS];
};

template <int SIZE>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<SIZE>)
    forward_kernel(AttentionOp op) {
    ThreadCoord coord(op);
    if (coord.block_start() >= coord.length) {
        return;
    }
    auto &memory = *get_shared_memory<ForwardMemory<SIZE>>();
    auto &accumulator_smem = memory.accumulator_smem[warp_index()];
    load_projection(memory.queries.block, op, coord, coord.block_start(), QUERY);
    DropoutRow dropout =
        dropout_make_row(op.dropout, coord.first_token + min(coord.position(), coord.length - 1));
    OnlineSoftmax softmax;
    RowFragment<SIZE / 2> y = {};
    for (int start = coord.get_visit_start(op); start < coord.get_visit_end(op); start += BLOCK_N) {
        load_projection(memory.keys, op, coord, start, KEY);
        load_projection(memory.values, op, coord, start, VALUE);
        __syncthreads();
        if (coord.warp_start < coord.length) {
            int first_key = start + coord.half * HALF;
            RowFragment<HALF> weights =
                compute_scores(accumulator_smem, memory.queries, memory.keys, coord);
            weights.scale(1.0f / sqrtf(SIZE));
#pragma unroll
            for (int i = 0; i < HALF; i++) {
                weights.at[i] = coord.is_paired_with(op, first_key + i) ? weights.at[i] : -INFINITY;
            }
            y.scale(softmax.update(weights));
            if (op.dropout.rate > 0.0f) {
#pragma unroll
                for (int i = 0; i < HALF; i++) {
                    weights.at[i] *=
                        dropout_get_factor(dropout, coord.dropout_column(first_key + i));
                }
            }
            WarpGemm<SIZE> sum;
            accumulate_weighted_rows(sum, memory.staging[warp_index()], weights, memory.values,
                                     coord);
            y.add(read_half_row(accumulator_smem.result, sum, coord));
        }
        __syncthreads();
    }
    float sum = softmax.half_sum + exchange_half_rows(softmax.half_sum);
    if (coord.position() < coord.length) {
        y.scale(1.0f / sum);
        size_t at = coord.get_y_offset(coord.position()) + coord.half * SIZE / 2;
        y.store(op.y + at);
        if (coord.half == 0) {
            op.softmax_lse[coord.get_lse_offset(coord.position())] = softmax.row_max + logf(sum);
        }
    }
}

// What backward needs to know of a query.
struct QueryStats {
    float lse;
    float delta; // d_y . y, the softmax's mean gradient
    DropoutRow dropout;

    // Turns a pair's q . k into its weight after dropout, and its d_y . v into q . k's gradient.
    DEVICE void differentiate(float &score, float &gradient, float scale, uint32_t column,
                              bool is_pair) const {
        float weight = is_pair ? __expf(score * scale - lse) : 0.0f;
        float dropout_scale = dropout_get_factor(dropout, column);
        score = weight * dropout_scale;
        gradient = weight * (dropout_scale * gradient - delta) * scale;
    }
};

static DEVICE QueryStats load_query(const AttentionOp &op, const ThreadCoord &coord, int at,
                                    float delta) {
    return {op.softmax_lse[coord.get_lse_offset(at)], delta,
            dropout_make_row(op.dropout, coord.first_token + at)};
}

// The first of each pair holds queries or keys, and the second d_y or values.
template <int SIZE> struct BackwardMemory {
    OwnedTile<SIZE> owned[2];
    Tile<BLOCK_N, SIZE> visited[2];
    Tile<WARP_ROWS, BLOCK_N> staging[WARPS];
    AccumulatorSmem<SIZE> accumulator_smem[WARPS];
    QueryStats queries[BLOCK_N];
};

template <int SIZE>
static DEVICE void store_gradient(const AttentionOp &op, const ThreadCoord &coord,
                                  Projection projection, AccumulatorSmem<SIZE> &accumulator_smem,
                                  const WarpGemm<SIZE> &gradient) {
    RowFragment<SIZE / 2> fragment = read_half_row(accumulator_smem.result, gradient, coord);
    if (coord.position() < coord.length) {
        fragment.store(op.d_qkv + coord.get_qkv_offset(coord.position(), projection) +
                       coord.half * SIZE / 2);
    }
}

// Also fills in deltas, [tokens, heads].
template <int SIZE>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<SIZE>)
    backward_by_query_kernel(AttentionOp op, float *deltas) {
    ThreadCoord coord(op);
    if (coord.block_start() >= coord.length) {
        return;
    }
    auto &memory = *get_shared_memory<BackwardMemory<SIZE>>();
    auto &accumulator_smem = memory.accumulator_smem[warp_index()];
    load_projection(memory.owned[0].block, op, coord, coord.block_start(), QUERY);
    load_d_y(memory.owned[1].block, op, coord, coord.block_start());

    int at = min(coord.position(), coord.length - 1);
    RowFragment<SIZE / 2> y, d_y;
    y.load(op.y + coord.get_y_offset(at) + coord.half * SIZE / 2);
    d_y.load(op.d_y + coord.get_y_offset(at) + coord.half * SIZE / 2);
    float half_delta = y.dot(d_y);
    QueryStats query = load_query(op, coord, at, half_delta + exchange_half_rows(half_delta));
    if (coord.position() < coord.length && coord.half == 0) {
        deltas[coord.get_lse_offset(at)] = query.delta;
    }

    WarpGemm<SIZE> d_queries;
    for (int start = coord.get_visit_start(op); start < coord.get_visit_end(op); start += BLOCK_N) {
        load_projection(memory.visited[0], op, coord, start, KEY);
        load_projection(memory.visited[1], op, coord, start, VALUE);
        __syncthreads();
        if (coord.warp_start < coord.length) {
            RowFragment<HALF> scores =
                compute_scores(accumulator_smem, memory.owned[0], memory.visited[0], coord);
            RowFragment<HALF> gradients =
                compute_scores(accumulator_smem, memory.owned[1], memory.visited[1], coord);
#pragma unroll
            for (int i = 0; i < HALF; i++) {
                int key = start + coord.half * HALF + i;
                query.differentiate(scores.at[i], gradients.at[i], 1.0f / sqrtf(SIZE),
                                    coord.dropout_column(key), coord.is_paired_with(op, key));
            }
            accumulate_weighted_rows(d_queries, memory.staging[warp_index()], gradients,
                                     memory.visited[0], coord);
        }
        __syncthreads();
    }
    store_gradient(op, coord, QUERY, accumulator_smem, d_queries);
}

template <int SIZE>
static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS<SIZE>)
    backward_by_key_kernel(AttentionOp op, const float *deltas) {
    ThreadCoord coord(op);
    if (coord.block_start() >= coord.length) {
        return;
    }
    auto &memory = *get_shared_memory<BackwardMemory<SIZE>>();
    auto &accumulator_smem = memory.accumulator_smem[warp_index()];
    auto &staging = memory.staging[warp_index()];
    load_projection(memory.owned[0].block, op, coord, coord.block_start(), KEY);
    load_projection(memory.owned[1].block, op, coord, coord.block_start(), VALUE);

    WarpGemm<SIZE> d_keys, d_values;
    for (int start = coord.get_visit_start(op); start < coord.get_visit_end(op); start += BLOCK_N) {
        load_projection(memory.visited[0], op, coord, start, QUERY);
        load_d_y(memory.visited[1], op, coord, start);
        if (threadIdx.x < BLOCK_N) {
            int at = min(start + lane_index(), coord.length - 1);
            memory.queries[threadIdx.x] =
                load_query(op, coord, at, deltas[coord.get_lse_offset(at)]);
        }
        __syncthreads();
        if (coord.warp_start < coord.length) {
            RowFragment<HALF> weights =
                compute_scores(accumulator_smem, memory.owned[0], memory.visited[0], coord);
            RowFragment<HALF> gradients =
                compute_scores(accumulator_smem, memory.owned[1], memory.visited[1], coord);
#pragma unroll
            for (int i = 0; i < HALF; i++) {
                int query = coord.half * HALF + i;
                memory.queries[query].differentiate(weights.at[i], gradients.at[i],
                                                    1.0f / sqrtf(SIZE),
                                                    coord.dropout_column(coord.position()),
                                                    coord.is_paired_with(op, start + query));
            }
            accumulate_weighted_rows(d_keys, staging, gradients, memory.visited[0], coord);
            accumulate_weighted_rows(d_values, staging, weights, memory.visited[1], coord);
        }
        __syncthreads();
    }
    store_gradient(op, coord, KEY, accumulator_smem, d_keys);
    store_gradient(op, coord, VALUE, accumulator_smem, d_values);
}

template <int SIZE>
static void launch_pass(const KernelContext *context, const AttentionOp *op, bool backward) {
    dim3 blocks(op->sequence_count, op->head_count, divide_up(op->max_sequence_length, BLOCK_M));
    if (!backward) {
        launch(context, {"attention_forward", blocks, THREADS, sizeof(ForwardMemory<SIZE>)},
               forward_kernel<SIZE>, *op);
        return;
    }
    Launch shape = {"attention_backward", blocks, THREADS, sizeof(BackwardMemory<SIZE>)};
    float *deltas = nullptr;
    if (allocate_workspace(context,
                           Array(&deltas, static_cast<size_t>(op->token_count) * op->head_count))) {
        launch(context, shape, backward_by_query_kernel<SIZE>, *op, deltas);
        launch(context, shape, backward_by_key_kernel<SIZE>, *op, deltas);
    }
}

static void dispatch_head_size(const KernelContext *context, const AttentionOp *op, bool backward) {
    switch (op->head_size) {
    case 16:
        return launch_pass<16>(context, op, backward);
    case 32:
        return launch_pass<32>(context, op, backward);
    case 64:
        return launch_pass<64>(context, op, backward);
    default:
        cuda_fail(get_cuda_state(context), "attention", "head_size must be 16, 32 or 64");
    }
}

void cuda_attention_forward(const KernelContext *context, const AttentionOp *op) {
    if (cuda_require_aligned(context, "attention", op->qkv, op->y)) {
        dispatch_head_size(context, op, false);
    }
}

void cuda_attention_backward(const KernelContext *context, const AttentionOp *op) {
    if (cuda_require_aligned(context, "attention", op->qkv, op->y, op->d_y, op->d_qkv)) {
        dispatch_head_size(context, op, true);
    }
}
