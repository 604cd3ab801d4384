// Packs a submatrix into 32-bit words of fp32 or bf16 values.
#pragma once

#include "kernels/cpu/ops/microkernel.h"

// A GEMM operand as lines of length k: the rows of a, or the columns of b.
typedef struct {
    const float *values;
    size_t stride;
    int line_count, k;
    bool lines_are_rows;
} GemmOperand;

INLINE GemmOperand slice_operand(GemmOperand x, size_t line, size_t line_count, size_t k_offset,
                                 size_t k) {
    x.values += x.lines_are_rows ? line * x.stride + k_offset : k_offset * x.stride + line;
    x.line_count = (int)size_min(line_count, x.line_count - line);
    x.k = (int)size_min(k, x.k - k_offset);
    return x;
}

// Both dimensions are rounded up to LANES and zero-padded.
typedef struct {
    float *words;  // [panels, stride, PANEL_COLUMNS] if is_panel, otherwise [lines, stride]
    size_t stride; // the capacity of a line, in words
    int line_count;
    bool is_panel;
} PackedOperand;

void CPU(pack)(PackedOperand destination, PackFormat format, GemmOperand x);
