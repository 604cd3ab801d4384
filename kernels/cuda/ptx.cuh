// The inline PTX of all kernels. The simulator defines SIMULATED_PTX and its own models of these
// wrappers; the "ptx" self-check cases hold both to the fragment layouts of the PTX ISA.
//
// Below, group = lane / 4 and pair = 2 * (lane % 4). A register holds two adjacent bf16 values.
#pragma once

#include "kernels/cuda/threads.cuh"

#ifndef SIMULATED_PTX

DEVICE uint32_t get_shared_address(const void *pointer) {
    return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// c += a b for a [16, 16] and b [16, 8] in bf16, and c [16, 8] in fp32.
//   a[i] is row group + 8 (i % 2), from column pair + 8 (i / 2).
//   b0 and b1 are column group, from rows pair and pair + 8.
//   c[i] is row group + 8 (i / 2), column pair + i % 2.
DEVICE void ptx_mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

// Loads four [8, 8] bf16 matrices from shared memory. `row` is row lane % 8 of matrix lane / 8.
// fragments[i] receives row group, from column pair, of matrix i or of its transpose.
template <bool TRANSPOSE = false>
DEVICE void ptx_load_matrices(uint32_t (&fragments)[4], const void *row) {
    if constexpr (TRANSPOSE) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]),
                       "=r"(fragments[3])
                     : "r"(get_shared_address(row))
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(fragments[0]), "=r"(fragments[1]), "=r"(fragments[2]),
                       "=r"(fragments[3])
                     : "r"(get_shared_address(row))
                     : "memory");
    }
}

// Transposes an [8, 8] bf16 matrix of which `fragment` is row group, from column pair.
DEVICE uint32_t ptx_transpose(uint32_t fragment) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(fragment));
    return fragment;
}

// Starts copying 16 bytes from global to shared memory. Unless `is_valid`, it reads nothing and
// writes zeros.
DEVICE void ptx_copy_async(void *destination, const void *source, bool is_valid) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(get_shared_address(destination)), "l"(source), "r"(is_valid ? 16 : 0)
                 : "memory");
}

// Waits for this thread's copies. Other threads may read them after a barrier.
DEVICE void ptx_wait_for_copies() {
    asm volatile("cp.async.wait_all;" ::: "memory");
}

// 2^x in one instruction; subnormal results are flushed to 0.
DEVICE float ptx_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

#endif

constexpr float LOG2_E = 1.44269504f;
