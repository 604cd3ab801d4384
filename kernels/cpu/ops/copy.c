// Scaled copies between strided submatrices, and batched copies of segments.
#include "kernels/cpu/ops/ops.h"

#include <string.h>

static void copy_elements(const void *argument, Chunk chunk) {
    const CopyOp *op = argument;
    // Chunks are in elements, so that a single long row is parallelized too.
    size_t row = chunk.first / op->column_count, column = chunk.first % op->column_count;
    for (size_t remaining = chunk.end - chunk.first; remaining > 0; row++, column = 0) {
        size_t count = size_min(op->column_count - column, remaining);
        float *y = op->y + row * op->y_stride + column;
        const float *x = op->x + row * op->x_stride + column;
        if (op->accumulate) {
            add_scaled(y, x, op->scale, count);
        } else {
            set_scaled(y, x, op->scale, count);
        }
        remaining -= count;
    }
}

void CPU(copy)(const KernelContext *, const CopyOp *op) {
    parallel_for((size_t)op->row_count * op->column_count, parallel_get_grain_size(1),
                 copy_elements, op);
}

static void copy_segment_range(const void *argument, Chunk chunk) {
    const CopySegmentsOp *op = argument;
    for (size_t i = chunk.first; i < chunk.end; i++) {
        CopySegment segment = op->segments[i];
        if (segment.source) {
            memcpy(segment.destination, segment.source, segment.byte_count);
        } else {
            memset(segment.destination, 0, segment.byte_count);
        }
        size_t word_count = segment.addend ? segment.byte_count / sizeof(int32_t) : 0;
#pragma omp simd
        for (size_t word = 0; word < word_count; word++) {
            ((int32_t *)segment.destination)[word] += segment.addend;
        }
    }
}

void CPU(copy_segments)(const KernelContext *, const CopySegmentsOp *op) {
    enum { TYPICAL_SEGMENT_FLOATS = 256 };
    parallel_for(op->segment_count, parallel_get_grain_size(TYPICAL_SEGMENT_FLOATS),
                 copy_segment_range, op);
}
