// Which signals make a run requeue its Slurm job, with a mock scontrol. jobs.sh uses the real one.
#include "base/file.h"
#include "tests/support/example.h"
#include "tests/support/support.h"

#include <glib/gstdio.h>
#include <sys/stat.h>

#define RECORD_ARGUMENTS "echo \"$@\" >>\"$CALLS\""
#define REQUEUE_FAILURE "'scontrol requeue 41' failed"

// The config is a FIFO, so the signal arrives while the command is reading it, before the job
// starts.
static const char early_script[] = "\"$1\" train \"$2\" \"$3\" \"$4\" device=cpu &\n"
                                   "{ kill -$5 $!; echo \"include: $6\"; } >\"$2\"\n"
                                   "wait $!";

// The run never finishes, and the signals arrive during training.
static const char late_script[] =
    "\"$1\" train \"$6\" \"$3\" \"$4\" device=cpu text.epochs=1000000 &\n"
    "until [ -s \"${4#out=}/metrics.jsonl\" ]; do kill -0 $! || exit 9; sleep 0.05; done\n"
    "kill -STOP $!; for name in $5; do kill -$name $!; done; kill -CONT $!\n"
    "wait $!";

// The same for a whole sweep, whose child process is not signaled directly.
static const char sweep_script[] =
    "\"$1\" sweep \"$6\" \"$3\" \"$4\" device=cpu text.epochs=1000000 &\n"
    "until [ -s \"${4#out=}\"/run_*/metrics.jsonl ]; do kill -0 $! || exit 9; sleep 0.05; done\n"
    "kill -$5 $!; wait $!";

static void install_mock_scontrol(const char *body) {
    g_autofree char *script = g_strconcat("#!/bin/sh\n", body, "\n", NULL);
    assert_int_equal(g_chmod(write_temp_file("bin/scontrol", script), 0755), 0);
}

static int set_up_job(void **) {
    g_setenv("CALLS", write_temp_file("calls", ""), TRUE);
    g_setenv("OUT", get_temp_path("run"), TRUE);
    g_setenv("SLURM_JOB_ID", "41", TRUE);
    g_unsetenv("SLURM_RESTART_COUNT");
    g_unsetenv("SLURM_ARRAY_JOB_ID");
    g_unsetenv("SLURM_ARRAY_TASK_ID");
    install_mock_scontrol(RECORD_ARGUMENTS);
    process_result_free(
        run_process_ok("rm", "-rf", get_temp_path("run"), get_temp_path("pipe.yaml")));
    return mkfifo(get_temp_path("pipe.yaml"), 0600);
}

static ProcessResult *stop_run(const char *script, const char *signals,
                               const char *expected_calls) {
    ProcessResult *result =
        run_process("sh", "-c", script, "sh", (RTLENS), get_temp_path("pipe.yaml"),
                    make_override("data", get_example_dataset()),
                    make_override("out", get_temp_path("run")), signals, (SMOKE_CONFIG));
    assert_contains(result->err, "stopped by SIG");
    assert_int_equal(result->exit_status, 1);
    g_autofree char *calls = NULL;
    assert_ok(file_read(&calls, NULL, get_temp_path("calls")));
    assert_string_equal(calls, expected_calls);
    return result;
}

TEST(test_requeue_follows_checkpoint_and_unlock) {
    install_mock_scontrol("test -s \"$OUT\"/stages/text-*/checkpoint.safetensors &&\n"
                          "flock --nonblock \"$OUT/.lock\" true && " RECORD_ARGUMENTS);
    process_result_free(stop_run(late_script, "USR1", "requeue 41\n"));
}

TEST(test_requeue_of_sweep_follows_checkpoint) {
    install_mock_scontrol(
        "test -s \"$OUT\"/stages/text-*/checkpoint.safetensors && " RECORD_ARGUMENTS);
    process_result_free(stop_run(sweep_script, "USR1", "requeue 41\n"));
}

TEST(test_requeue_on_signal_before_job_start) {
    process_result_free(stop_run(early_script, "USR2", "requeue 41\n"));
}

TEST(test_requeue_of_restarted_job_requires_progress) {
    g_setenv("SLURM_RESTART_COUNT", "1", TRUE);
    process_result_free(stop_run(early_script, "USR1", "requeue 41\n")); // saves a first checkpoint
    g_autoptr(ProcessResult) result = stop_run(early_script, "USR1", "requeue 41\n");
    assert_contains(result->err, "saved no progress");
}

TEST(test_requeue_targets_only_array_task) {
    g_setenv("SLURM_ARRAY_JOB_ID", "41", TRUE);
    g_setenv("SLURM_ARRAY_TASK_ID", "7", TRUE);
    process_result_free(stop_run(early_script, "USR1", "requeue 41_7\n"));
}

TEST(test_requeue_is_suppressed_by_sigterm) {
    process_result_free(stop_run(late_script, "TERM USR1", ""));
}

TEST(test_requeue_is_skipped_outside_slurm) {
    g_unsetenv("SLURM_JOB_ID");
    process_result_free(stop_run(early_script, "USR1", ""));
}

TEST(test_requeue_tolerates_subsequent_sigterm) {
    install_mock_scontrol(RECORD_ARGUMENTS "; kill -TERM $PPID $$");
    g_autoptr(ProcessResult) result = stop_run(early_script, "USR1", "requeue 41\n");
    assert_null(strstr(result->err, REQUEUE_FAILURE));
}

TEST(test_requeue_reports_scontrol_failure) {
    install_mock_scontrol("echo 'not a batch job' >&2; exit 1");
    g_autoptr(ProcessResult) result = stop_run(early_script, "USR1", "");
    assert_contains(result->err, "not a batch job");
    assert_contains(result->err, REQUEUE_FAILURE);
}

int main(void) {
    g_autofree char *path = g_strconcat(get_temp_path("bin"), ":", g_getenv("PATH"), NULL);
    g_setenv("PATH", path, TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_requeue_follows_checkpoint_and_unlock, set_up_job),
        cmocka_unit_test_setup(test_requeue_of_sweep_follows_checkpoint, set_up_job),
        cmocka_unit_test_setup(test_requeue_on_signal_before_job_start, set_up_job),
        cmocka_unit_test_setup(test_requeue_of_restarted_job_requires_progress, set_up_job),
        cmocka_unit_test_setup(test_requeue_targets_only_array_task, set_up_job),
        cmocka_unit_test_setup(test_requeue_is_suppressed_by_sigterm, set_up_job),
        cmocka_unit_test_setup(test_requeue_is_skipped_outside_slurm, set_up_job),
        cmocka_unit_test_setup(test_requeue_tolerates_subsequent_sigterm, set_up_job),
        cmocka_unit_test_setup(test_requeue_reports_scontrol_failure, set_up_job)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
