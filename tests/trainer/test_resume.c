// An interrupted run, once resumed, produces the same bytes as an uninterrupted one.
#include "tests/support/runs.h"

#include "base/random.h"

#include <glob.h>
#include <signal.h>

#define LONG_SCHEDULE                                                                              \
    "text.epochs=12", "local.epochs=12", "glide.epochs=6", "router.epochs=24", "local.patience=0", \
        "glide.patience=0", "router.patience=0"
#define CHECKPOINT_EVERY_STEP LONG_SCHEDULE, "checkpoint_seconds=0"

enum { KILL_COUNT = 20 };
static const char *const stages[] = {"text", "local", "glide", "router"};

static int train_reference(void **) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "reference"), LONG_SCHEDULE));
    return 0;
}

static void assert_equals_reference(const char *name) {
    assert_true(run_files_equal(name, "reference", "model.safetensors"));
    assert_true(run_files_equal(name, "reference", "test.run"));
    assert_true(run_files_equal(name, "reference", "results.json"));
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        g_autoptr(json_t) losses = read_run_curve(name, stages[i], "loss");
        g_autoptr(json_t) expected = read_run_curve("reference", stages[i], "loss");
        assert_true(json_array_size(expected) > 0 && json_equal(losses, expected));
    }
}

static const char *make_stage_pattern(const char *name, const char *stage, const char *file) {
    g_autofree char *relative = g_strdup_printf("stages/%s-*/%s", stage, file);
    return get_run_path(name, relative);
}

static size_t count_files(const char *pattern) {
    glob_t found;
    size_t count = glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static void wait_for_steps(GPid process, const char *stage, uint32_t step_count) {
    const char *temporary_pattern = make_stage_pattern("killed", stage, "checkpoint.safetensors.*");
    const char *weights_pattern = make_stage_pattern("killed", stage, "weights.safetensors");
    for (uint32_t seen = 0; seen < step_count && count_files(weights_pattern) == 0; seen++) {
        assert_true(
            wait_for_file(process, make_stage_pattern("killed", "*", "checkpoint.safetensors.*")));
        while (seen + 1 < step_count && count_files(temporary_pattern) > 0) {
            g_usleep(100);
        }
    }
}

// Each stage gets a quarter of the kills, each a random number of checkpoints after the restart.
// Half are sent as soon as a checkpoint write is observed, and half after a further random delay.
TEST(test_resume_after_sigkill_is_bitwise_identical) {
    Random random = {36};
    int mid_checkpoint_kills = 0;
    for (int kill_number = 0; kill_number < KILL_COUNT; kill_number++) {
        const char *stage = stages[kill_number * G_N_ELEMENTS(stages) / KILL_COUNT];
        GPid process = spawn_process(TRAIN(RTLENS, "killed"), CHECKPOINT_EVERY_STEP);
        assert_true(wait_for_file(process, make_stage_pattern("killed", stage, ".lock")));
        wait_for_steps(process, stage, 2 + random_below(&random, 4));
        g_usleep(kill_number % 2 ? random_below(&random, 4000) : 0);
        assert_int_equal(kill(process, SIGKILL), 0);
        assert_int_equal(wait_for_exit(process), 128 + SIGKILL);
        mid_checkpoint_kills +=
            count_files(make_stage_pattern("killed", "*", "checkpoint.safetensors.*")) > 0;
    }
    assert_true(mid_checkpoint_kills > 0);
    process_result_free(run_process_ok(TRAIN(RTLENS, "killed"), CHECKPOINT_EVERY_STEP));
    assert_equals_reference("killed");
    assert_int_equal(count_files(make_stage_pattern("killed", "*", "checkpoint*")), 0);
}

TEST(test_resume_after_stop_signal) {
    const int signals[] = {SIGTERM, SIGINT, SIGUSR1};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        GPid process = spawn_process(TRAIN(RTLENS, "signaled"), LONG_SCHEDULE);
        assert_true(wait_for_file(process, make_stage_pattern("signaled", stages[i], ".lock")));
        assert_int_equal(kill(process, signals[i]), 0);
        assert_int_equal(wait_for_exit(process), 1);
        assert_int_equal(count_files(make_stage_pattern("signaled", "*", "checkpoint.safetensors")),
                         1);
    }
    g_autoptr(ProcessResult) result = run_process_ok(TRAIN(RTLENS, "signaled"), LONG_SCHEDULE);
    assert_contains(result->err, "text: already trained");
    assert_contains(result->err, "resuming at step");
    assert_equals_reference("signaled");
}

TEST(test_run_directory_lock_rejects_second_job) {
    GPid first = spawn_process(TRAIN(RTLENS, "contended"), "text.epochs=1000000");
    assert_true(wait_for_file(first, get_run_path("contended", "metrics.jsonl")));
    g_autoptr(ProcessResult) second = run_process(TRAIN(RTLENS, "contended"));
    assert_int_equal(kill(first, SIGKILL), 0);
    wait_for_exit(first);
    assert_int_equal(second->exit_status, 1);
    assert_contains(second->err, "in use by another job");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_resume_after_sigkill_is_bitwise_identical),
        cmocka_unit_test(test_resume_after_stop_signal),
        cmocka_unit_test(test_run_directory_lock_rejects_second_job),
    };
    return cmocka_run_group_tests(tests, train_reference, NULL);
}
