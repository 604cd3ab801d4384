// Dropout masks are computed from a hash, so the backward pass needs no saved mask and the result
// does not depend on how a batch is sharded.
#pragma once

#include "kernels/kernels.h"
#include "kernels/portable.h"

// A 32-bit bijection with full avalanche.
HOST_DEVICE_INLINE uint32_t hash_mix(uint32_t x) {
    x = (x ^ (x >> 16)) * 0x7feb352dU;
    x = (x ^ (x >> 15)) * 0x846ca68bU;
    return x ^ (x >> 16);
}

HOST_DEVICE_INLINE uint32_t hash_combine(uint32_t key, uint32_t value) {
    return hash_mix(key + (value + 1U) * 0x9e3779b9U);
}

typedef struct {
    uint32_t key;
    uint32_t threshold; // an element whose hash is below this is dropped
    float scale;
} DropoutRow;

HOST_DEVICE_INLINE DropoutRow dropout_make_row(Dropout dropout, int row) {
    DropoutRow result = {0, 0, 1.0f};
    if (dropout.rate > 0.0f) {
        result.key = hash_combine(dropout.row_keys[row], dropout.salt);
        result.threshold = (uint32_t)(dropout.rate * 4294967296.0f);
        result.scale = 1.0f / (1.0f - dropout.rate);
    }
    return result;
}

HOST_DEVICE_INLINE bool dropout_is_kept(DropoutRow row, uint32_t column) {
    return hash_combine(row.key, column) >= row.threshold;
}

// Returns 0 for a dropped element and 1 / (1 - rate) for a kept one.
HOST_DEVICE_INLINE float dropout_get_factor(DropoutRow row, uint32_t column) {
    return dropout_is_kept(row, column) ? row.scale : 0.0f;
}
