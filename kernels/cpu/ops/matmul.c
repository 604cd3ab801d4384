// Tiled GEMM. A task processes its tile one K block at a time: it packs the operands that need it,
// and runs the register microkernel on them.
#include "kernels/cpu/ops/pack.h"
#include "kernels/cpu/ops/prefetcher.h"
#include "kernels/cpu/variants.h"

// Selects the loop order: multiply_by_rows if true, otherwise multiply_by_panels. The former is
// tuned for AVX2. AVX-512's panels would need twice its L2 bandwidth, and bf16 must be packed
// anyway.
constexpr bool STREAMS_A = LANES < 16;

enum {
    MAX_TILE_ROWS = STREAMS_A ? 768 : 384,
    MAX_TILE_COLUMNS = STREAMS_A ? 192 : 384,
    K_BLOCK_WORDS = STREAMS_A ? 384 : 192, // packed words per K block
    ROW_GROUP_SIZE = 48,                   // a multiple of BLOCK_ROWS and LANES
    // The padding spreads packed lines over the cache sets.
    PACKED_STRIDE = K_BLOCK_WORDS + CACHE_LINE_FLOATS,
    TARGET_TILE_COUNT = 16,  // with fewer tiles, they are halved while each keeps MIN_TILE_WORK
    MIN_TILE_WORK = 1 << 22, // multiply-adds
};

typedef struct {
    const MatmulOp *op;
    PackFormat format;
    size_t tile_m, tile_n, tile_k;
    size_t m_tile_count, n_tile_count, k_split_count;
    float *partials; // [k_split_count - 1, m, n]: the first split writes directly to c
} Tiling;

static size_t compute_tile_size(size_t length, size_t tile_count, size_t multiple) {
    return round_up(divide_up(length, tile_count), multiple);
}

static Tiling choose_tiling(const MatmulOp *op) {
    size_t m = op->m, n = op->n, k = size_max(op->k, 1);
    size_t m_tile_count = divide_up(m, MAX_TILE_ROWS),
           n_tile_count = divide_up(n, MAX_TILE_COLUMNS), k_split_count = 1;
    size_t target_count = size_min(TARGET_TILE_COUNT, m * n * k / MIN_TILE_WORK);
    while (2 * m_tile_count * n_tile_count * k_split_count <= target_count) {
        // Split-K costs an extra pass over c, so it is used only when k is by far the longest side.
        if (k / k_split_count > 3 * size_max(m / m_tile_count, n / n_tile_count)) {
            k_split_count *= 2;
        } else if (m / m_tile_count >= n / n_tile_count) {
            m_tile_count *= 2;
        } else {
            n_tile_count *= 2;
        }
    }
    Tiling tiling = {.op = op,
                     .tile_m = compute_tile_size(m, m_tile_count, 48),
                     .tile_n = compute_tile_size(n, n_tile_count, 64),
                     .tile_k = compute_tile_size(k, k_split_count, 32)};
    tiling.m_tile_count = divide_up(m, tiling.tile_m);
    tiling.n_tile_count = divide_up(n, tiling.tile_n);
    tiling.k_split_count = divide_up(k, tiling.tile_k);
    return tiling;
}

// The destination of the accumulators: c = sums, c = sums + bias, or c += sums.
typedef struct {
    float *c;
    const float *addend; // the bias, c itself, or NULL
    size_t stride, addend_stride;
    int row_count, column_count;
} OutputTile;

static __attribute__((noinline)) void store_partial_block(OutputTile output, int row,
                                                          AccumulatorBlock block) {
    for (int i = 0; i < BLOCK_ROWS && row + i < output.row_count; i++) {
        for (int column = 0; column < PANEL_COLUMNS && column < output.column_count;
             column += LANES) {
            int count = output.column_count - column;
            Vector sums = block[i][column / LANES];
            if (output.addend) {
                sums += vector_load_partial(
                    output.addend + (row + i) * output.addend_stride + column, count);
            }
            vector_store_partial(output.c + (row + i) * output.stride + column, sums, count);
        }
    }
}

INLINE void multiply_panel(OutputTile output, PackFormat format, const float *a, size_t a_stride,
                           const float *b, int word_count, int vector_count) {
    for (int row = 0; row < output.row_count; row += BLOCK_ROWS) {
        float *c = output.c + row * output.stride;
        int row_count = output.row_count - row;
        AccumulatorBlock block;
#pragma GCC unroll 6
        for (int i = 0; i < BLOCK_ROWS; i++) {
            for (int v = 0; v < vector_count; v++) {
                __builtin_prefetch(c + i * output.stride + v * LANES, 1);
            }
        }
        run_microkernel(block, format, a + row * a_stride, a_stride, b, word_count, vector_count);
        if (row_count < BLOCK_ROWS || output.column_count < vector_count * LANES) {
            AccumulatorBlock edge;
#pragma GCC unroll 24
            for (int i = 0; i < BLOCK_ROWS * vector_count; i++) {
                edge[i / vector_count][i % vector_count] =
                    block[i / vector_count][i % vector_count];
            }
            store_partial_block(output, row, edge);
            continue;
        }
        const float *addend = output.addend ? output.addend + row * output.addend_stride : NULL;
#pragma GCC unroll 24
        for (int index = 0; index < BLOCK_ROWS * vector_count; index++) {
            int i = index / vector_count, v = index % vector_count;
            Vector first =
                addend ? vector_load(addend + i * output.addend_stride + v * LANES) : (Vector){0};
            vector_store(c + i * output.stride + v * LANES, first + block[i][v]);
        }
    }
}

// Dispatches on the panel's width, since a narrow last panel needs fewer vectors.
INLINE void dispatch_panel(OutputTile output, PackFormat format, const float *a, size_t a_stride,
                           const float *b, int word_count) {
    if (output.column_count <= LANES) {
        multiply_panel(output, format, a, a_stride, b, word_count, 1);
    } else if (output.column_count <= 2 * LANES && BLOCK_VECTORS > 2) {
        multiply_panel(output, format, a, a_stride, b, word_count, 2);
    } else {
        multiply_panel(output, format, a, a_stride, b, word_count, BLOCK_VECTORS);
    }
}

// Returns the part of `output` that starts at `row` and `column`.
INLINE OutputTile offset_output(OutputTile output, int row, int column) {
    output.c += row * output.stride + column;
    output.addend = output.addend ? output.addend + row * output.addend_stride + column : NULL;
    output.row_count -= row;
    output.column_count -= column;
    return output;
}

// Keeps one panel of b in L1 cache and all of the packed a in L2.
static void multiply_by_panels(OutputTile output, PackFormat format, GemmOperand a, GemmOperand b) {
    alignas(Vector) float packed_a[MAX_TILE_ROWS * K_BLOCK_WORDS],
        panel[K_BLOCK_WORDS * PANEL_COLUMNS];
    int word_count = count_packed_words(format, a.k);
    CPU(pack)(
        (PackedOperand){packed_a, K_BLOCK_WORDS, (int)round_up(a.line_count, BLOCK_ROWS), false},
        format, a);
    for (int column = 0; column < b.line_count; column += PANEL_COLUMNS) {
        GemmOperand b_panel = slice_operand(b, column, PANEL_COLUMNS, 0, b.k);
        int width = b_panel.line_count <= 2 * LANES ? b_panel.line_count : PANEL_COLUMNS;
        CPU(pack)((PackedOperand){panel, K_BLOCK_WORDS, width, true}, format, b_panel);
        if (LANES == 16 && format == FORMAT_BF16) {
            dispatch_panel(output, FORMAT_BF16, packed_a, K_BLOCK_WORDS, panel, word_count);
        } else {
            dispatch_panel(output, FORMAT_FP32, packed_a, K_BLOCK_WORDS, panel, word_count);
        }
        output = offset_output(output, 0, PANEL_COLUMNS);
    }
}

// Computes ROW_GROUP_SIZE or fewer rows. A row-major `a` is read in place.
static void multiply_row_group(OutputTile output, GemmOperand a, const float *packed_b,
                               Prefetcher *next_a, Prefetcher *next_b) {
    alignas(Vector) float packed_a[ROW_GROUP_SIZE * PACKED_STRIDE];
    if (!a.lines_are_rows || a.line_count % BLOCK_ROWS != 0) {
        int line_count = (int)round_up(a.line_count, BLOCK_ROWS);
        CPU(pack)((PackedOperand){packed_a, PACKED_STRIDE, line_count, false}, FORMAT_FP32, a);
        a.values = packed_a;
        a.stride = PACKED_STRIDE;
    }
    for (int row = 0; row < a.line_count; row += BLOCK_ROWS) {
        for (int column = 0; column < output.column_count; column += PANEL_COLUMNS) {
            prefetcher_advance(next_a);
            prefetcher_advance(next_b);
            OutputTile block = offset_output(output, row, column);
            block.row_count = (int)size_min(block.row_count, BLOCK_ROWS);
            dispatch_panel(block, FORMAT_FP32, a.values + row * a.stride, a.stride,
                           packed_b + column * PACKED_STRIDE, a.k);
        }
    }
}

// Keeps BLOCK_ROWS rows of a in L1 cache and all of the packed b in L2, so that a and c are
// traversed once, in memory order. `next_a` and `next_b` are the next K block's operands.
static void multiply_by_rows(OutputTile output, GemmOperand a, GemmOperand b, GemmOperand next_a,
                             GemmOperand next_b) {
    alignas(64) float packed_b[MAX_TILE_COLUMNS * PACKED_STRIDE];
    CPU(pack)((PackedOperand){packed_b, PACKED_STRIDE, b.line_count, true}, FORMAT_FP32, b);
    size_t panel_count = divide_up(b.line_count, PANEL_COLUMNS);
    Prefetcher b_prefetcher =
        prefetcher_new(next_b, divide_up(a.line_count, BLOCK_ROWS) * panel_count);
    for (int row = 0; row < a.line_count; row += ROW_GROUP_SIZE) {
        GemmOperand next_group =
            row + ROW_GROUP_SIZE < a.line_count
                ? slice_operand(a, row + ROW_GROUP_SIZE, ROW_GROUP_SIZE, 0, a.k)
                : slice_operand(next_a, 0, ROW_GROUP_SIZE, 0, next_a.k);
        Prefetcher a_prefetcher =
            prefetcher_new(next_group, ROW_GROUP_SIZE / BLOCK_ROWS * panel_count);
        multiply_row_group(offset_output(output, row, 0),
                           slice_operand(a, row, ROW_GROUP_SIZE, 0, a.k), packed_b, &a_prefetcher,
                           &b_prefetcher);
    }
}

static void multiply_tile(const void *argument, Chunk chunk) {
    const Tiling *tiling = argument;
    const MatmulOp *op = tiling->op;
    size_t m = op->m, n = op->n, k = op->k;
    size_t column = chunk.index % tiling->n_tile_count * tiling->tile_n;
    size_t row = chunk.index / tiling->n_tile_count % tiling->m_tile_count * tiling->tile_m;
    size_t k_split = chunk.index / tiling->n_tile_count / tiling->m_tile_count;
    GemmOperand a = {op->a, op->transpose_a ? m : k, op->m, op->k, !op->transpose_a};
    GemmOperand b = {op->b, op->transpose_b ? k : n, op->n, op->k, op->transpose_b};
    OutputTile output = {.stride = n,
                         .row_count = (int)size_min(tiling->tile_m, m - row),
                         .column_count = (int)size_min(tiling->tile_n, n - column)};
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): without `partials`, k_split is 0
    output.c = (k_split ? tiling->partials + (k_split - 1) * m * n : op->c) + row * n + column;
    output.addend = op->bias && k_split == 0 ? op->bias + column : NULL;

    size_t first = k_split * tiling->tile_k, end = size_min(first + tiling->tile_k, size_max(k, 1));
    size_t max_k_block = (size_t)K_BLOCK_WORDS * get_values_per_word(tiling->format);
    size_t k_block = compute_tile_size(end - first, divide_up(end - first, max_k_block), 32);
    for (size_t k_offset = first; k_offset < end; k_offset += k_block) {
        if (k_offset > first || (op->accumulate && k_split == 0)) {
            output.addend = output.c;
            output.addend_stride = n;
        }
        size_t k_length = size_min(k_block, end - k_offset);
        GemmOperand a_block = slice_operand(a, row, output.row_count, k_offset, k_length);
        GemmOperand b_block = slice_operand(b, column, output.column_count, k_offset, k_length);
        if (STREAMS_A) {
            size_t next = k_offset + a_block.k, next_length = size_min(k_block, end - next);
            multiply_by_rows(output, a_block, b_block,
                             slice_operand(a, row, output.row_count, next, next_length),
                             slice_operand(b, column, output.column_count, next, next_length));
        } else {
            multiply_by_panels(output, tiling->format, a_block, b_block);
        }
    }
}

static void reduce_k_splits(const void *argument, Chunk chunk) {
    const Tiling *tiling = argument;
    add_rows(tiling->op->c + chunk.first, tiling->partials + chunk.first, tiling->k_split_count - 1,
             chunk.end - chunk.first, (size_t)tiling->op->m * tiling->op->n);
}

void CPU(matmul)(const KernelContext *context, const MatmulOp *op) {
    size_t element_count = (size_t)op->m * op->n;
    if (element_count == 0) {
        return;
    }
    Tiling tiling = choose_tiling(op);
    tiling.format = ((const CpuState *)context->state)->bf16 ? FORMAT_BF16 : FORMAT_FP32;
    if (tiling.k_split_count > 1) {
        tiling.partials = get_workspace_floats(context, (tiling.k_split_count - 1) * element_count);
        if (!tiling.partials) {
            return;
        }
    }
    parallel_for(tiling.m_tile_count * tiling.n_tile_count * tiling.k_split_count, 1, multiply_tile,
                 &tiling);
    if (tiling.k_split_count > 1) {
        parallel_for(element_count, parallel_get_grain_size(tiling.k_split_count), reduce_k_splits,
                     &tiling);
    }
}

void CPU(matmul_serial)(const MatmulOp *op) {
    Tiling tiling = {op, FORMAT_FP32, MAX_TILE_ROWS, MAX_TILE_COLUMNS, op->k, .k_split_count = 1};
    tiling.m_tile_count = divide_up(op->m, MAX_TILE_ROWS);
    tiling.n_tile_count = divide_up(op->n, MAX_TILE_COLUMNS);
    for (size_t index = 0; index < tiling.m_tile_count * tiling.n_tile_count; index++) {
        multiply_tile(&tiling, (Chunk){.index = index});
    }
}
