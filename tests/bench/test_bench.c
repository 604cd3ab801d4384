// The output and the argument validation of `rtlens bench`. No test depends on timing.
#include "tests/support/runs.h"

#include "bench/native/null_backend.h"
#include "bench/native/workload.h"

static double get_number(const json_t *line, const char *key) {
    assert_true(json_is_number(json_object_get(line, key)));
    return json_number_value(json_object_get(line, key));
}

TEST(test_bench_gatv2_reports_time_and_memory) {
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "bench", "gatv2", "--device=cpu", "--nodes=40", "--edges=9000",
                       "--graphs=4", "--skewed", "--repeats=3");
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    assert_int_equal(json_array_size(lines), 1);
    const json_t *line = json_array_get(lines, 0);
    assert_true(0 < get_number(line, "min_ms") &&
                get_number(line, "min_ms") <= get_number(line, "ms"));
    assert_true(get_number(line, "ms") <= get_number(line, "max_ms"));
    assert_true(get_number(line, "peak_mb") > 1);
    assert_true(get_number(line, "edges") == 9000);
    // Four graphs of ten nodes have only so many different edges of 16 types.
    double merged = get_number(line, "merged_edges");
    assert_true(1000 < merged && merged <= 4 * 10 * 9 * 16);
}

// Returns the quoted "op" under which `rtlens bench` reports the quoted `kernel`.
static const char *get_reported_name(const char *kernel) {
    if (strstr(kernel, "l2_normalize")) {
        return strstr(kernel, "forward") ? "\"normalise_forward\"" : "\"normalise_backward\"";
    }
    return strstr(kernel, "gatv2") ? "\"gatv2\"" : kernel;
}

TEST(test_bench_all_covers_every_kernel) {
#define KERNEL_NAME(name, Op) "\"" #name "\"",
    static const char *const kernels[] = {KERNEL_LIST(KERNEL_NAME)};
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "bench", "all", "--device=cpu", "--sequences=2", "--nodes=9",
                       "--edges=0", "--repeats=1");
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        assert_contains(result->out, get_reported_name(kernels[i]));
    }
}

TEST(test_bench_rejects_invalid_settings) {
    static const char *const settings[][2] = {
        {"--nodes=1", "--nodes must be from 2"},   {"--edges=-1", "--edges must be from 0"},
        {"--hidden=100", "a multiple of 64"},      {"--graphs=400", "--graphs must be from 1"},
        {"--repeats=0", "--repeats must be from"}, {"--precision=fp8", "fp32, bf16"}};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        g_autoptr(ProcessResult) result =
            run_process(RTLENS, "bench", "gatv2", "--device=cpu", settings[i][0]);
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, settings[i][1]);
    }
    g_autoptr(ProcessResult) result = run_process(RTLENS, "bench", "softmax");
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "attention");
}

TEST(test_bench_rejects_graph_with_wrong_shape) {
    const char *path = get_temp_path("graph.safetensors");
    assert_ok(safetensors_write(path, &(NamedTensor){"edges", {2, {INT32_MAX, 0}}, NULL}, 1, NULL));
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "bench", "gatv2", "--device=cpu", "--graph", path);
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "has shape [2147483647, 0], not [0, 3]");
}

static Status exhaust_memory(Workload *workload) {
    tape_alloc_floats(workload->inputs, (size_t)1 << 58);
    return bench_cross_entropy(workload);
}

TEST(test_bench_failure_keeps_earlier_results) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    g_autoptr(json_t) results = json_array();
    assert_ok(bench_run_one(results, device, bench_cross_entropy, bench_defaults));
    assert_int_equal(bench_run_one(results, device, exhaust_memory, bench_defaults), STATUS_FAILED);
    assert_int_equal(json_array_size(results), 1);
}

TEST(test_null_backend_counts_replay_as_one_launch) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open_backend(&device, &null_backend, 0));
    float *memory = device_allocate(device, 64);
    static const int row_counts[] = {1, 1, 2, 1};
    static const int expected_totals[] = {3, 4, 7, 8};
    for (size_t step = 0; step < G_N_ELEMENTS(row_counts); step++) {
        device_set_graph_capture(device, true);
        device_zero(device, memory, 64);
        for (int i = 0; i < 2; i++) {
            DEVICE_RUN(device, column_sum, &(ColumnSumOp){memory, memory + 1, row_counts[step], 1});
        }
        assert_ok(device_synchronize(device));
        NullCounters counters = null_backend_get_counters(device->context.state);
        assert_int_equal(counters.launch_count, expected_totals[step]);
        assert_int_equal(counters.blocking_read_count, step + 1);
    }
}

TEST(test_bench_host_reports_each_stage_and_total) {
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "bench", "host", "--config",
                                                     SMOKE_CONFIG, "--data", get_example_dataset());
    static const char *const stages[] = {"setup",  "text",       "local", "glide",
                                         "router", "evaluation", "total"};
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    assert_int_equal(json_array_size(lines), G_N_ELEMENTS(stages));
    double launch_count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        const json_t *line = json_array_get(lines, i);
        assert_string_equal(json_string_value(json_object_get(line, "stage")), stages[i]);
        assert_true(get_number(line, "seconds") > 0 && get_number(line, "uploaded_mb") > 0);
        assert_true(i == 0 || get_number(line, "blocking_reads") > 0);
        launch_count += get_number(line, "launches");
    }
    const json_t *total = json_array_get(lines, G_N_ELEMENTS(stages) - 1);
    assert_true(launch_count == 2 * get_number(total, "launches"));
}

// Returns the lines of the smoke config with `epoch_count` epochs in every stage.
static json_t *profile_epochs(int epoch_count) {
    g_autofree char *count = g_strdup_printf("%d", epoch_count);
    g_autoptr(ProcessResult) result = run_process_ok(
        RTLENS, "bench", "host", "--config", SMOKE_CONFIG, "--data", get_example_dataset(),
        make_override("text.epochs", count), make_override("local.epochs", count),
        make_override("glide.epochs", count), make_override("router.epochs", count), "text.batch=2",
        "local.batch=2", "glide.batch=1", "router.batch=1");
    return parse_json_lines(result->out);
}

// Direct launches would cost dozens per step, and reads would grow with the requests.
TEST(test_bench_host_later_epochs_replay_graphs_with_few_reads) {
    enum { EXTRA_EPOCHS = 10, MAX_LAUNCHES_PER_EPOCH = 200, MAX_READS_PER_EPOCH = 4 };
    g_autoptr(json_t) shorter = profile_epochs(10);
    g_autoptr(json_t) longer = profile_epochs(10 + EXTRA_EPOCHS);
    for (size_t stage = 1; stage <= 4; stage++) {
        const json_t *before = json_array_get(shorter, stage);
        const json_t *after = json_array_get(longer, stage);
        assert_true(get_number(after, "launches") - get_number(before, "launches") <=
                    EXTRA_EPOCHS * MAX_LAUNCHES_PER_EPOCH);
        assert_true(get_number(after, "blocking_reads") - get_number(before, "blocking_reads") <=
                    EXTRA_EPOCHS * MAX_READS_PER_EPOCH);
    }
}

TEST(test_bench_host_rejects_options_of_other_benchmarks) {
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "bench", "host", "--config", SMOKE_CONFIG, "--data=.", "--nodes=9");
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "bench host --config FILE --data DIR");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_bench_gatv2_reports_time_and_memory),
        cmocka_unit_test(test_bench_all_covers_every_kernel),
        cmocka_unit_test(test_bench_rejects_invalid_settings),
        cmocka_unit_test(test_bench_rejects_graph_with_wrong_shape),
        cmocka_unit_test(test_bench_failure_keeps_earlier_results),
        cmocka_unit_test(test_null_backend_counts_replay_as_one_launch),
        cmocka_unit_test(test_bench_host_reports_each_stage_and_total),
        cmocka_unit_test(test_bench_host_later_epochs_replay_graphs_with_few_reads),
        cmocka_unit_test(test_bench_host_rejects_options_of_other_benchmarks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
