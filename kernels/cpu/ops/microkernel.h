// The GEMM microkernel. Operands are packed into 32-bit words of one, two or four values along K,
// so that one instruction multiplies a word of a by a vector of words of b. Words are moved as
// floats, whatever their format.
#pragma once

#include "kernels/cpu/ops/vector.h"

// FORMAT_BF16 requires AVX-512 BF16. FORMAT_INT8 requires AVX-512 VNNI and treats a as unsigned.
typedef enum { FORMAT_FP32, FORMAT_BF16, FORMAT_INT16, FORMAT_INT8 } PackFormat;

// A block of accumulators fills the vector registers. A panel is the columns of b for one block.
enum { BLOCK_ROWS = 6, BLOCK_VECTORS = LANES == 16 ? 4 : 2, PANEL_COLUMNS = BLOCK_VECTORS * LANES };
enum { WORD_UNROLL_COUNT = LANES == 16 ? 1 : 4 }; // narrow blocks have more loop overhead
typedef Vector AccumulatorBlock[BLOCK_ROWS][BLOCK_VECTORS];

typedef uint32_t BitVector __attribute__((vector_size(sizeof(Vector))));

// A group of LANES words holds LANES * get_values_per_word() values along K. Word w holds values w,
// w + LANES and so on, so packing needs no shuffle.
INLINE int get_values_per_word(PackFormat format) {
    return format == FORMAT_FP32 ? 1 : format == FORMAT_INT8 ? 4 : 2;
}

// Returns the number of non-empty words for `k` values.
INLINE int count_packed_words(PackFormat format, int k) {
    int group_size = LANES * get_values_per_word(format);
    return k / group_size * LANES + (int)size_min(k % group_size, LANES);
}

constexpr float ROUNDING_MAGIC =
    12582912.0f; // adding 1.5 * 2^23 rounds to an integer, in the low bits

// Encodes `values` in position `slot` of each word. Integer values must be in range.
INLINE BitVector encode_slot(PackFormat format, Vector values, int slot) {
    int bit_width = 32 / get_values_per_word(format);
    if (format == FORMAT_FP32) {
        return (BitVector)values;
    }
    BitVector bits = format == FORMAT_BF16
                         ? ((BitVector)values + 0x8000) >> 16
                         : (BitVector)(values + ROUNDING_MAGIC) & ((1U << bit_width) - 1);
    return bits << (slot * bit_width);
}

// The lane-wise dot product of pairs of 16-bit integers (pmaddwd).
INLINE Mask multiply_pairs(Vector a, Vector b) {
#if defined(__AVX512F__)
    return (Mask)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (Mask)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#else
    Mask a_low = (Mask)((BitVector)a << 16) >> 16, b_low = (Mask)((BitVector)b << 16) >> 16;
    return a_low * b_low + ((Mask)a >> 16) * ((Mask)b >> 16);
#endif
}

// Inline assembly keeps the BF16 and VNNI instructions out of the rest of the AVX-512 build.
INLINE Vector multiply_add(PackFormat format, Vector sums, Vector a, Vector b) {
    if (format == FORMAT_FP32) {
        return sums + a * b;
    }
    if (format == FORMAT_INT16) {
        return (Vector)((Mask)sums + multiply_pairs(a, b));
    }
#ifdef __AVX512F__
    if (format == FORMAT_BF16) { // NOLINT(bugprone-branch-clone): the instructions differ
        __asm__("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    } else {
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    }
#endif
    return sums;
}

// block = BLOCK_ROWS packed `rows` times the first `vector_count` vectors of `panel`. Integer
// formats produce int32 accumulators.
INLINE void run_microkernel(AccumulatorBlock block, PackFormat format, const float *rows,
                            size_t stride, const float *panel, int word_count, int vector_count) {
#pragma GCC unroll 24
    for (int i = 0; i < BLOCK_ROWS * vector_count; i++) {
        block[i / vector_count][i % vector_count] = (Vector){0};
    }
    const float *row_pointers[BLOCK_ROWS];
#pragma GCC unroll 6
    for (int i = 0; i < BLOCK_ROWS; i++) {
        row_pointers[i] = rows + i * stride;
        if (!__builtin_constant_p(stride)) {
            // Keeps each pointer in a register. GCC would otherwise add `stride` in the inner loop.
            __asm__("" : "+r"(row_pointers[i]));
        }
    }
#pragma GCC unroll WORD_UNROLL_COUNT
    for (int word = 0; word < word_count; word++) {
        Vector b[BLOCK_VECTORS];
#pragma GCC unroll 4
        for (int v = 0; v < vector_count; v++) {
            b[v] = vector_load(panel + word * PANEL_COLUMNS + v * LANES);
        }
#pragma GCC unroll 6
        for (int i = 0; i < BLOCK_ROWS; i++) {
            Vector a = vector_broadcast(row_pointers[i][word]);
#pragma GCC unroll 4
            for (int v = 0; v < vector_count; v++) {
                block[i][v] = multiply_add(format, block[i][v], a, b[v]);
            }
        }
    }
}
