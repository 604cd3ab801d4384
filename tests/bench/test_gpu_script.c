// bench/gpu.sh, in a bundle and on a host whose programs are stubs.
#include "tests/support/support.h"

#include "base/file.h"

#include <sys/stat.h>

static void add_stub_program(const char *name, const char *body) {
    g_autofree char *script = g_strconcat("#!/bin/sh\n", body, "\n", NULL);
    assert_int_equal(chmod(write_temp_file(name, script), 0700), 0);
}

static ProcessResult *run_script(const char *limit) {
    add_stub_program("bundle/bin/rtlens", "echo \"$LD_LIBRARY_PATH\"; [ \"$1\" != bench ]");
    add_stub_program("bundle/lib/rtlens/mpiexec", "true");
    add_stub_program("host/nvidia-smi", "echo GPU 0");
    add_stub_program("host/python3", "case $2 in *nvidia*) echo \"${0%/*}/wheels\" ;; esac");
    write_temp_file("host/wheels/cu13/lib/libcublas.so.13", "");
    write_temp_file("host/wheels/cudnn/lib/libcudnn.so.9", "");
    write_temp_file("host/toolkit/lib/libcublas.so.13", "");
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, SOURCE_DIR "/bench/gpu.sh"));
    g_autofree char *path = g_strdup_printf("PATH=%s:%s", get_temp_path("host"), g_getenv("PATH"));
    g_autofree char *toolkit = g_strconcat("CUDA_HOME=", get_temp_path("host/toolkit"), NULL);
    g_autofree char *out = g_strconcat("OUT=", get_temp_path("out"), NULL);
    return run_process("env", "-i", path, toolkit, out, limit, "sh",
                       write_temp_file("bundle/bench/gpu.sh", text));
}

TEST(test_gpu_script_prefers_wheels_and_continues_after_failure) {
    g_autoptr(ProcessResult) result = run_script("LIMIT=100000");
    assert_int_equal(result->exit_status, 1);
    assert_contains(result->out, "fp32.jsonl     FAILED with status 1");
    assert_contains(result->out, "speed.md       ok");
    const char *host = get_temp_path("host");
    g_autofree char *expected = g_strdup_printf(
        "%s/wheels/cu13/lib:%s/wheels/cudnn/lib:%s/toolkit/lib\n", host, host, host);
    g_autofree char *actual = NULL;
    assert_ok(file_read(&actual, NULL, get_temp_path("out/selfcheck.txt")));
    assert_string_equal(actual, expected);
}

TEST(test_gpu_script_skips_steps_after_time_limit) {
    g_autoptr(ProcessResult) result = run_script("LIMIT=0");
    assert_int_equal(result->exit_status, 1);
    assert_contains(result->out, "train.json     OUT OF TIME");
    g_autofree char *summary = NULL;
    assert_ok(file_read(&summary, NULL, get_temp_path("out/summary.txt")));
    g_auto(GStrv) lines = g_strsplit(g_strstrip(summary), "\n", -1);
    for (char **line = lines; *line; line++) {
        assert_contains(*line, "OUT OF TIME");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gpu_script_prefers_wheels_and_continues_after_failure),
        cmocka_unit_test(test_gpu_script_skips_steps_after_time_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
