// Shared-memory tiles and a warp-level GEMM on them, in fp32.
#pragma once

#include "kernels/cuda/row_fragment.cuh"

constexpr int WARP_ROWS = 16; // of a warp's product

// Rows are padded by 16 bytes, which spreads a column over the banks.
template <int ROWS, int COLUMNS> struct alignas(32) Tile {
    static constexpr int STRIDE = COLUMNS + 16 / sizeof(float);
    float at[ROWS][STRIDE];
};

// The block's THREADS threads copy `rows` rows from global memory, and fill the rest with zeros.
template <int THREADS, int ROWS, int COLUMNS>
DEVICE void load_tile(Tile<ROWS, COLUMNS> &tile, const float *from, size_t stride, int rows) {
    constexpr int VECTORS_PER_ROW = COLUMNS / 4;
    static_assert(ROWS * VECTORS_PER_ROW % THREADS == 0);
#pragma unroll
    for (int first = 0; first < ROWS * VECTORS_PER_ROW; first += THREADS) {
        int row = (first + threadIdx.x) / VECTORS_PER_ROW;
        int column = (first + threadIdx.x) % VECTORS_PER_ROW * 4;
        store_float4(&tile.at[row][column], row < rows ? load_float4(from + row * stride + column)
                                                       : make_float4(0.0f, 0.0f, 0.0f, 0.0f));
    }
}

// A [WARP_ROWS, COLUMNS] sum of products, which a warp holds in its registers.
//   add(a, b) adds a b, and add<true>(a, b) adds a b'. `a` is WARP_ROWS high.
//   The caller puts a barrier between writing a tile and reading it, here or after store.
template <int COLUMNS> struct WarpGemm {
    // A lane has every fourth row and every eighth column.
    float sums[WARP_ROWS / 4][COLUMNS / 8] = {};

    template <bool TRANSPOSED = false, int K, typename Right>
    DEVICE void add(const Tile<WARP_ROWS, K> &a, const Right &b) {
#pragma unroll 4
        for (int k = 0; k < K; k++) {
#pragma unroll
            for (int j = 0; j < COLUMNS / 8; j++) {
                int column = 8 * j + lane_index() % 8;
                float right = TRANSPOSED ? b.at[column][k] : b.at[k][column];
#pragma unroll
                for (int i = 0; i < WARP_ROWS / 4; i++) {
                    sums[i][j] += a.at[4 * i + lane_index() / 8][k] * right;
                }
            }
        }
    }

    DEVICE void store(Tile<WARP_ROWS, COLUMNS> &to) const {
#pragma unroll
        for (int i = 0; i < WARP_ROWS / 4; i++) {
#pragma unroll
            for (int j = 0; j < COLUMNS / 8; j++) {
                to.at[4 * i + lane_index() / 8][8 * j + lane_index() % 8] = sums[i][j];
            }
        }
    }
};
