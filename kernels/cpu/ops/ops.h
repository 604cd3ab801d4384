// Shared by the CPU kernels. Each file is compiled once per CPU_VARIANT, so exported names go
// through CPU(), which turns `matmul` into `cpu_avx2_matmul`.
#pragma once

#include "base/parallel.h"
#include "kernels/kernels.h"

#define CPU_JOIN(variant, name) cpu_##variant##_##name
#define CPU_EXPAND(variant, name) CPU_JOIN(variant, name)
#define CPU(name) CPU_EXPAND(CPU_VARIANT, name)

// Forces inlining, so that constant arguments propagate into the function's loops.
#define INLINE static inline __attribute__((always_inline, unused))

// NOLINTNEXTLINE(bugprone-macro-parentheses): an argument is a type
#define CPU_DECLARE(name, Op) void CPU(name)(const KernelContext *context, const Op *op);
KERNEL_LIST(CPU_DECLARE)
CPU_KERNEL_LIST(CPU_DECLARE)

// A single-threaded GEMM that uses no workspace.
void CPU(matmul_serial)(const MatmulOp *op);
// Applies `activation` to `count` values in place, on the calling thread.
void CPU(activate_serial)(float *values, int count, Activation activation);

INLINE float *get_workspace_floats(const KernelContext *context, size_t count) {
    return context->get_workspace(context->owner, size_max(count, 1) * sizeof(float));
}

// y += scale x
INLINE void add_scaled(float *y, const float *x, float scale, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        y[i] += scale * x[i];
    }
}

// y = scale x
INLINE void set_scaled(float *y, const float *x, float scale, size_t count) {
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        y[i] = scale * x[i];
    }
}

// sums += each of x's rows, in order.
INLINE void add_rows(float *sums, const float *x, size_t row_count, size_t column_count,
                     size_t stride) {
    for (size_t row = 0; row < row_count; row++) {
        add_scaled(sums, x + row * stride, 1.0f, column_count);
    }
}
