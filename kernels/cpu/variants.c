// Runtime dispatch among the instruction sets that the kernels are compiled for.
#include "kernels/cpu/variants.h"

extern const Kernels cpu_avx512_kernels, cpu_avx2_kernels, cpu_baseline_kernels;

static const CpuVariant compiled_variants[] = {
#ifdef __x86_64__
    {"AVX-512", &cpu_avx512_kernels},
    {"AVX2", &cpu_avx2_kernels},
#endif
    {"baseline", &cpu_baseline_kernels},
};

static int count_unsupported(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2")) {
        return 2;
    }
    if (!__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq")) {
        return 1;
    }
#endif
    return 0;
}

int cpu_get_variants(const CpuVariant **variants) {
    int unsupported_count = count_unsupported();
    *variants = compiled_variants + unsupported_count;
    return (int)(sizeof compiled_variants / sizeof *compiled_variants) - unsupported_count;
}

bool cpu_variant_has_bf16([[maybe_unused]] const CpuVariant *variant) {
#ifdef __x86_64__
    return variant->kernels == &cpu_avx512_kernels && __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}
