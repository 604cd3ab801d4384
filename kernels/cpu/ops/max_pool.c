// Column-wise max pooling over groups of rows.
#include "kernels/max_pool.h"
#include "kernels/cpu/ops/ops.h"

enum { COLUMN_TILE = 64 }; // columns whose running maxima stay in registers

INLINE void pool_column_tile(const MaxPoolOp *op, size_t group, size_t column, bool backward) {
    size_t count = size_min(COLUMN_TILE, op->column_count - column),
           column_count = op->column_count;
    int first = op->offsets[group], end = op->offsets[group + 1];
    float maxima[COLUMN_TILE];
    int argmax[COLUMN_TILE];
    for (size_t i = 0; i < count; i++) {
        maxima[i] = first < end ? op->x[first * column_count + column + i] : 0.0f;
        argmax[i] = first;
    }
    for (int row = first + 1; row < end; row++) {
        const float *x = op->x + row * column_count + column;
        for (size_t i = 0; i < count; i++) {
            bool is_greater = max_pool_is_greater(x[i], maxima[i]);
            argmax[i] = is_greater ? row : argmax[i];
            maxima[i] = is_greater ? x[i] : maxima[i];
        }
    }
    if (!backward) {
        set_scaled(op->y + group * column_count + column, maxima, 1.0f, count);
        return;
    }
    const float *d_y = op->d_y + group * column_count + column;
    for (int row = first; row < end; row++) {
        float *d_x = op->d_x + row * column_count + column;
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            d_x[i] = argmax[i] == row ? d_y[i] : 0.0f;
        }
    }
}

INLINE void pool_groups(const MaxPoolOp *op, Chunk chunk, bool backward) {
    for (size_t group = chunk.first; group < chunk.end; group++) {
        for (int column = 0; column < op->column_count; column += COLUMN_TILE) {
            pool_column_tile(op, group, column, backward);
        }
    }
}

static void forward_groups(const void *op, Chunk chunk) {
    pool_groups(op, chunk, false);
}

static void backward_groups(const void *op, Chunk chunk) {
    pool_groups(op, chunk, true);
}

static size_t compute_grain(const MaxPoolOp *op) {
    return parallel_get_grain_size(
        divide_up(op->offsets[op->group_count], size_max(op->group_count, 1)) * op->column_count);
}

void CPU(max_pool_forward)(const KernelContext *, const MaxPoolOp *op) {
    parallel_for(op->group_count, compute_grain(op), forward_groups, op);
}

void CPU(max_pool_backward)(const KernelContext *, const MaxPoolOp *op) {
    parallel_for(op->group_count, compute_grain(op), backward_groups, op);
}
