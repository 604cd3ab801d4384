// LSD radix sort on a bit field of each key, several times faster than a comparison sort.
#pragma once

#include <stdint.h>
#include <string.h>

// Sorts stably by the `bit_count` bits from `shift` up; all higher bits must be 0. `scratch` has
// `count` elements. Returns whichever of `keys` and `scratch` holds the result.
uint64_t *radix_sort(uint64_t *keys, uint64_t *scratch, int count, int shift, int bit_count);

// Returns an integer with the same order as `value`. +0 and -0 have the same key.
static inline uint32_t radix_encode_float(float value) {
    uint32_t bits = 0;
    value += 0.0f;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}
