// Sweeps that run on this machine.
#include "tests/sweep/fixture.h"

#include "trainer/run_directory.h"

#define LONG_SCHEDULE "text.epochs=1000000,1"

static void assert_same_model(const char *directory, const char *other) {
    g_autofree char *first = g_build_filename(directory, "model.safetensors", NULL);
    g_autofree char *second = g_build_filename(other, "model.safetensors", NULL);
    process_result_free(run_process_ok("/usr/bin/env", "cmp", first, second));
}

TEST(test_sweep_shared_stages_match_standalone_run) {
    const char *config = write_quick_config("ablation", "");
    g_autoptr(json_t) runs = run_sweep_ok(config, "router.hidden=8,16,24");
    assert_int_equal(count_in_logs(runs, "text: trained"), 1);
    assert_int_equal(count_in_logs(runs, "local: trained"), 1);
    assert_int_equal(count_in_logs(runs, "glide: trained"), 1);
    assert_int_equal(count_in_logs(runs, "router: trained"), 3);

    const char *standalone_directory = get_temp_path("alone");
    g_autoptr(json_t) results = parse_output_lines(
        run_process_ok(RTLENS, "train", config, "router.hidden=24",
                       make_override("out", standalone_directory), "--format=json"));
    assert_same_model(get_string_field(runs, 2, "directory"), standalone_directory);
    const json_t *row = json_array_get(runs, 2);
    const json_t *standalone = json_array_get(results, 0);
    assert_true(json_equal(json_object_get(row, "validation_mrr"),
                           json_object_get(json_object_get(standalone, "validation"), "mrr")));
    assert_true(json_equal(json_object_get(row, "test_mrr"),
                           json_object_get(json_object_get(standalone, "test"), "mrr")));
}

TEST(test_sweep_reuses_runs_with_same_fingerprint) {
    const char *config = write_quick_config("growing", "");
    g_autoptr(json_t) first = run_sweep_ok(config, "router.lr=1e-3");
    assert_string_equal(
        join_column(get_sweep_status(config, "router.lr=2e-3,0.001", "seed=36,1"), "state"),
        "waiting|waiting|done|waiting");
    g_autoptr(json_t) runs = run_sweep_ok(config, "router.lr=2e-3,0.001");
    assert_string_equal(get_string_field(runs, 1, "directory"),
                        get_string_field(first, 0, "directory"));
    assert_int_equal(count_in_logs(runs, "--- started"), 2);
    assert_contains(read_file_or_empty(get_string_field(runs, 1, "directory"), "results.json"),
                    "\"name\": \"router.lr=0.001\"");

    write_quick_config("growing", "checkpoint_seconds: 7\n");
    assert_string_equal(join_column(get_sweep_status(config, "router.lr=2e-3,0.001"), "state"),
                        "done|done");
    write_quick_config("growing", "router: {margin: 0.4}\n");
    assert_string_equal(join_column(get_sweep_status(config, "router.lr=2e-3,0.001"), "state"),
                        "waiting|waiting");
}

TEST(test_sweep_rejects_results_of_other_run) {
    const char *config = write_quick_config("moved", "");
    g_autoptr(json_t) done = run_sweep_ok(config, "seed=1");
    g_autoptr(json_t) other = get_sweep_status(config, "seed=2");
    assert_int_equal(
        g_rename(get_string_field(done, 0, "directory"), get_string_field(other, 0, "directory")),
        0);
    assert_contains(join_column(get_sweep_status(config, "seed=2"), "cause"), "seed was 1, not 2");
}

TEST(test_sweep_continues_after_failure) {
    const char *config = write_quick_config("failing", "");
    const char *grid = "held_back.ips=[absent],[spi]";
    for (int attempt = 1; attempt <= 2; attempt++) {
        g_autoptr(ProcessResult) result = run_process(RTLENS, "sweep", config, grid);
        g_autoptr(json_t) runs = get_sweep_status(config, grid);
        assert_int_equal(result->exit_status, 1);
        assert_contains(result->err, "1 of 2 runs did not finish");
        assert_contains(result->out, "'absent' is not a training IP");
        assert_contains(result->out, get_string_field(runs, 0, "log"));
        assert_contains(result->out, ": 1 failed, 1 done\n");
        assert_int_equal(count_in_logs(runs, "--- started"), attempt + 1);
    }
}

TEST(test_concurrent_sweeps_train_each_stage_once) {
    const char *config = write_quick_config("racing", "");
    GPid first = start_sweep(config, "text.epochs=3", "router.hidden=8,16,24");
    GPid second = start_sweep(config, "text.epochs=3", "router.hidden=8,16,24");
    assert_int_equal(wait_for_exit_status(first), 0);
    assert_int_equal(wait_for_exit_status(second), 0);
    g_autoptr(json_t) runs = get_sweep_status(config, "text.epochs=3", "router.hidden=8,16,24");
    assert_int_equal(count_in_logs(runs, "text: trained"), 1);
    assert_int_equal(count_in_logs(runs, "router: trained"), 3);
    assert_int_equal(count_in_logs(runs, "error"), 0);
}

// A negative `pid_sign` signals the whole process group, as a terminal does.
static void assert_signal_stops_sweep(const char *name, int pid_sign, int signal_number,
                                      int expected_status) {
    const char *config = write_quick_config(name, "");
    g_autoptr(json_t) runs = get_sweep_status(config, LONG_SCHEDULE);
    GPid sweep = start_sweep(config, LONG_SCHEDULE);
    wait_for_log_count(runs, "train the encoders", 1);
    assert_string_equal(join_column(get_sweep_status(config, LONG_SCHEDULE), "state"),
                        "running|waiting");
    assert_int_equal(kill(pid_sign * sweep, signal_number), 0);
    assert_int_equal(wait_for_exit_status(sweep), expected_status);
    while (g_str_has_prefix(join_column(get_sweep_status(config, LONG_SCHEDULE), "state"),
                            "running")) {
        g_usleep(10000);
    }
    assert_string_equal(join_column(get_sweep_status(config, LONG_SCHEDULE), "state"),
                        "stopped|waiting");
}

TEST(test_sweep_stops_on_sigint) {
    assert_signal_stops_sweep("ctrl-c", -1, SIGINT, 1);
}

TEST(test_sweep_stops_on_sigterm) {
    assert_signal_stops_sweep("term", 1, SIGTERM, 1);
}

TEST(test_sweep_child_stops_on_parent_death) {
    assert_signal_stops_sweep("kill", 1, SIGKILL, 128 + SIGKILL);
}

// Makes the finished run in `directory` one of training version 1. Returns its new directory.
static const char *downgrade_run(const char *directory) {
    g_autoptr(json_t) record = run_directory_read_record(directory);
    g_autofree char *record_path = g_build_filename(directory, "run.json", NULL);
    g_autofree char *hash = run_compute_hash(json_object_get(record, "identity"));
    g_autofree char *name = g_strdup_printf("older/run_%.10s", hash);
    json_object_del(record, "training_version");
    assert_ok(json_write_file(record_path, record));
    assert_int_equal(g_rename(directory, get_temp_path(name)), 0);
    return get_temp_path(name);
}

TEST(test_sweep_retrains_runs_of_older_training_version) {
    const char *config = write_quick_config("older", "model: text\nsplits: []\n");
    const char *directory = join_column(run_sweep_ok(config), "directory");
    const char *old_directory = downgrade_run(directory);
    assert_string_equal(join_column(get_sweep_status(config), "state"), "stale");

    g_autofree char *results_path = g_build_filename(old_directory, "results.json", NULL);
    assert_int_equal(g_rename(results_path, get_temp_path("results")), 0);
    assert_string_equal(join_column(get_sweep_status(config), "directory"), old_directory);
    assert_int_equal(g_rename(get_temp_path("results"), results_path), 0);

    assert_string_equal(join_column(run_sweep_ok(config), "directory"), directory);
    assert_string_equal(join_column(get_sweep_status(config), "state"), "done");
    assert_true(file_exists(results_path));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_sweep_shared_stages_match_standalone_run),
        cmocka_unit_test(test_sweep_reuses_runs_with_same_fingerprint),
        cmocka_unit_test(test_sweep_rejects_results_of_other_run),
        cmocka_unit_test(test_sweep_continues_after_failure),
        cmocka_unit_test(test_concurrent_sweeps_train_each_stage_once),
        cmocka_unit_test(test_sweep_stops_on_sigint),
        cmocka_unit_test(test_sweep_stops_on_sigterm),
        cmocka_unit_test(test_sweep_child_stops_on_parent_death),
        cmocka_unit_test(test_sweep_retrains_runs_of_older_training_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
