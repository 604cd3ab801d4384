// Models of the wrappers in kernels/cuda/ptx.cuh, from the fragment layouts of the PTX ISA.
// Shared memory is read before the warp synchronizes, so no wrapper hides a missing barrier.
#pragma once

#include "tests/simulator/simulator.h"

#include <bit>
#include <cmath>
#include <cstring>

#define SIMULATED_PTX

inline void ptx_mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1,
                    int line = __builtin_LINE()) {
    const auto *lanes = simulator::warp_exchange_words({a[0], a[1], a[2], a[3], b0, b1}, line);
    unsigned group = threadIdx.x % 32 / 4;
    for (unsigned i = 0; i < 4; i++) {
        unsigned column = threadIdx.x % 4 * 2 + i % 2;
        for (unsigned pair = 0; pair < 8; pair++) {
            uint32_t left = lanes[4 * group + pair % 4][i / 2 + pair / 4 * 2];
            uint32_t right = lanes[4 * column + pair % 4][4 + pair / 4];
            c[i] +=
                std::bit_cast<float>(left << 16) * std::bit_cast<float>(right << 16) +
                std::bit_cast<float>(left & 0xffff0000) * std::bit_cast<float>(right & 0xffff0000);
        }
    }
}

template <bool TRANSPOSE = false>
void ptx_load_matrices(uint32_t (&fragments)[4], const void *row, int line = __builtin_LINE()) {
    simulator::require_shared_vector(row, line);
    simulator::LaneWords words = {};
    memcpy(words.data(), row, 16);
    const auto *rows = simulator::warp_exchange_words(words, line);
    unsigned group = threadIdx.x % 32 / 4;
    unsigned pair = threadIdx.x % 4;
    for (unsigned i = 0; i < 4; i++) {
        auto get_element = [&](unsigned r) {
            return rows[8 * i + r][group / 2] >> group % 2 * 16 & 0xffff;
        };
        fragments[i] = TRANSPOSE ? get_element(2 * pair) | get_element(2 * pair + 1) << 16
                                 : rows[8 * i + group][pair];
    }
}

inline uint32_t ptx_transpose(uint32_t fragment, int line = __builtin_LINE()) {
    const uint32_t *lanes = simulator::warp_exchange(~0U, fragment, line);
    unsigned group = threadIdx.x % 32 / 4;
    auto get_element = [&](unsigned row) {
        return lanes[4 * row + group / 2] >> group % 2 * 16 & 0xffff;
    };
    return get_element(threadIdx.x % 4 * 2) | get_element(threadIdx.x % 4 * 2 + 1) << 16;
}

inline void ptx_copy_async(void *destination, const void *source, bool is_valid,
                           int line = __builtin_LINE()) {
    simulator::require_shared_vector(destination, line);
    if (reinterpret_cast<uintptr_t>(source) % 16) {
        simulator::fail("the source of cp.async is not 16-byte aligned at line %d", line);
    }
    simulator::start_copy(destination, is_valid ? source : nullptr);
}

inline void ptx_wait_for_copies() {
    simulator::finish_copies();
}

inline float ptx_exp2(float x) {
    return x < -126 ? 0 : exp2f(x);
}
