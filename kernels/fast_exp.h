// e^x for x <= 88, in a form that compilers vectorize without fast-math. NaN propagates.
#pragma once

#include "kernels/portable.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

HOST_DEVICE_INLINE float fast_exp(float x) {
#ifdef __CUDA_ARCH__
    return expf(x);
#else
    // x = n ln 2 + r. Adding 1.5 * 2^23 rounds n into the low bits of `shifted`.
    float shifted = x * 1.442695041f + 12582912.0f;
    float n = shifted - 12582912.0f;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    float series = 1.0f / 720 * r + 1.0f / 120;
    series = series * r + 1.0f / 24;
    series = series * r + 1.0f / 6;
    series = series * r + 0.5f;
    series = series * r + 1.0f;
    series = series * r + 1.0f;
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 127U) << 23;
    float power;
    memcpy(&power, &bits, sizeof power);
    return x < -80.0f ? 0.0f : series * power; // flushing to 0 also avoids slow denormals
#endif
}
