// Prefetches a GEMM operand into L2 cache a few cache lines at a time, so that its memory latency
// overlaps the microkernel's arithmetic.
#pragma once

#include "kernels/cpu/ops/pack.h"

enum { MAX_LINES_PER_STEP = 16 }; // more would stall on the outstanding misses

typedef struct {
    const float *row;
    size_t stride;
    int row_count, column_count; // `row_count` includes the current row
    int column, lines_per_step;
} Prefetcher;

// `step_count` calls of prefetcher_advance cover `x`.
INLINE Prefetcher prefetcher_new(GemmOperand x, size_t step_count) {
    int row_count = x.lines_are_rows ? x.line_count : x.k;
    int column_count = x.lines_are_rows ? x.k : x.line_count;
    size_t line_count = row_count * divide_up(column_count, CACHE_LINE_FLOATS);
    return (Prefetcher){x.values, x.stride, row_count, column_count,
                        .lines_per_step =
                            (int)size_min(divide_up(line_count, step_count), MAX_LINES_PER_STEP)};
}

INLINE void prefetcher_advance(Prefetcher *prefetcher) {
    for (int i = 0; i < prefetcher->lines_per_step && prefetcher->row_count > 0; i++) {
        __builtin_prefetch(prefetcher->row + prefetcher->column, 0, 2);
        prefetcher->column += CACHE_LINE_FLOATS;
        if (prefetcher->column >= prefetcher->column_count) {
            prefetcher->column = 0;
            prefetcher->row += prefetcher->stride;
            prefetcher->row_count--;
        }
    }
}
