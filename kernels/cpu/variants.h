// The CPU kernels, as compiled for each instruction set.
#pragma once

#include "kernels/kernels.h"

// What KernelContext.state points to.
typedef struct {
    bool bf16; // set only if cpu_variant_has_bf16
} CpuState;

typedef struct {
    const char *name;
    const Kernels *kernels;
} CpuVariant;

// Sets `*variants` to those that this processor supports, fastest first, and returns their count.
int cpu_get_variants(const CpuVariant **variants);

// Returns whether `variant` can use bf16 GEMM instructions on this processor.
bool cpu_variant_has_bf16(const CpuVariant *variant);
