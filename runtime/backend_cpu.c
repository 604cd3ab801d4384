// The CPU backend: device memory is host memory, and kernels are synchronous.
#include "runtime/backend_cpu.h"

#include "base/parallel.h"
#include "kernels/cpu/variants.h"
#include "runtime/host_memory.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum { ZERO_GRAIN = 1 << 20 };

typedef struct {
    CpuState kernel_state;
    const CpuVariant *variant;
    char description[64];
} CpuDevice;

static const char *cpu_count_devices(int *count) {
    const CpuVariant *variants;
    *count = cpu_get_variants(&variants);
    return NULL;
}

static void cpu_set_precision(void *state, Precision precision) {
    CpuDevice *cpu = state;
    int thread_count = parallel_get_thread_count();
    cpu->kernel_state.bf16 = precision == PRECISION_BF16 && cpu_variant_has_bf16(cpu->variant);
    g_snprintf(cpu->description, sizeof cpu->description, "CPU (%s%s, %d thread%s)",
               cpu->variant->name, cpu->kernel_state.bf16 ? " with bf16" : "", thread_count,
               thread_count == 1 ? "" : "s");
}

static const char *cpu_open(void **state, int ordinal) {
    const CpuVariant *variants;
    int count = cpu_get_variants(&variants);
    if (ordinal < 0 || ordinal >= count) {
        return "the device ordinal names no instruction set that this processor supports";
    }
    CpuDevice *cpu = g_new(CpuDevice, 1);
    cpu->variant = &variants[ordinal];
    cpu_set_precision(cpu, PRECISION_FP32);
    *state = cpu;
    return NULL;
}

static const char *cpu_get_description(void *state) {
    return ((CpuDevice *)state)->description;
}

static const Kernels *cpu_get_kernels(void *state) {
    return ((CpuDevice *)state)->variant->kernels;
}

static void *cpu_allocate(void *, size_t bytes) {
    return host_memory_try_allocate_aligned(bytes);
}

static void cpu_release(void *, void *memory) {
    free(memory);
}

static void zero_chunk(const void *memory, Chunk chunk) {
    memset((char *)memory + chunk.first, 0, chunk.end - chunk.first);
}

static void cpu_zero(void *, void *memory, size_t bytes) {
    parallel_for(bytes, ZERO_GRAIN, zero_chunk, memory);
}

static void cpu_copy(void *, void *destination, const void *source, size_t bytes) {
    if (bytes > 0) {
        memcpy(destination, source, bytes);
    }
}

static const char *cpu_synchronize(void *) {
    return NULL;
}

const Backend cpu_backend = {
    .version = BACKEND_VERSION,
    .count_devices = cpu_count_devices,
    .open = cpu_open,
    .close = g_free,
    .get_description = cpu_get_description,
    .get_kernels = cpu_get_kernels,
    .set_precision = cpu_set_precision,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .zero = cpu_zero,
    .upload = cpu_copy,
    .download = cpu_copy,
    .synchronize = cpu_synchronize,
};
