// bfloat16, for the simulator.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>

struct __nv_bfloat16 {
    uint16_t bits;
};

// Rounds to the nearest, and ties to even.
inline __nv_bfloat16 __float2bfloat16(float value) {
    uint32_t bits = std::bit_cast<uint32_t>(value);
    uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    return {static_cast<uint16_t>(value != value ? 0x7fff : rounded)};
}

inline float __bfloat162float(__nv_bfloat16 value) {
    return std::bit_cast<float>(static_cast<uint32_t>(value.bits) << 16);
}

struct alignas(4) __nv_bfloat162 {
    __nv_bfloat16 x, y;
};

inline __nv_bfloat162 __floats2bfloat162_rn(float x, float y) {
    return {__float2bfloat16(x), __float2bfloat16(y)};
}

template <typename Combine>
__nv_bfloat162 combine_pairs(__nv_bfloat162 a, __nv_bfloat162 b, Combine combine) {
    return __floats2bfloat162_rn(combine(__bfloat162float(a.x), __bfloat162float(b.x)),
                                 combine(__bfloat162float(a.y), __bfloat162float(b.y)));
}

inline __nv_bfloat162 __hadd2(__nv_bfloat162 a, __nv_bfloat162 b) {
    return combine_pairs(a, b, std::plus());
}

inline __nv_bfloat162 __hmul2(__nv_bfloat162 a, __nv_bfloat162 b) {
    return combine_pairs(a, b, std::multiplies());
}

inline __nv_bfloat162 __hmax2(__nv_bfloat162 a, __nv_bfloat162 b) {
    return combine_pairs(a, b, fmaxf);
}
