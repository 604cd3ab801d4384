// Vectorized loads and stores between registers and 16-byte-aligned memory.
#pragma once

#include "kernels/cuda/threads.cuh"

#include <cuda_bf16.h>

using Bf16 = __nv_bfloat16;

DEVICE Bf16 *as_bf16(uint16_t *bits) {
    return reinterpret_cast<Bf16 *>(bits);
}

DEVICE const Bf16 *as_bf16(const uint16_t *bits) {
    return reinterpret_cast<const Bf16 *>(bits);
}

DEVICE uint32_t as_bits(__nv_bfloat162 pair) {
    return *reinterpret_cast<uint32_t *>(&pair);
}

DEVICE __nv_bfloat162 as_pair(uint32_t bits) {
    return *reinterpret_cast<__nv_bfloat162 *>(&bits);
}

DEVICE uint32_t pack_bf16(float low, float high) {
    return as_bits(__floats2bfloat162_rn(low, high));
}

DEVICE float unpack_low_bf16(uint32_t pair) {
    return __uint_as_float(pair << 16);
}

DEVICE float unpack_high_bf16(uint32_t pair) {
    return __uint_as_float(pair & 0xffff0000U);
}

template <int COUNT> struct alignas(2 * COUNT) Bf16Vector {
    uint32_t pairs[COUNT / 2];

    DEVICE float get(int index) const {
        return index % 2 ? unpack_high_bf16(pairs[index / 2]) : unpack_low_bf16(pairs[index / 2]);
    }
};
using Bf16x4 = Bf16Vector<4>;
using Bf16x8 = Bf16Vector<8>;

DEVICE float4 load_float4(const Bf16 *source) {
    Bf16x4 packed = *reinterpret_cast<const Bf16x4 *>(source);
    return make_float4(packed.get(0), packed.get(1), packed.get(2), packed.get(3));
}

DEVICE float4 load_float4(const float *source) {
    return *reinterpret_cast<const float4 *>(source);
}

DEVICE void store_float4(float *destination, float4 vector) {
    *reinterpret_cast<float4 *>(destination) = vector;
}

DEVICE void store_float4(Bf16 *destination, float4 vector) {
    *reinterpret_cast<Bf16x4 *>(destination) = {
        {pack_bf16(vector.x, vector.y), pack_bf16(vector.z, vector.w)}};
}

// The elements of one row that a lane holds in registers.
template <int COUNT> struct RowFragment {
    float at[COUNT];

    DEVICE float4 get_float4(int index) const {
        return make_float4(at[4 * index], at[4 * index + 1], at[4 * index + 2], at[4 * index + 3]);
    }

    DEVICE void set_float4(int index, float4 values) {
        at[4 * index] = values.x;
        at[4 * index + 1] = values.y;
        at[4 * index + 2] = values.z;
        at[4 * index + 3] = values.w;
    }

    // `step` is the stride between consecutive float4s, in floats.
    DEVICE void load(const float *source, int step = 4) {
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++) {
            set_float4(i, load_float4(source + i * step));
        }
    }

    DEVICE void store(float *destination, int step = 4) const {
#pragma unroll
        for (int i = 0; i < COUNT / 4; i++) {
            store_float4(destination + i * step, get_float4(i));
        }
    }

    DEVICE void load(const Bf16 *source) {
#pragma unroll
        for (int i = 0; i < COUNT / 8; i++) {
            Bf16x8 packed = reinterpret_cast<const Bf16x8 *>(source)[i];
#pragma unroll
            for (int j = 0; j < 8; j++) {
                at[8 * i + j] = packed.get(j);
            }
        }
    }

    DEVICE void store(Bf16 *destination) const {
#pragma unroll
        for (int i = 0; i < COUNT / 8; i++) {
            Bf16x8 packed;
#pragma unroll
            for (int j = 0; j < 4; j++) {
                packed.pairs[j] = pack_bf16(at[8 * i + 2 * j], at[8 * i + 2 * j + 1]);
            }
            reinterpret_cast<Bf16x8 *>(destination)[i] = packed;
        }
    }

    DEVICE float sum() const {
        float total = 0.0f;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            total += at[i];
        }
        return total;
    }

    DEVICE void scale(float factor) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            at[i] *= factor;
        }
    }

    DEVICE void add(const RowFragment &other, float factor = 1.0f) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            at[i] += factor * other.at[i];
        }
    }

    DEVICE RowFragment multiply(const RowFragment &other) const {
        RowFragment product;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            product.at[i] = at[i] * other.at[i];
        }
        return product;
    }

    DEVICE float dot(const RowFragment &other) const {
        float total = 0.0f;
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            total += at[i] * other.at[i];
        }
        return total;
    }
};
