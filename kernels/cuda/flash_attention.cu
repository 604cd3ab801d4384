// FlashAttention-2 in bf16 over packed sequences, with dropout. Scores stay in registers.
//
// A block owns BLOCK_M tokens of one sequence and head, 16 per warp, and streams the sequence
// through double-buffered shared memory. In the backward pass one block owns them as queries, for
// d_q, and another as keys, for d_k and d_v, so that no output needs atomics.
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/row_fragment.cuh"

#include "kernels/attention_window.h"
#include "kernels/dropout.h"

namespace {

constexpr int WARPS = 4;
constexpr int THREADS = WARPS * WARP;
constexpr int BLOCK_M = 16 * WARPS;
constexpr int BLOCK_N = BLOCK_M; // streamed tokens per shared-memory buffer
constexpr int STEP_N = 32;       // streamed tokens per GEMM

template <int HEAD_SIZE> struct Traits {
    static constexpr float SCALE = HEAD_SIZE == 16   ? 0.25f
                                   : HEAD_SIZE == 32 ? 0.176776695f
                                                     : 0.125f;
    static constexpr int MIN_BLOCKS = HEAD_SIZE == 64 ? 2 : 4; // per SM; it caps the registers

    // 16 bytes of padding per row keep ldmatrix free of bank conflicts.
    using Tile = Bf16[BLOCK_N][HEAD_SIZE + 8];
    using Operand = uint32_t[HEAD_SIZE / 16][4]; // a warp's [16, HEAD_SIZE], as mma's a
    using Accumulator = float[HEAD_SIZE / 8][4]; // the same shape, as mma's c
};
using Scores = float[STEP_N / 8][4]; // a warp's [16, STEP_N], as mma's c

// What the backward pass needs of a query and head.
struct alignas(16) QueryStats {
    float lse;   // in base 2
    float delta; // d_y . y
    uint32_t dropout_key;
};

enum Projection { QUERY, KEY, VALUE };

// Positions count from the start of the block's sequence.
struct BlockCoord {
    int first_token, length, head, width, window, block_start;

    // The last tiles exist only in the longest sequences, whose blocks take longest and so go
    // first.
    DEVICE BlockCoord(const AttentionOp &op, int head_index)
        : first_token(op.offsets[blockIdx.y]), length(op.offsets[blockIdx.y + 1] - first_token),
          head(head_index), width(op.head_count * op.head_size), window(op.window),
          block_start((gridDim.z - 1 - blockIdx.z) * BLOCK_M) {
    }
    DEVICE int get_warp_start() const {
        return block_start + 16 * warp_index();
    }
    // A lane holds parts of two accumulator rows; `half` is 0 or 1.
    DEVICE int get_position(int half) const {
        return get_warp_start() + lane_index() / 4 + 8 * half;
    }
    DEVICE int get_clamped_token(int half) const {
        return first_token + min(get_position(half), length - 1);
    }
    DEVICE uint32_t get_dropout_column(int key) const {
        return head * 65536U + key;
    }
};

// One head of one sequence in a [tokens, heads, head_size] or [tokens, 3, heads, head_size] tensor.
template <int HEAD_SIZE> struct HeadMatrix {
    using Types = Traits<HEAD_SIZE>;
    uint16_t *start;
    int stride, length;

    DEVICE HeadMatrix(const uint16_t *tensor, const BlockCoord &coord, int projection_count = 1,
                      Projection projection = QUERY)
        : stride(projection_count * coord.width), length(coord.length) {
        start = const_cast<uint16_t *>(tensor) + static_cast<size_t>(coord.first_token) * stride +
                projection * coord.width + coord.head * HEAD_SIZE;
    }

    // Rows past the end of the sequence become zeros.
    DEVICE void copy_async(typename Types::Tile &tile, int first_position) const {
        constexpr int ROW_VECTORS = HEAD_SIZE / 8;
#pragma unroll
        for (int i = 0; i < BLOCK_N * ROW_VECTORS / THREADS; i++) {
            int row = (i * THREADS + threadIdx.x) / ROW_VECTORS;
            int column = threadIdx.x % ROW_VECTORS * 8;
            int position = first_position + row;
            ptx_copy_async(&tile[row][column], start + min(position, length - 1) * stride + column,
                           position < length);
        }
    }

    // Loads the warp's rows; those past the end of the sequence repeat the last one.
    DEVICE void load(typename Types::Operand &operand, const BlockCoord &coord) const {
#pragma unroll
        for (int i = 0; i < HEAD_SIZE / 4; i++) {
            int position = min(coord.get_position(i % 2), length - 1);
            operand[i / 4][i % 4] = *get_pair(position, i / 2 * 8);
        }
    }

    DEVICE void store(const typename Types::Accumulator &values, const BlockCoord &coord, int half,
                      float scale) const {
        if (coord.get_position(half) < length) {
#pragma unroll
            for (int i = 0; i < HEAD_SIZE / 8; i++) {
                *get_pair(coord.get_position(half), 8 * i) =
                    pack_bf16(scale * values[i][2 * half], scale * values[i][2 * half + 1]);
            }
        }
    }

    DEVICE uint32_t *get_pair(int position, int first_column) const {
        return reinterpret_cast<uint32_t *>(start + position * stride + first_column) +
               lane_index() % 4;
    }
};

// The streamed token, within a step, of scores[tile][element].
DEVICE int get_score_column(int tile, int element) {
    return 8 * tile + lane_index() % 4 * 2 + element % 2;
}

// `first_position` is that of the step's first streamed token.
DEVICE void mask_scores(Scores &scores, const BlockCoord &coord, int first_position) {
    if (coord.window) {
#pragma unroll
        for (int i = 0; i < STEP_N / 2; i++) {
            bool is_inside = window_contains(coord.window, coord.get_position(i / 2 % 2),
                                             first_position + get_score_column(i / 4, i));
            scores[i / 4][i % 4] = is_inside ? scores[i / 4][i % 4] : -INFINITY;
        }
    }
}

// scores = operand rows', for STEP_N rows.
template <int K_TILES, int STRIDE>
DEVICE void compute_scores(Scores &scores, const uint32_t (&operand)[K_TILES][4],
                           const Bf16 (*rows)[STRIDE]) {
#pragma unroll
    for (int i = 0; i < STEP_N / 2; i++) {
        scores[i / 4][i % 4] = 0.0f;
    }
#pragma unroll
    for (int k = 0; k < K_TILES; k++) {
#pragma unroll
        for (int n = 0; n < STEP_N / 16; n++) {
            uint32_t b[4];
            ptx_load_matrices(b, &rows[16 * n + lane_index() / 16 * 8 + lane_index() % 8]
                                      [16 * k + lane_index() / 8 % 2 * 8]);
            ptx_mma(scores[2 * n], operand[k], b[0], b[1]);
            ptx_mma(scores[2 * n + 1], operand[k], b[2], b[3]);
        }
    }
}

// sum += weights rows. Two adjacent c fragments have the layout of one a fragment.
template <int N_TILES, int STRIDE>
DEVICE void accumulate_weighted_rows(float (&sum)[N_TILES][4], const Scores &weights,
                                     const Bf16 (*rows)[STRIDE]) {
#pragma unroll
    for (int k = 0; k < STEP_N / 16; k++) {
        uint32_t a[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            a[i] =
                pack_bf16(weights[2 * k + i / 2][i % 2 * 2], weights[2 * k + i / 2][i % 2 * 2 + 1]);
        }
#pragma unroll
        for (int n = 0; n < N_TILES / 2; n++) {
            uint32_t b[4];
            ptx_load_matrices<true>(
                b, &rows[16 * k + lane_index() % 16][16 * n + lane_index() / 16 * 8]);
            ptx_mma(sum[2 * n], a, b[0], b[1]);
            ptx_mma(sum[2 * n + 1], a, b[2], b[3]);
        }
    }
}

// Reduces over the four lanes that share an accumulator row.
template <typename Combine> DEVICE float reduce_row(float value) {
    value = Combine()(value, __shfl_xor_sync(ALL_LANES, value, 1));
    return Combine()(value, __shfl_xor_sync(ALL_LANES, value, 2));
}

template <int HEAD_SIZE> struct StreamBuffer {
    typename Traits<HEAD_SIZE>::Tile tiles[2]; // keys and values, or queries and d_y
    QueryStats stats[BLOCK_N];
};

// Calls visit(buffer, row, position) for each STEP_N tokens, which start at `row` of `buffer`.
// `stats` is that of the sequence's first token, or NULL.
template <int HEAD_SIZE, typename Visit>
DEVICE void stream_sequence(const BlockCoord &coord, HeadMatrix<HEAD_SIZE> first,
                            HeadMatrix<HEAD_SIZE> second, const QueryStats *stats, Visit visit) {
    auto *buffers = get_shared_memory<StreamBuffer<HEAD_SIZE>>();
    auto prefetch = [&](int start) {
        StreamBuffer<HEAD_SIZE> &buffer = buffers[start / BLOCK_N % 2];
        first.copy_async(buffer.tiles[0], start);
        second.copy_async(buffer.tiles[1], start);
        int position = start + threadIdx.x;
        if (stats && threadIdx.x < BLOCK_N) {
            ptx_copy_async(&buffer.stats[threadIdx.x], stats + min(position, coord.length - 1),
                           position < coord.length);
        }
    };
    int start = window_get_start(coord.window, coord.block_start, BLOCK_N);
    int end = window_get_end(coord.window, coord.block_start + BLOCK_M, coord.length);
    prefetch(start);
    for (; start < end; start += BLOCK_N) {
        ptx_wait_for_copies();
        __syncthreads();
        if (start + BLOCK_N < end) {
            prefetch(start + BLOCK_N);
        }
        int row_count = coord.get_warp_start() < coord.length ? end - start : 0;
#pragma unroll 1
        for (int row = 0; row < min(BLOCK_N, row_count); row += STEP_N) {
            visit(buffers[start / BLOCK_N % 2], row, start + row);
        }
    }
}

template <int HEAD_SIZE, bool DROPOUT>
__global__ void __launch_bounds__(THREADS, Traits<HEAD_SIZE>::MIN_BLOCKS)
    flash_forward_kernel(FlashAttentionOp op) {
    using Types = Traits<HEAD_SIZE>;
    using Matrix = HeadMatrix<HEAD_SIZE>;
    constexpr float EXPONENT_SCALE = Types::SCALE * LOG2_E;
    BlockCoord coord(op.base, blockIdx.x);
    if (coord.block_start >= coord.length) {
        return;
    }
    typename Types::Operand queries;
    Matrix(op.qkv, coord, 3, QUERY).load(queries, coord);
    DropoutRow dropout[2] = {dropout_make_row(op.base.dropout, coord.get_clamped_token(0)),
                             dropout_make_row(op.base.dropout, coord.get_clamped_token(1))};
    typename Types::Accumulator y = {};
    float row_max[2] = {-1e30f, -1e30f}; // finite, since a window can mask a whole step
    float row_sum[2] = {};
    auto visit = [&](const StreamBuffer<HEAD_SIZE> &buffer, int row, int first_key) {
        Scores scores;
        compute_scores(scores, queries, buffer.tiles[0] + row);
        mask_scores(scores, coord, first_key);
        if (first_key + STEP_N > coord.length) {
#pragma unroll
            for (int i = 0; i < STEP_N / 2; i++) {
                bool is_valid = first_key + get_score_column(i / 4, i) < coord.length;
                scores[i / 4][i % 4] = is_valid ? scores[i / 4][i % 4] : -INFINITY;
            }
        }
#pragma unroll
        for (int half = 0; half < 2; half++) {
            float new_max = row_max[half];
#pragma unroll
            for (int i = 0; i < STEP_N / 4; i++) {
                new_max = fmaxf(new_max, scores[i / 2][2 * half + i % 2]);
            }
            new_max = reduce_row<MaxOp>(new_max);
            float rescale = ptx_exp2((row_max[half] - new_max) * EXPONENT_SCALE);
            row_max[half] = new_max;
            row_sum[half] *= rescale;
#pragma unroll
            for (int i = 0; i < HEAD_SIZE / 4; i++) {
                y[i / 2][2 * half + i % 2] *= rescale;
            }
#pragma unroll
            for (int i = 0; i < STEP_N / 4; i++) {
                float &score = scores[i / 2][2 * half + i % 2];
                score = ptx_exp2(score * EXPONENT_SCALE - new_max * EXPONENT_SCALE);
                row_sum[half] += score;
                uint32_t column = coord.get_dropout_column(first_key + get_score_column(i / 2, i));
                score = !DROPOUT || dropout_is_kept(dropout[half], column) ? score : 0.0f;
            }
        }
        accumulate_weighted_rows(y, scores, buffer.tiles[1] + row);
    };
    stream_sequence(coord, Matrix(op.qkv, coord, 3, KEY), Matrix(op.qkv, coord, 3, VALUE), nullptr,
                    visit);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        float sum = reduce_row<SumOp>(row_sum[half]);
        Matrix(op.y, coord).store(y, coord, half, dropout[half].scale / sum);
        if (coord.get_position(half) < coord.length && lane_index() % 4 == 0) {
            size_t token = coord.get_clamped_token(half);
            op.base.softmax_lse[token * op.base.head_count + coord.head] =
                row_max[half] * Types::SCALE + logf(sum);
        }
    }
}

// One thread per token and head. `stats` is [heads, tokens].
template <int HEAD_SIZE>
__global__ void flash_stats_kernel(FlashAttentionOp op, QueryStats *stats) {
    size_t index = grid_thread_index();
    int token = index / op.base.head_count;
    if (token < op.base.token_count) {
        RowFragment<HEAD_SIZE> y, d_y;
        y.load(as_bf16(op.y) + index * HEAD_SIZE);
        d_y.load(as_bf16(op.d_y) + index * HEAD_SIZE);
        stats[index % op.base.head_count * op.base.token_count + token] = {
            op.base.softmax_lse[index] * LOG2_E, y.dot(d_y),
            dropout_make_row(op.base.dropout, token).key};
    }
}

// With BY_KEY the block's tokens are keys, and scores are transposed. Zero-filled rows past the
// sequence's end need no mask: they multiply only finite values.
template <int HEAD_SIZE, bool DROPOUT, bool BY_KEY>
DEVICE void compute_gradients(const FlashAttentionOp &op, const BlockCoord &coord,
                              const QueryStats *head_stats) {
    using Types = Traits<HEAD_SIZE>;
    using Matrix = HeadMatrix<HEAD_SIZE>;
    Matrix queries(op.qkv, coord, 3, QUERY), keys(op.qkv, coord, 3, KEY);
    Matrix values(op.qkv, coord, 3, VALUE), d_y(op.d_y, coord);
    typename Types::Operand score_operand, gradient_operand;
    (BY_KEY ? keys : queries).load(score_operand, coord);
    (BY_KEY ? values : d_y).load(gradient_operand, coord);
    QueryStats own_stats[2] = {head_stats[coord.get_clamped_token(0)],
                               head_stats[coord.get_clamped_token(1)]};
    DropoutRow dropout = dropout_make_row(op.base.dropout, coord.first_token);
    typename Types::Accumulator d_operand = {}, d_values = {};
    auto visit = [&](const StreamBuffer<HEAD_SIZE> &buffer, int row, int first_position) {
        Scores weights, gradients;
        compute_scores(weights, score_operand, buffer.tiles[0] + row);
        mask_scores(weights, coord, first_position);
        compute_scores(gradients, gradient_operand, buffer.tiles[1] + row);
#pragma unroll
        for (int i = 0; i < STEP_N / 2; i++) {
            int column = get_score_column(i / 4, i);
            int half = i / 2 % 2;
            QueryStats query = BY_KEY ? buffer.stats[row + column] : own_stats[half];
            int key = BY_KEY ? coord.get_position(half) : first_position + column;
            float &weight = weights[i / 4][i % 4];
            float &gradient = gradients[i / 4][i % 4];
            weight = ptx_exp2(fminf(weight * (Types::SCALE * LOG2_E) - query.lse, 0.0f));
            dropout.key = query.dropout_key;
            float factor = DROPOUT ? dropout_get_factor(dropout, coord.get_dropout_column(key)) : 1;
            gradient = weight * (factor * gradient - query.delta);
            weight *= factor;
        }
        accumulate_weighted_rows(d_operand, gradients, buffer.tiles[0] + row);
        if constexpr (BY_KEY) {
            accumulate_weighted_rows(d_values, weights, buffer.tiles[1] + row);
        }
    };
    stream_sequence(coord, BY_KEY ? queries : keys, BY_KEY ? d_y : values,
                    BY_KEY ? head_stats + coord.first_token : nullptr, visit);
#pragma unroll
    for (int half = 0; half < 2; half++) {
        Matrix(op.d_qkv, coord, 3, BY_KEY ? KEY : QUERY)
            .store(d_operand, coord, half, Types::SCALE);
        if constexpr (BY_KEY) {
            Matrix(op.d_qkv, coord, 3, VALUE).store(d_values, coord, half, 1.0f);
        }
    }
}

template <int HEAD_SIZE, bool DROPOUT>
__global__ void __launch_bounds__(THREADS, Traits<HEAD_SIZE>::MIN_BLOCKS)
    flash_backward_kernel(FlashAttentionOp op, const QueryStats *stats) {
    BlockCoord coord(op.base, blockIdx.x / 2);
    if (coord.block_start >= coord.length) {
        return;
    }
    stats += static_cast<size_t>(coord.head) * op.base.token_count;
    if (blockIdx.x % 2 == 0) {
        compute_gradients<HEAD_SIZE, DROPOUT, true>(op, coord, stats);
    } else {
        compute_gradients<HEAD_SIZE, DROPOUT, false>(op, coord, stats);
    }
}

template <int HEAD_SIZE>
void launch_pass(const KernelContext *context, const FlashAttentionOp *op, bool is_backward) {
    const AttentionOp &base = op->base;
    bool has_dropout = base.dropout.rate > 0.0f;
    Launch shape = {"flash_attention",
                    dim3(base.head_count * (is_backward ? 2 : 1), base.sequence_count,
                         divide_up(base.max_sequence_length, BLOCK_M)),
                    THREADS, 2 * sizeof(StreamBuffer<HEAD_SIZE>)};
    QueryStats *stats = nullptr;
    size_t stats_count = static_cast<size_t>(base.token_count) * base.head_count;
    if (!is_backward) {
        launch(context, shape,
               has_dropout ? &flash_forward_kernel<HEAD_SIZE, true>
                           : &flash_forward_kernel<HEAD_SIZE, false>,
               *op);
    } else if (allocate_workspace(context, Array(&stats, stats_count))) {
        launch(context, make_thread_launch(shape.name, stats_count, 1),
               flash_stats_kernel<HEAD_SIZE>, *op, stats);
        launch(context, shape,
               has_dropout ? &flash_backward_kernel<HEAD_SIZE, true>
                           : &flash_backward_kernel<HEAD_SIZE, false>,
               *op, stats);
    }
}

void dispatch_head_size(const KernelContext *context, const FlashAttentionOp *op,
                        bool is_backward) {
    int head_size = op->base.head_size;
    (head_size == 16   ? launch_pass<16>
     : head_size == 32 ? launch_pass<32>
                       : launch_pass<64>)(context, op, is_backward);
}

} // namespace

void cuda_flash_attention_forward(const KernelContext *context, const FlashAttentionOp *op) {
    dispatch_head_size(context, op, false);
}

void cuda_flash_attention_backward(const KernelContext *context, const FlashAttentionOp *op) {
    dispatch_head_size(context, op, true);
}
