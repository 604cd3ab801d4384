// Random inputs and the timer.
#include "bench/native/workload.h"

#include <stdlib.h>

enum { WARMUP_CALL_COUNT = 2, SAMPLE_MICROSECONDS = 2000 };
// As in training, the host then prepares a call while the GPU runs the previous one.
enum { GPU_SAMPLE_MICROSECONDS = 20000 };

// Datasheet rates of the H100 SXM, per millisecond.
constexpr double H100_BYTE_RATE = 3.35e9;
constexpr double H100_BF16_FLOP_RATE = 989e9;

#define WORKLOAD_DEFINE(name, Op)                                                                  \
    void workload_run_##name(Device *device, const void *op) {                                     \
        DEVICE_RUN(device, name, op);                                                              \
    }
KERNEL_LIST(WORKLOAD_DEFINE)
CPU_KERNEL_LIST(WORKLOAD_DEFINE)

float *workload_make_random_floats(Workload *workload, size_t count) {
    g_autofree float *host = g_new(float, count);
    for (size_t i = 0; i < count; i++) {
        host[i] = random_uniform(&workload->random, -1.0f, 1.0f);
    }
    return tape_upload(workload->inputs, host, count * sizeof *host);
}

Dropout workload_make_dropout(Workload *workload, int row_count) {
    uint32_t key = (uint32_t)random_next(&workload->random);
    return tape_make_dropout(workload->inputs, 0.1, &key, (int32_t[]){0, row_count}, 1);
}

// Returns the mean microseconds per call. The device stores any error, which bench_run_one reports.
static double time_calls(Device *device, TimedFunction *function, const void *argument,
                         int call_count) {
    gint64 start = g_get_monotonic_time();
    for (int call = 0; call < call_count; call++) {
        function(device, argument);
    }
    (void)device_synchronize(device);
    return (double)MAX(g_get_monotonic_time() - start, 1) / call_count;
}

static int compare_times(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static json_t *count_traffic(Workload *workload, const char *name, TimedFunction *function,
                             const void *argument, OpCost cost) {
    Device *device = workload->device;
    size_t start_bytes = 0;
    for (int call = 0; call < 2; call++) { // the first call also initializes
        start_bytes = device->backend->count_traffic();
        time_calls(device, function, argument, 1);
    }
    double bytes = (double)(device->backend->count_traffic() - start_bytes);
    json_t *result =
        json_pack("{ss sf sf}", "op", name, "traffic_mb", bytes / 1e6, "h100_roofline_estimate_ms",
                  MAX(bytes / H100_BYTE_RATE, cost.flop_count / H100_BF16_FLOP_RATE));
    json_array_append_new(workload->results, result);
    return result;
}

json_t *workload_time_function(Workload *workload, const char *name, TimedFunction *function,
                               const void *argument, OpCost cost) {
    Device *device = workload->device;
    if (workload->settings.counts_traffic) {
        return count_traffic(workload, name, function, argument, cost);
    }
    time_calls(device, function, argument, WARMUP_CALL_COUNT);
    // Short calls are timed in batches, to amortize the clock reads and the synchronization.
    int call_count = 1 + (int)((device->is_gpu ? GPU_SAMPLE_MICROSECONDS : SAMPLE_MICROSECONDS) /
                               time_calls(device, function, argument, 1));
    int repeat_count = workload->settings.repeat_count;
    g_autofree double *times = g_new(double, repeat_count);
    for (int i = 0; i < repeat_count; i++) {
        times[i] = time_calls(device, function, argument, call_count) / 1e3;
    }
    qsort(times, repeat_count, sizeof *times, compare_times);
    double median = (times[(repeat_count - 1) / 2] + times[repeat_count / 2]) / 2;

    json_t *result = json_pack("{ss sf sf sf}", "op", name, "ms", median, "min_ms", times[0],
                               "max_ms", times[repeat_count - 1]);
    if (cost.flop_count > 0) {
        json_object_set_new(result, "gflops", json_make_number(cost.flop_count / median / 1e6));
    }
    if (cost.float_count > 0) {
        double bytes = cost.float_count * sizeof(float);
        json_object_set_new(result, "gb_per_s", json_make_number(bytes / median / 1e6));
    }
    json_object_set_new(result, "device", json_make_string(device_get_name(device)));
    json_array_append_new(workload->results, result);
    return result;
}
