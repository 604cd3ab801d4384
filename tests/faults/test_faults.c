// Fault injection: a full disk, closed pipe, signal, allocation failure or corrupt file must
// produce a clear error message and leave earlier results intact.
#include "tests/support/runs.h"

#include "base/file.h"
#include "base/interrupt.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// Writes fail beyond 8 KiB, which simulates a full disk.
#define ON_A_FULL_DISK "sh", "-c", "ulimit -f 16; exec \"$@\"", "sh"

static int train_reference_run(void **) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "reference"), SHORT_SCHEDULE));
    return 0;
}

static void assert_fails_cleanly(ProcessResult *owned_result, int status, const char *message) {
    g_autoptr(ProcessResult) result = owned_result;
    assert_contains(result->err, message);
    assert_int_equal(result->exit_status, status);
    g_autoptr(ProcessResult) leftovers =
        run_process_ok("find", get_temp_path(""), "-name", "*.rtlens-partial-*");
    assert_string_equal(leftovers->out, "");
}

static void assert_resumes(const char *name) {
    process_result_free(run_process_ok(TRAIN(RTLENS, name), SHORT_SCHEDULE));
    assert_true(run_files_equal(name, "reference", "model.safetensors"));
}

TEST(test_faults_full_disk_preserves_results) {
    const char *data = get_temp_path("copy");
    process_result_free(run_process_ok("cp", "-r", get_example_dataset(), data));
    assert_fails_cleanly(run_process(ON_A_FULL_DISK, RTLENS, "mine", get_example_repository(),
                                     "--out", data, "min_words=12"),
                         1, ".h5: cannot write: File too large");
    process_result_free(run_process_ok("diff", "-r", get_example_dataset(), data));

    assert_fails_cleanly(run_process(ON_A_FULL_DISK, TRAIN(RTLENS, "full"), SHORT_SCHEDULE), 1,
                         "cannot write");
    assert_false(file_exists(get_run_path("full", "results.json")));
    assert_resumes("full");
    assert_fails_cleanly(run_process(ON_A_FULL_DISK, RTLENS, "export", data, "--format", "beir",
                                     "--out", get_temp_path("beir")),
                         1, "corpus.jsonl: cannot write");
}

TEST(test_faults_stdout_write_error_fails) {
    const char *data = get_example_dataset();
    assert_fails_cleanly(
        run_process("sh", "-c", "exec \"$@\" >/dev/full", "sh", RTLENS, "export", data), 1,
        "cannot write the results: No space left on device");
    const char *to_closed_pipe = "mkfifo \"$0\"; exec 3<>\"$0\" >\"$0\" 3<&-; exec \"$@\"";
    assert_fails_cleanly(
        run_process("sh", "-c", to_closed_pipe, get_temp_path("pipe"), RTLENS, "export", data),
        128 + SIGPIPE, "closed the pipe");
}

TEST(test_faults_signal_removes_partial_files) {
    // The config is a FIFO, so the writer's open returns only once the command is running.
    const char *interrupt_script = "mkfifo \"$0\"; (exec 3>\"$0\"; kill -INT $$) & exec \"$@\"";
    const char *config = get_temp_path("config-pipe");
    assert_fails_cleanly(run_process("sh", "-c", interrupt_script, config, RTLENS, "mine",
                                     get_example_repository(), "--out", get_temp_path("never"),
                                     "--config", config),
                         128 + SIGINT, "interrupted; earlier results are intact");

    const char *path = write_temp_file("signalled/result", "earlier");
    GPid child = fork();
    if (child == 0) {
        FileWriter *writer = NULL;
        interrupt_install_handlers();
        _exit(file_writer_open(&writer, path) == STATUS_OK ? raise(SIGTERM) : 1);
    }
    assert_int_equal(wait_for_exit(child), 128 + SIGTERM);
    g_autoptr(ProcessResult) leftovers =
        run_process_ok("grep", "-rc", "earlier", get_temp_path("signalled"));
    g_autofree char *expected = g_strconcat(path, ":1\n", NULL);
    assert_string_equal(leftovers->out, expected);
}

// Copies the reference run without the files matching `removed`, and truncates or overwrites the
// end of the file matching `corrupted`.
static void make_corrupt_copy(const char *name, const char *removed, const char *corrupted,
                              bool is_truncated) {
    const char *script =
        "cp -r \"$0\" \"$1\"; cd \"$1\"; rm -f $2; file=$(echo $3)\n"
        "if $4; then truncate -s -4 $file; else\n"
        "    printf XY | dd of=$file bs=1 seek=$(($(wc -c <$file) - 4)) conv=notrunc; fi";
    process_result_free(run_process_ok("sh", "-ec", script, get_temp_path("reference"),
                                       get_temp_path(name), removed, corrupted,
                                       is_truncated ? "true" : "false"));
}

TEST(test_faults_corrupt_weights_are_rejected) {
    const char *causes[] = {"modified since it was written", "the file is truncated"};
    for (int is_truncated = 0; is_truncated < 2; is_truncated++) {
        const char *model = is_truncated ? "truncated-model" : "altered-model";
        make_corrupt_copy(model, "", "model.safetensors", is_truncated);
        g_autoptr(ProcessResult) located =
            run_process(RTLENS, "locate", "--model", get_temp_path(model), "Count faster",
                        get_example_repository());
        assert_contains(located->err, get_run_path(model, "model.safetensors"));
        assert_string_equal(located->out, "");
        assert_fails_cleanly(g_steal_pointer(&located), 2, causes[is_truncated]);

        const char *stage = is_truncated ? "truncated-stage" : "altered-stage";
        make_corrupt_copy(stage, "model.safetensors results.json",
                          "stages/local-*/weights.safetensors", is_truncated);
        g_autoptr(ProcessResult) trained = run_process(TRAIN(RTLENS, stage), SHORT_SCHEDULE);
        assert_contains(trained->err, causes[is_truncated]);
        assert_fails_cleanly(g_steal_pointer(&trained), 2,
                             "remove the checkpoint to retrain the stage");
        assert_false(file_exists(get_run_path(stage, "model.safetensors")));
    }
}

// ASan must be the first library loaded, which rules out LD_PRELOAD.
#ifndef __SANITIZE_ADDRESS__
static const char *format_fault_setting(int allocation) {
    g_autofree char *number = g_strdup_printf("%d", allocation);
    return make_override("FAILING_ALLOCATION", number);
}

#define FAIL_ALLOCATION(allocation)                                                                \
    "env", ("LD_PRELOAD=" BUILD_DIR "/tests/libmalloc_fault.so"), format_fault_setting(allocation)

// Finished stages are cached, so the injected failure advances through every stage and the final
// evaluation.
TEST(test_faults_allocation_failure_is_reported) {
    int failure_count = 0;
    for (;; failure_count++) {
        g_autoptr(ProcessResult) result = run_process(FAIL_ALLOCATION(1 + failure_count),
                                                      TRAIN(RTLENS, "low-memory"), SHORT_SCHEDULE);
        if (result->exit_status == 0) {
            break;
        }
        assert_fails_cleanly(g_steal_pointer(&result), 1, "out of memory: cannot allocate");
    }
    assert_true(failure_count > 10);
    assert_true(run_files_equal("low-memory", "reference", "model.safetensors"));

    for (failure_count = 0;; failure_count++) {
        g_autoptr(ProcessResult) result =
            run_process(FAIL_ALLOCATION(1 + failure_count), RTLENS, "locate", "--model",
                        get_temp_path("reference"), "Count faster", get_example_repository());
        if (result->exit_status == 0) {
            g_autoptr(ProcessResult) uncached = run_process_ok(
                RTLENS, "locate", "--no-cache", "--model", get_temp_path("reference"),
                "Count faster", get_example_repository());
            assert_string_equal(result->out, uncached->out);
            break;
        }
        assert_fails_cleanly(g_steal_pointer(&result), 1, "out of memory: cannot allocate");
    }
    assert_true(failure_count > 0);
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_faults_full_disk_preserves_results),
        cmocka_unit_test(test_faults_stdout_write_error_fails),
        cmocka_unit_test(test_faults_signal_removes_partial_files),
        cmocka_unit_test(test_faults_corrupt_weights_are_rejected),
#ifndef __SANITIZE_ADDRESS__
        cmocka_unit_test(test_faults_allocation_failure_is_reported),
#endif
    };
    signal(
        SIGINT,
        SIG_DFL); // a shell's background job ignores SIGINT, and child processes would inherit that
    signal(SIGPIPE, SIG_DFL);
    return cmocka_run_group_tests(tests, train_reference_run, NULL);
}
