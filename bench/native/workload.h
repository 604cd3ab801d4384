// What every benchmark uses: random inputs on the device, and a timer.
#pragma once

#include "bench/native/bench.h"
#include "bench/native/record.h"

struct Workload {
    BenchSettings settings;
    Device *device;
    Tape *inputs; // owns the benchmark's memory
    Random random;
    json_t *results;
    BenchRecord *record; // or NULL
};

// Returns device memory with values uniform in [-1, 1].
float *workload_make_random_floats(Workload *workload, size_t count);
Dropout workload_make_dropout(Workload *workload, int row_count);

// The minimum work of one call, for the roofline. A field that is 0 is not reported.
typedef struct {
    double flop_count;
    double float_count; // read and written
} OpCost;

typedef void TimedFunction(Device *device, const void *argument);

// Times `function`, appends the result to workload->results, and returns it so that the caller can
// add fields.
json_t *workload_time_function(Workload *workload, const char *name, TimedFunction *function,
                               const void *argument, OpCost cost);

// TIME_KERNEL(workload, adamw, &op, (OpCost){...})
#define TIME_KERNEL(workload, kernel, ...)                                                         \
    workload_time_function(workload, #kernel, workload_run_##kernel, __VA_ARGS__)
#define WORKLOAD_DECLARE(name, Op) TimedFunction workload_run_##name;
KERNEL_LIST(WORKLOAD_DECLARE)
CPU_KERNEL_LIST(WORKLOAD_DECLARE)

// X(identifier, name on the command line), in the order of `bench all`. gatv2 is first, so that the
// process's peak memory is its own, and convolution last, because a GPU without cuDNN fails there.
// clang-format off
#define BENCH_LIST(X) \
    X(gatv2, "gatv2") X(matmul, "matmul") X(attention, "attention") \
    X(layer_norm, "layer_norm") X(gelu, "gelu") X(column_sum, "column_sum") \
    X(rope, "rope") X(geglu, "geglu") \
    X(copy, "copy") X(gather, "gather") X(l2_normalize, "normalise") \
    X(mixture, "mixture") X(loss, "loss") X(adamw, "adamw") \
    X(max_pool, "max_pool") X(gru, "gru") X(cross_entropy, "cross_entropy") \
    X(batching, "batching") X(convolution, "convolution")
// clang-format on
#define BENCH_DECLARE(id, name) Status bench_##id(Workload *workload);
BENCH_LIST(BENCH_DECLARE)
