// The CUDA kernels under the simulator, and the simulator's own fault detection.
#include "tests/support/support.h"

#include "runtime/selfcheck/op_test.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/resource.h>

#define SIMULATOR BUILD_DIR "/simulator"
#define FORWARD "env", "-u", "CUDA_VISIBLE_DEVICES", "RTLENS_SIMULATOR_SCHEDULE=forward"
#define REVERSED "env", "-u", "CUDA_VISIBLE_DEVICES", "RTLENS_SIMULATOR_SCHEDULE=reversed"

static const char *const rtlens = SIMULATOR "/rtlens";
static const char *const faulty_kernels = SIMULATOR "/faulty_kernels";

TEST(test_selfcheck_is_schedule_independent) {
    g_autoptr(ProcessResult) forward =
        run_process_ok(FORWARD, rtlens, "selfcheck", "--device=cuda", "--format=json");
    g_autoptr(ProcessResult) reversed =
        run_process_ok(REVERSED, rtlens, "selfcheck", "--device=cuda", "--format=json");
    assert_contains(forward->err, "simulator");
    assert_string_equal(forward->out, reversed->out);

    g_autoptr(GArray) cases = op_cases_new(true);
    g_autoptr(json_t) lines = parse_json_lines(forward->out);
    assert_int_equal(json_array_size(lines), cases->len);
    for (size_t i = 0; i < cases->len; i++) {
        assert_true(json_is_true(json_object_get(json_array_get(lines, i), "passed")));
    }
}

// More than the pinned ring holds, in chunks that straddle its buffers.
TEST(test_upload_survives_buffer_reuse) {
    enum { CHUNK_COUNT = 25, CHUNK_BYTES = (3 << 20) + 7 };
    void *library = dlopen(SIMULATOR "/librtlens_cuda.so", RTLD_NOW);
    assert_non_null(library);
    g_autoptr(Device) device = NULL;
    assert_ok(device_open_backend(&device, dlsym(library, "rtlens_backend"), 0));
    uint8_t *memory = device_allocate(device, (size_t)CHUNK_COUNT * CHUNK_BYTES);
    g_autofree uint8_t *host = g_malloc(CHUNK_BYTES);
    g_autofree uint8_t *actual = g_malloc(CHUNK_BYTES);
    for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++) {
        memset(host, (int)chunk, CHUNK_BYTES);
        device_upload(device, memory + chunk * CHUNK_BYTES, host, CHUNK_BYTES);
    }
    for (size_t chunk = 0; chunk < CHUNK_COUNT; chunk++) {
        memset(host, (int)chunk, CHUNK_BYTES);
        device_download(device, actual, memory + chunk * CHUNK_BYTES, CHUNK_BYTES);
        assert_int_equal(memcmp(actual, host, CHUNK_BYTES), 0);
    }
    device_release(device, memory);
    assert_ok(device_synchronize(device));

    assert_null(device_allocate(device, (size_t)1 << 40));
    assert_int_equal(device_synchronize(device), STATUS_FAILED);
    assert_contains(error_get_message(), "out of memory");
}

// A thread that reads from a later one is caught going forward, and the other way reversed.
TEST(test_simulator_detects_missing_barrier) {
    process_result_free(run_process_ok(FORWARD, faulty_kernels, "none"));
    process_result_free(run_process_ok(REVERSED, faulty_kernels, "none"));
    const char *const barriers[] = {"block-barrier", "warp-barrier"};
    for (size_t i = 0; i < G_N_ELEMENTS(barriers); i++) {
        g_autofree char *up = g_strconcat(barriers[i], "-up", NULL);
        g_autofree char *down = g_strconcat(barriers[i], "-down", NULL);
        g_autoptr(ProcessResult) forward = run_process(FORWARD, faulty_kernels, up);
        g_autoptr(ProcessResult) reversed = run_process(REVERSED, faulty_kernels, down);
        assert_contains(forward->out, "nan");
        assert_contains(reversed->out, "nan");
        process_result_free(run_process_ok(REVERSED, faulty_kernels, up));
        process_result_free(run_process_ok(FORWARD, faulty_kernels, down));
    }
}

TEST(test_simulator_detects_launch_and_memory_faults) {
    static const struct {
        const char *name;
        int status;
        const char *message;
    } expected[] = {
        {"unwritten", 1, "nan"},
        {"divergent-warps", 1, "warps diverge"},
        {"divergent-lanes", 1, "lanes diverge"},
        {"shared-overrun", 1, "wrote past its 64 bytes"},
        {"shared-limit", 1, "over its limit of 49152"},
        {"grid-limit", 1, "1 x 65536 x 1 blocks"},
        {"block-limit", 1, "at most 1024 threads"},
        {"host-pointer", 1, "given a host pointer"},
        {"host-dereference", 128 + SIGSEGV, ""},
        {"device-overrun", 128 + SIGSEGV, ""},
#ifdef __x86_64__
        {"misaligned", 128 + SIGILL, ""},
#else
        {"misaligned", 128 + SIGTRAP, ""},
#endif
    };
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
        g_autoptr(ProcessResult) result = run_process(faulty_kernels, expected[i].name);
        assert_contains(result->out, expected[i].message);
        assert_int_equal(result->exit_status, expected[i].status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_selfcheck_is_schedule_independent),
        cmocka_unit_test(test_upload_survives_buffer_reuse),
        cmocka_unit_test(test_simulator_detects_missing_barrier),
        cmocka_unit_test(test_simulator_detects_launch_and_memory_faults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
