// GEMM for small matrices that are already in cache, where packing would cost as much as the
// arithmetic.
#pragma once

#include "kernels/cpu/ops/vector.h"

// The size of the register block.
enum { TILE_ROWS = LANES == 16 ? 8 : 4, TILE_COLUMNS = 2 * LANES };

// c (+)= a b. `m` is rounded up to TILE_ROWS, so a and c must have that many rows.
typedef struct {
    float *c;
    const float *a, *b;
    size_t m, k;
    size_t n;                        // a multiple of TILE_COLUMNS, and the stride of b and c
    size_t a_row_stride, a_k_stride; // a[i, k] = a[i * a_row_stride + k * a_k_stride]
    bool accumulate;
} TileGemm;

INLINE void tile_multiply_block(TileGemm gemm, size_t row, size_t column) {
    const float *a = gemm.a + row * gemm.a_row_stride, *b = gemm.b + column;
    float *c = gemm.c + row * gemm.n + column;
    Vector left[TILE_ROWS], right[TILE_ROWS];
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++) {
        left[i] = gemm.accumulate ? vector_load(c + i * gemm.n) : (Vector){0};
        right[i] = gemm.accumulate ? vector_load(c + i * gemm.n + LANES) : (Vector){0};
    }
    for (size_t k = 0; k < gemm.k; k++) {
        Vector b_left = vector_load(b + k * gemm.n);
        Vector b_right = vector_load(b + k * gemm.n + LANES);
#pragma GCC unroll 8
        for (int i = 0; i < TILE_ROWS; i++) {
            float factor = a[i * gemm.a_row_stride + k * gemm.a_k_stride];
            left[i] += factor * b_left;
            right[i] += factor * b_right;
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++) {
        vector_store(c + i * gemm.n, left[i]);
        vector_store(c + i * gemm.n + LANES, right[i]);
    }
}

INLINE void tile_multiply(TileGemm gemm) {
    for (size_t row = 0; row < gemm.m; row += TILE_ROWS) {
        for (size_t column = 0; column < gemm.n; column += TILE_COLUMNS) {
            tile_multiply_block(gemm, row, column);
        }
    }
}

// Transposes [TILE_COLUMNS, column_count] to [column_count, TILE_COLUMNS]. `column_count` is a
// multiple of LANES.
INLINE void tile_transpose(float *destination, const float *source, size_t column_count) {
    for (size_t row = 0; row < TILE_COLUMNS; row += LANES) {
        for (size_t column = 0; column < column_count; column += LANES) {
            Vector block[LANES];
            for (int i = 0; i < LANES; i++) {
                block[i] = vector_load(source + (row + i) * column_count + column);
            }
            vector_transpose(block);
            for (int i = 0; i < LANES; i++) {
                vector_store(destination + (column + i) * TILE_COLUMNS + row, block[i]);
            }
        }
    }
}
