// Job array tasks, and their submission to a mock sbatch.
#include "tests/sweep/fixture.h"

// Records its arguments, one per line, and the environment variables that tasks would inherit.
static const char mock_sbatch[] = "#!/bin/sh\ncd \"${0%/*}\"\nprintf '%s\\n' \"$@\" >arguments\n"
                                  "printf %s \"$RTLENS\" >program\n"
                                  "printf %s \"$RTLENS_SWEEP_PLAN\" >plan\n"
                                  "echo \"$1 $2 $3 $4\" >>calls\necho 7\n";

static const char *make_slurm_option(void) {
    return make_override("--slurm", write_temp_file("task.sbatch", ""));
}

#define submit_sweep(...)                                                                          \
    run_process("/usr/bin/env", make_override("PATH", get_temp_path("bin")), RTLENS, "sweep",      \
                make_slurm_option(), __VA_ARGS__)

static void install_sbatch(const char *text) {
    assert_int_equal(g_chmod(write_temp_file("bin/sbatch", text), 0755), 0);
}

static const char *read_recorded_value(const char *name) {
    return read_file_or_empty(get_temp_path("bin"), name);
}

#define run_submitted(...)                                                                         \
    run_process("/usr/bin/env", make_override("RTLENS_SWEEP_PLAN", read_recorded_value("plan")),   \
                read_recorded_value("program"), "sweep", __VA_ARGS__)

static void assert_exit(ProcessResult *result, int expected_status, const char *message) {
    assert_contains(result->err, message);
    assert_int_equal(result->exit_status, expected_status);
    process_result_free(result);
}

TEST(test_job_array_trains_shared_stage_once) {
    const char *config = write_quick_config("racing", "");
    const char *grid = "router.hidden=8,16,24";
    g_autoptr(ProcessResult) count = run_process_ok(RTLENS, "sweep", config, grid, "--count");
    assert_string_equal(count->out, "3\n");
    GPid first = start_sweep(config, "text.epochs=3", grid, "--task=0");
    GPid second = start_sweep(config, "text.epochs=3", grid, "--task=2");
    assert_int_equal(wait_for_exit_status(first), 0);
    assert_int_equal(wait_for_exit_status(second), 0);
    json_t *runs = get_sweep_status(config, "text.epochs=3", grid);
    assert_int_equal(count_in_logs(runs, "text: trained"), 1);
    assert_int_equal(count_in_logs(runs, "text: already trained"), 1);
    assert_string_equal(join_column(runs, "state"), "done|waiting|done");
}

TEST(test_job_array_reports_task_failure) {
    const char *config = write_quick_config("failing", "held_back: {ips: [absent]}\n");
    assert_exit(run_process(RTLENS, "sweep", config, "--task=0"), 2,
                "'absent' is not a training IP");
    assert_string_equal(join_column(get_sweep_status(config), "state"), "failed");
    assert_contains(join_column(get_sweep_status(config), "cause"),
                    "'absent' is not a training IP");
}

TEST(test_status_reflects_last_attempt) {
    const char *config = write_quick_config("attempts", "");
    const char *long_schedule = "text.epochs=1000000";
    g_autoptr(json_t) runs = get_sweep_status(config, long_schedule);
    GPid task = start_sweep(config, long_schedule, "--task=0");
    wait_for_log_count(runs, "train the encoders", 1);
    assert_int_equal(kill(task, SIGTERM), 0);
    assert_int_equal(wait_for_exit_status(task), 1);
    assert_string_equal(join_column(get_sweep_status(config, long_schedule), "state"), "stopped");

    task = start_sweep(config, long_schedule, "--task=0");
    wait_for_log_count(runs, "text: resuming", 1);
    assert_string_equal(join_column(get_sweep_status(config, long_schedule), "state"), "running");
    assert_exit(submit_sweep(config, long_schedule), 0, "nothing to submit");
    assert_int_equal(kill(task, SIGKILL), 0);
    assert_int_equal(wait_for_exit_status(task), 128 + SIGKILL);
    assert_string_equal(join_column(get_sweep_status(config, long_schedule), "state"), "failed");
    assert_contains(join_column(get_sweep_status(config, long_schedule), "cause"),
                    "ended without a message");
}

TEST(test_submit_selects_unfinished_runs) {
    install_sbatch(mock_sbatch);
    const char *config = write_quick_config("it's $(a) sweep", "");
    const char *grid = "router.hidden=1,2,3,4,5,6";
    process_result_free(run_process_ok(RTLENS, "sweep", config, grid, "--task=1"));
    g_autofree char *expected =
        g_strjoin("\n", "--array=0,2-5", get_temp_path("task.sbatch"), config, grid, "", NULL);

    g_autoptr(ProcessResult) dry_run = submit_sweep(config, grid, "--dry-run");
    assert_false(file_exists(get_temp_path("it's $(a) sweep/submitted")));
    process_result_free(run_process_ok("/usr/bin/env", make_override("PATH", get_temp_path("bin")),
                                       "/bin/sh", "-c", dry_run->out));
    assert_string_equal(read_recorded_value("arguments"), expected);

    assert_int_equal(g_remove(get_temp_path("bin/arguments")), 0);
    g_autoptr(ProcessResult) result = submit_sweep(config, grid);
    assert_int_equal(result->exit_status, 0);
    assert_string_equal(result->out, "7\n");
    assert_string_equal(read_recorded_value("arguments"), expected);
}

TEST(test_queued_task_ignores_config_edits) {
    install_sbatch(mock_sbatch);
    write_quick_config("edited", "router: {hidden: 12}\n");
    const char *file = write_temp_file("sweep.yaml", "base: edited.yaml\nseeds: [1, 2]\n");
    g_autoptr(json_t) runs = get_sweep_status(file);
    assert_exit(submit_sweep(file), 0, "");
    write_quick_config("edited", "router: {hidden: 20}\n");
    write_temp_file("sweep.yaml", "base: edited.yaml\nseeds: [3, 4, 1, 2]\n");

    assert_exit(run_submitted(file, "--task=1"), 0, "router: trained");
    const char *trained = read_file_or_empty(get_string_field(runs, 1, "directory"), "config.yaml");
    assert_contains(trained, "\nseed: 2\n");
    assert_contains(trained, "\nrouter.hidden: 12\n");
    assert_exit(run_submitted(file, "--task=2"), 2, "runs are 0 to 1");
    assert_exit(run_submitted(file, "seed=5", "--task=0"), 2, "not those that were submitted");
}

TEST(test_queued_task_rejects_changed_dataset) {
    install_sbatch(mock_sbatch);
    const char *config = write_quick_config("mined-again", "");
    const char *copy = get_temp_path("copy");
    const char *data = make_override("data", copy);
    process_result_free(run_process_ok("/usr/bin/env", "cp", "-r", get_example_dataset(), copy));
    assert_exit(submit_sweep(config, data), 0, "");
    const char *before = join_column(get_sweep_status(config, data), "directory");

    const char *mining = write_temp_file("mining.yaml", "split: {by: time}\n");
    process_result_free(run_process_ok(RTLENS, "mine", get_example_repository(), "--out", copy,
                                       "--config", mining));
    assert_exit(run_submitted(config, data, "--task=0"), 2, "has changed since the sweep began");
    assert_string_not_equal(join_column(get_sweep_status(config, data), "directory"), before);
}

TEST(test_submit_fetches_each_encoder_once) {
    install_sbatch(mock_sbatch);
    g_autoptr(ProcessResult) result =
        submit_sweep(write_quick_config("fetching", ""), "text.model=random,/absent", "seed=1,2");
    assert_int_equal(result->exit_status, 0);
    g_auto(GStrv) parts = g_strsplit(result->err, "the runs that need ", -1);
    assert_int_equal(g_strv_length(parts), 2);
    assert_true(g_str_has_prefix(parts[1], "/absent may fail"));
    assert_contains(read_recorded_value("arguments"), "--array=0-3\n");
}

TEST(test_submit_reports_sbatch_failure) {
    const char *config = write_quick_config("rejected", "");
    install_sbatch("#!/bin/sh\necho no such partition >&2\nexit 1\n");
    assert_exit(submit_sweep(config), 1, "no such partition");
    assert_int_equal(g_remove(get_temp_path("bin/sbatch")), 0);
    assert_exit(submit_sweep(config), 1, "error: sbatch: ");
}

TEST(test_submit_skips_queued_runs) {
    install_sbatch("#!/bin/sh\necho \"$1\" >\"${0%/*}/arguments\"\necho Submitted batch job 41\n");
    const char *config = write_quick_config("queued", "");
    assert_exit(submit_sweep(config, "seed=1,2,3"), 0, "");
    const char *squeue =
        write_temp_file("bin/squeue", "#!/bin/sh\nprintf '41_0\\n41_2\\n141_1\\n'\n");
    assert_int_equal(g_chmod(squeue, 0755), 0);
    assert_exit(submit_sweep(config, "seed=1,2,3"), 0, "2 of 3 runs are already in");
    assert_string_equal(read_recorded_value("arguments"), "--array=1\n");
    assert_exit(submit_sweep(config, "seed=3,1"), 0, "nothing to submit");
    assert_int_equal(g_remove(squeue), 0);
    assert_exit(submit_sweep(config, "seed=1,2,3"), 1, "squeue: ");
}

TEST(test_submit_trains_shared_stages_first) {
    install_sbatch(mock_sbatch);
    const char *config = write_quick_config("staged", "");
#define STAGED_SWEEP config, "glide.lr=1e-3,2e-3", "router.hidden=8,16"
    const char *script = get_temp_path("task.sbatch");
    g_autofree char *expected = g_strdup_printf("--array=0%%3 %s --stage=local %s\n--array=0,2%%3 "
                                                "--dependency=afterany:7 %s --stage=glide\n"
                                                "--array=0-3%%3 --dependency=afterany:7 %s %s\n",
                                                script, config, script, script, config);
    write_temp_file("bin/calls", "");
    g_autoptr(ProcessResult) dry_run = submit_sweep(STAGED_SWEEP, "--throttle=3", "--dry-run");
    process_result_free(run_process_ok("/usr/bin/env", make_override("PATH", get_temp_path("bin")),
                                       "/bin/sh", "-c", dry_run->out));
    assert_true(g_str_has_suffix(read_recorded_value("calls"), strstr(expected, "--array=0-3")));
    write_temp_file("bin/calls", "");
    assert_exit(submit_sweep(STAGED_SWEEP, "--throttle=3"), 0, "");
    assert_string_equal(read_recorded_value("calls"), expected);

    g_autoptr(ProcessResult) stages = run_submitted("--stage=local", STAGED_SWEEP, "--task=0");
    assert_int_equal(stages->exit_status, 0);
    assert_contains(stages->err, "local: trained");
    assert_null(strstr(stages->err, "glide:"));
    assert_string_equal(join_column(get_sweep_status(STAGED_SWEEP), "state"),
                        "waiting|waiting|waiting|waiting");
    assert_exit(run_submitted(STAGED_SWEEP, "--task=3"), 0, "local: already trained");
    assert_exit(run_submitted("--stage=ranker", STAGED_SWEEP, "--task=0"), 2,
                "has no stage 'ranker'");
}

TEST(test_submit_depends_on_queued_run_with_shared_stage) {
    install_sbatch(mock_sbatch);
    const char *config = write_quick_config("extended", "");
    assert_exit(submit_sweep(config, "router.hidden=8"), 0, "");
    assert_int_equal(g_chmod(write_temp_file("bin/squeue", "#!/bin/sh\necho 7_0\n"), 0755), 0);
    write_temp_file("bin/calls", "");
    assert_exit(submit_sweep(config, "router.hidden=8,16,24"), 0, "");
    assert_true(
        g_str_has_prefix(read_recorded_value("calls"), "--array=1-2 --dependency=afterany:7_0 "));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_job_array_trains_shared_stage_once),
        cmocka_unit_test(test_job_array_reports_task_failure),
        cmocka_unit_test(test_status_reflects_last_attempt),
        cmocka_unit_test(test_submit_selects_unfinished_runs),
        cmocka_unit_test(test_queued_task_ignores_config_edits),
        cmocka_unit_test(test_queued_task_rejects_changed_dataset),
        cmocka_unit_test(test_submit_fetches_each_encoder_once),
        cmocka_unit_test(test_submit_reports_sbatch_failure),
        cmocka_unit_test(test_submit_skips_queued_runs),
        cmocka_unit_test(test_submit_trains_shared_stages_first),
        cmocka_unit_test(test_submit_depends_on_queued_run_with_shared_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
