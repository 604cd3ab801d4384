// Which device a command selects, with a mock driver and the simulator as the GPU.
#include "tests/support/runs.h"

#define SIMULATOR BUILD_DIR "/simulator"

static const char *const simulated = SIMULATOR "/rtlens";

static ProcessResult *run_selfcheck(const char *program, const char *setting, const char *device) {
    const char *driver = "LD_LIBRARY_PATH=" SIMULATOR "/driver";
    return run_process("env", "-u", "CUDA_VISIBLE_DEVICES", driver, setting, program, "selfcheck",
                       "--device", device, "adamw 1 ");
}

static void assert_selects(const char *program, const char *setting, const char *device,
                           const char *name) {
    g_autoptr(ProcessResult) result = run_selfcheck(program, setting, device);
    assert_contains(result->err, name);
    assert_int_equal(result->exit_status, STATUS_OK);
}

static void assert_rejects(const char *program, const char *setting, const char *device,
                           const char *cause) {
    g_autoptr(ProcessResult) result = run_selfcheck(program, setting, device);
    assert_contains(result->err, cause);
    assert_contains(result->err, "device=cpu");
    assert_int_equal(result->exit_status, STATUS_FAILED);
}

TEST(test_device_auto_follows_driver) {
    assert_selects(simulated, "DRIVER_RESULT=0", "auto", "simulator");
    assert_selects(simulated, "DRIVER_RESULT=0", "cpu", "device: CPU");
    assert_selects(simulated, "DRIVER_RESULT=100", "auto", "device: CPU"); // no device
    assert_selects(simulated, "DRIVER_RESULT=34", "auto", "device: CPU");  // the toolkit's stub
    assert_selects(simulated, "CUDA_VISIBLE_DEVICES=", "auto", "device: CPU");
    assert_rejects(simulated, "CUDA_VISIBLE_DEVICES=", "cuda", "CUDA_VISIBLE_DEVICES is empty");
}

// Returns the program's path under the temporary directory `prefix`.
static const char *install_without_plugins(const char *prefix) {
    g_autofree char *program = g_strconcat(prefix, "/bin/rtlens", NULL);
    g_autofree char *library = g_strconcat(prefix, "/lib/librtlens.so.0", NULL);
    process_result_free(run_process_ok("install", "-D", RTLENS, get_temp_path(program)));
    process_result_free(
        run_process_ok("install", "-D", (BUILD_DIR "/librtlens.so.0"), get_temp_path(library)));
    return get_temp_path(program);
}

TEST(test_device_unusable_gpu_is_error) {
    const char *program = install_without_plugins("prefix");
    const char *library = get_temp_path("prefix/lib/rtlens/librtlens_cuda.so");
    assert_rejects(program, "DRIVER_RESULT=0", "auto", "built only where nvcc is found");
    assert_rejects(program, "DRIVER_RESULT=803", "auto", "nvcc"); // a broken driver

    write_temp_file("prefix/lib/rtlens/librtlens_cuda.so", "not a library");
    assert_rejects(program, "DRIVER_RESULT=0", "auto", "lib/rtlens/librtlens_cuda.so");
    assert_selects(program, "DRIVER_RESULT=100", "auto", "device: CPU"); // it is never loaded

    process_result_free(run_process_ok("cp", SIMULATOR "/librtlens_cuda.so", library));
    assert_selects(program, "DRIVER_RESULT=0", "auto", "simulator");
}

TEST(test_device_rejects_failed_selfcheck) {
    g_autoptr(ProcessResult) result =
        run_process("env", "-u", "CUDA_VISIBLE_DEVICES", "RTLENS_SIMULATOR_FAULTY=1", simulated,
                    "bench", "gatv2", "--device=cuda", "--nodes=8", "--edges=20", "--repeats=1");
    assert_int_equal(result->exit_status, STATUS_FAILED);
    assert_contains(result->err, "self-check cases failed");
    assert_contains(result->err, "device=cpu");
    assert_string_equal(result->out, "");
}

// With this driver and no CUDA back end beside the program, selecting the GPU is an error.
TEST(test_device_interactive_commands_default_to_cpu) {
    const char *program = install_without_plugins("interactive");
    const char *design =
        write_temp_file("interactive/bin/a.sv", "module m(output y); assign y = 0; endmodule");
    const char *flows = SOURCE_DIR "/examples/flows/labelled.csv";
    const char *run = get_temp_path("flows");
    process_result_free(run_process_ok(RTLENS, "train", (SOURCE_DIR "/configs/paper/flows.yaml"),
                                       make_override("data", flows), make_override("out", run),
                                       "models=tree", "device=cpu"));
    const struct {
        Status expected_status;
        const char *arguments[5];
    } cases[] = {{STATUS_FAILED, {"locate", "--model=lite", "--device=cuda", "Fix y", design}},
                 {STATUS_FAILED, {"selfcheck", "--device=auto"}},
                 {STATUS_OK, {"locate", "--model=lite", "--device=auto", "Fix y", design}},
                 {STATUS_OK, {"locate", "--model=lite", "Fix y", design}},
                 {STATUS_OK, {"scan", design}},
                 {STATUS_OK, {"classify", run, flows}}};
    const char *driver = "LD_LIBRARY_PATH=" SIMULATOR "/driver";
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *const *arguments = cases[i].arguments;
        g_autoptr(ProcessResult) result =
            run_process("env", "-u", "CUDA_VISIBLE_DEVICES", driver, program, arguments[0],
                        arguments[1], arguments[2], arguments[3], arguments[4]);
        assert_int_equal(result->exit_status, cases[i].expected_status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_device_auto_follows_driver),
        cmocka_unit_test(test_device_unusable_gpu_is_error),
        cmocka_unit_test(test_device_interactive_commands_default_to_cpu),
        cmocka_unit_test(test_device_rejects_failed_selfcheck),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
