// SIMD vectors of floats, of the widest size that this variant's instruction set supports.
#pragma once

#include "kernels/cpu/ops/ops.h"
#include "kernels/fast_exp.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define LANES 16
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#elif defined(__AVX2__)
#define LANES 8
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#else
#define LANES 4
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#endif

enum { CACHE_LINE_FLOATS = 16 };

typedef float Vector __attribute__((vector_size(LANES * sizeof(float))));
typedef float UnalignedVector __attribute__((vector_size(LANES * sizeof(float)), aligned(4)));
typedef int32_t Mask __attribute__((vector_size(LANES * sizeof(int32_t))));

INLINE Vector vector_load(const float *source) {
    return *(const UnalignedVector *)source;
}

INLINE void vector_store(float *destination, Vector value) {
    *(UnalignedVector *)destination = value;
}

INLINE Vector vector_broadcast(float value) {
    return value - (Vector){0};
}

INLINE Vector vector_select(Mask mask, Vector if_true, Vector if_false) {
    return (Vector)((mask & (Mask)if_true) | (~mask & (Mask)if_false));
}

// Returns a mask that is true in the first `count` lanes.
INLINE Mask vector_make_prefix_mask(int count) {
    return (Mask){EVEN_LANES} < 2 * count;
}

// A masked load: lanes at or above `count`, which may be any integer, are 0 and access no memory.
INLINE Vector vector_load_partial(const float *source, int count) {
#if defined(__AVX512F__)
    return _mm512_maskz_loadu_ps(_mm512_movepi32_mask((__m512i)vector_make_prefix_mask(count)),
                                 source);
#elif defined(__AVX2__)
    return _mm256_maskload_ps(source, (__m256i)vector_make_prefix_mask(count));
#else
    Vector value = {0};
    for (int lane = 0; lane < LANES && lane < count; lane++) {
        value[lane] = source[lane];
    }
    return value;
#endif
}

INLINE void vector_store_partial(float *destination, Vector value, int count) {
    if (count >= LANES) {
        vector_store(destination, value);
        return;
    }
#if defined(__AVX512F__)
    _mm512_mask_storeu_ps(destination,
                          _mm512_movepi32_mask((__m512i)vector_make_prefix_mask(count)), value);
#else
    for (int lane = 0; lane < count; lane++) {
        destination[lane] = value[lane];
    }
#endif
}

// Returns `b` in lanes where either is NaN.
INLINE Vector vector_max(Vector a, Vector b) {
#if defined(__AVX512F__)
    return _mm512_max_ps(a, b);
#elif defined(__AVX2__)
    return _mm256_max_ps(a, b);
#else
    return vector_select(a > b, a, b);
#endif
}

// Returns the even lanes of `a`, then those of `b`.
INLINE Vector vector_extract_even(Vector a, Vector b) {
    return __builtin_shufflevector(a, b, EVEN_LANES);
}

INLINE Vector vector_extract_odd(Vector a, Vector b) {
    return __builtin_shufflevector(a, b, ODD_LANES);
}

INLINE float vector_reduce_sum(Vector x) {
    for (int width = LANES; width > 1; width /= 2) {
        x = vector_extract_even(x, x) + vector_extract_odd(x, x);
    }
    return x[0];
}

INLINE float vector_reduce_max(Vector x) {
    for (int width = LANES; width > 1; width /= 2) {
        x = vector_max(vector_extract_even(x, x), vector_extract_odd(x, x));
    }
    return x[0];
}

INLINE Vector vector_exp(Vector x) {
    float lanes[LANES];
    vector_store(lanes, x);
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
        lanes[lane] = fast_exp(lanes[lane]);
    }
    return vector_load(lanes);
}

// These interleave two vectors within each 128 bits, which is the cheapest shuffle.
#if LANES == 16
#define FOR_EACH_128_BITS(X) X(0), X(4), X(8), X(12)
#elif LANES == 8
#define FOR_EACH_128_BITS(X) X(0), X(4)
#else
#define FOR_EACH_128_BITS(X) X(0)
#endif
#define LOW_LANES(lane) (lane), (lane) + LANES, (lane) + 1, (lane) + LANES + 1
#define HIGH_LANES(lane) LOW_LANES((lane) + 2)
#define EVEN_128_BITS(lane) 2 * (lane), 2 * (lane) + 1, 2 * (lane) + 2, 2 * (lane) + 3
#define ODD_128_BITS(lane) EVEN_128_BITS((lane) + 2)

// Transposes each 4 x 4 block, then the grid of blocks.
INLINE void vector_transpose(Vector rows[LANES]) {
    Vector next[LANES];
#pragma GCC unroll 4
    for (int stage = 0; 1 << stage < LANES; stage++) {
#pragma GCC unroll 8
        for (int i = 0; i < LANES / 2; i++) {
            if (stage < 2) {
                int source = i / 2 * 4 + i % 2;
                next[2 * i] = __builtin_shufflevector(rows[source], rows[source + 2],
                                                      FOR_EACH_128_BITS(LOW_LANES));
                next[2 * i + 1] = __builtin_shufflevector(rows[source], rows[source + 2],
                                                          FOR_EACH_128_BITS(HIGH_LANES));
            } else {
                int source = i / 4 * 8 + i % 4;
                Vector a = rows[source], b = rows[(source + 4) % LANES];
                next[i] = __builtin_shufflevector(a, b, FOR_EACH_128_BITS(EVEN_128_BITS));
                next[i + LANES / 2] =
                    __builtin_shufflevector(a, b, FOR_EACH_128_BITS(ODD_128_BITS));
            }
        }
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) {
            rows[i] = next[i];
        }
    }
}

// These use explicit vectors because OpenMP reductions add up their lanes serially.
INLINE float dot_product(const float *a, const float *b, size_t count) {
    Vector sums = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        sums += vector_load(a + i) * vector_load(b + i);
    }
    float sum = vector_reduce_sum(sums);
    for (; i < count; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

INLINE float array_sum(const float *x, size_t count) {
    Vector sums = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        sums += vector_load(x + i);
    }
    float sum = vector_reduce_sum(sums);
    for (; i < count; i++) {
        sum += x[i];
    }
    return sum;
}
