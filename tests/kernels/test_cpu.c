// Runs every self-check case on each instruction set that this processor supports.
#include "tests/support/support.h"

#include "runtime/backend_cpu.h"
#include "runtime/selfcheck/selfcheck.h"

static void append_digest(const SelfcheckResult *result, void *digests) {
    g_string_append_printf(digests, "%s %" G_GUINT64_FORMAT "\n", result->name, result->digest);
}

TEST(test_cpu_variants_pass_deterministically) {
    int count = 0;
    assert_null(cpu_backend.count_devices(&count));
    assert_true(count > 0);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        g_autoptr(Device) device = NULL;
        assert_ok(device_open_backend(&device, &cpu_backend, ordinal));
        g_autoptr(GString) first = g_string_new(NULL);
        g_autoptr(GString) second = g_string_new(NULL);
        assert_ok(selfcheck_run(device, NULL, append_digest, first));
        assert_ok(selfcheck_run(device, NULL, append_digest, second));
        assert_string_equal(first->str, second->str);
    }
}

TEST(test_device_reports_failed_allocation) {
    g_autoptr(Device) device = NULL;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    float *memory = device_allocate(device, (size_t)1 << 60);
    assert_null(memory);
    float host = 1;
    device_upload(device, memory, &host, sizeof host);
    DEVICE_RUN(device, sum_squares, &(SumSquaresOp){memory, memory, 1});
    device_download(device, &host, memory, sizeof host);
    assert_int_equal(device_synchronize(device), STATUS_FAILED);
    assert_contains(error_get_message(), "out of memory");
}

TEST(test_selfcheck_command_filters_cases) {
    const char *rtlens = RTLENS;
    g_autoptr(ProcessResult) text = run_process_ok(rtlens, "selfcheck", "--device", "cpu", "adamw");
    assert_contains(text->out, "adamw 5003");
    g_auto(GStrv) lines = g_strsplit(g_strstrip(text->out), "\n", -1);
    for (char **line = lines; *line; line++) {
        assert_contains(*line, "adamw");
    }
    assert_contains(text->err, "device: CPU");

    g_autoptr(ProcessResult) unknown =
        run_process(rtlens, "selfcheck", "--device", "cpu", "fourier");
    assert_int_equal(unknown->exit_status, STATUS_BAD_INPUT);
    assert_contains(unknown->err, "no case has 'fourier'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cpu_variants_pass_deterministically),
        cmocka_unit_test(test_device_reports_failed_allocation),
        cmocka_unit_test(test_selfcheck_command_filters_cases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
