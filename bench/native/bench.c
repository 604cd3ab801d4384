// The benchmark table, and validation of the settings.
#include "bench/native/workload.h"

const BenchSettings bench_defaults = {.repeat_count = 15,
                                      .sequence_count = 64,
                                      .node_count = 419,
                                      .edge_count = 173633,
                                      .graph_count = 1,
                                      .hidden_size = 256,
                                      .step_count = 1};

#define BENCH_NAME(id, name) name,
const char *const bench_names[] = {"all", BENCH_LIST(BENCH_NAME) NULL};

#define BENCH_FUNCTION(id, name) bench_##id,
static Benchmark *const benchmarks[] = {NULL, BENCH_LIST(BENCH_FUNCTION)};

static Status check_range(const char *name, int value, int minimum, int maximum) {
    if (value < minimum || value > maximum) {
        return error_input("--%s must be from %d to %d, not %d", name, minimum, maximum, value);
    }
    return STATUS_OK;
}

static Status check_settings(BenchSettings settings) {
    TRY(check_range("repeats", settings.repeat_count, 1, 100000));
    TRY(check_range("steps", settings.step_count, 1, 1000));
    TRY(check_range("sequences", settings.sequence_count, 1, 1024));
    TRY(check_range("nodes", settings.node_count, 2, 2000000));
    TRY(check_range("edges", settings.edge_count, 0, 100000000));
    TRY(check_range("graphs", settings.graph_count, 1, settings.node_count / 2));
    TRY(check_range("hidden", settings.hidden_size, 64, 512));
    if (settings.hidden_size % 64 != 0) {
        return error_input("--hidden must be a multiple of 64, not %d", settings.hidden_size);
    }
    return STATUS_OK;
}

Status bench_run_one(json_t *results, Device *device, Benchmark *benchmark,
                     BenchSettings settings) {
    TRY(check_settings(settings));
    g_autoptr(Tape) inputs = tape_new(device);
    g_autoptr(BenchRecord) record = bench_record_new(settings.save_path);
    tape_begin(inputs, true);
    g_autoptr(json_t) new_results = json_array();
    TRY(benchmark(&(Workload){settings, device, inputs, {.state = 1}, new_results, record}));
    TRY(device_synchronize(device));
    json_array_extend(results, new_results);
    return bench_record_write(record);
}

Status bench_run(json_t *results, Device *device, int benchmark_index, BenchSettings settings) {
    for (int i = 1; bench_names[i]; i++) {
        TRY(benchmark_index == 0 || benchmark_index == i
                ? bench_run_one(results, device, benchmarks[i], settings)
                : STATUS_OK);
    }
    return STATUS_OK;
}
