// GEMM operand packing, one LANES x LANES block at a time: one group of words from each of LANES
// lines.
#include "kernels/cpu/ops/pack.h"

// A block's source: slot s of vector i is at first + i * stride + s * slot_stride.
typedef struct {
    const float *first;
    size_t stride, slot_stride;
} BlockSource;

// Copies a block at the operand's edge into `copy`, with zero padding.
static BlockSource copy_edge_block(float copy[2][LANES][LANES], GemmOperand x, int line,
                                   int k_offset, int slot_count) {
    for (int slot = 0; slot < slot_count; slot++, k_offset += LANES) {
        int row = x.lines_are_rows ? line : k_offset, column = x.lines_are_rows ? k_offset : line;
        int row_count = x.lines_are_rows ? x.line_count : x.k;
        int column_count = x.lines_are_rows ? x.k : x.line_count;
#pragma GCC unroll 1
        for (int i = 0; i < LANES; i++) {
            const float *address = x.values + (row + i) * x.stride + column;
            vector_store(copy[slot][i], row + i < row_count
                                            ? vector_load_partial(address, column_count - column)
                                            : (Vector){0});
        }
    }
    return (BlockSource){copy[0][0], LANES, LANES * LANES};
}

INLINE void pack_block(PackedOperand destination, PackFormat format, GemmOperand x, int line,
                       int group) {
    int slot_count = get_values_per_word(format), k_offset = group * slot_count * LANES;
    BlockSource source = {slice_operand(x, line, 0, k_offset, 0).values, x.stride,
                          x.lines_are_rows ? LANES : LANES * x.stride};
    float copy[2][LANES][LANES];
    if (line + LANES > x.line_count || k_offset + slot_count * LANES > x.k) {
        source = copy_edge_block(copy, x, line, k_offset, slot_count);
    }
    size_t prefetch_offset = source.stride * LANES *
                             (x.lines_are_rows ? 1 : slot_count); // offset of the next block down
    Vector block[LANES];
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) {
        BitVector words = {0};
        for (int slot = 0; slot < slot_count; slot++) {
            const float *address = source.first + i * source.stride + slot * source.slot_stride;
            __builtin_prefetch(address + prefetch_offset, 0, 2);
            words |= encode_slot(format, vector_load(address), slot);
        }
        block[i] = (Vector)words;
    }
    if (destination.is_panel == x.lines_are_rows) {
        vector_transpose(block);
    }
    size_t column = destination.is_panel ? (size_t)line % PANEL_COLUMNS : 0;
    size_t row_stride = destination.is_panel ? PANEL_COLUMNS : destination.stride;
    destination.words += (line - column) * destination.stride + column +
                         group * LANES * (destination.is_panel ? PANEL_COLUMNS : 1);
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++) {
        vector_store(destination.words + i * row_stride, block[i]);
    }
}

// Traverses `x` in memory order.
INLINE void pack_blocks(PackedOperand destination, PackFormat format, GemmOperand x) {
    int group_count = (int)divide_up(count_packed_words(format, x.k), LANES);
    int line_block_count = (int)divide_up(destination.line_count, LANES);
    for (int outer = 0; outer < (x.lines_are_rows ? line_block_count : group_count); outer++) {
        for (int inner = 0; inner < (x.lines_are_rows ? group_count : line_block_count); inner++) {
            pack_block(destination, format, x, (x.lines_are_rows ? outer : inner) * LANES,
                       x.lines_are_rows ? inner : outer);
        }
    }
}

void CPU(pack)(PackedOperand destination, PackFormat format, GemmOperand x) {
    if (LANES == 16 && format == FORMAT_BF16) {
        pack_blocks(destination, FORMAT_BF16, x);
    } else {
        pack_blocks(destination, FORMAT_FP32, x);
    }
}
