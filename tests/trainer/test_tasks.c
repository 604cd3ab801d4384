// Task selection, and the comparison of run fingerprints.
#include "tests/support/runs.h"
#include "trainer/run.h"
#include "trainer/run_directory.h"

#include <unistd.h>

TEST(test_run_config_reads_pipe_once) {
    static const char text[] = "task: locating\nseed: 5\ndata: somewhere\n";
    int pipe_fds[2];
    assert_int_equal(pipe(pipe_fds), 0);
    assert_int_equal(write(pipe_fds[1], text, strlen(text)), strlen(text));
    close(pipe_fds[1]);
    g_autofree char *path = g_strdup_printf("/dev/fd/%d", pipe_fds[0]);
    g_auto(RunConfig) config = {0};
    assert_ok(run_config_load(&config, path, NULL));
    assert_ptr_equal(config.task, &task_locating);
    assert_int_equal(config.run->seed, 5);
    close(pipe_fds[0]);
}

TEST(test_run_config_reports_unknown_task) {
    g_auto(RunConfig) config = {0};
    const char *path = write_temp_file("typo.yaml", "forest: {trees: 3}\ntask: flow\n");
    assert_int_equal(run_config_load(&config, path, NULL), STATUS_BAD_INPUT);
    assert_contains(error_get_message(), "typo.yaml:2:");
    assert_contains(error_get_message(), "flows");
}

TEST(test_run_directory_detects_missing_setting) {
    write_temp_file("old/run.json", "{\"rtlens\": \"0\", \"identity\": {\"a\": 1, \"b\": 2}}");
    write_temp_file("old/" RESULTS_FILE_NAME, "{}");
    const char *const cases[][2] = {{"{\"a\": 1, \"b\": 2, \"c\": 3}", "c was absent, not 3"},
                                    {"{\"a\": 1}", "b was 2, not absent"},
                                    {"{\"b\": 2, \"a\": 1}", NULL}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) fingerprint = json_loads(cases[i][0], 0, NULL);
        g_autoptr(json_t) results = NULL;
        RunRecord record = {.directory = get_temp_path("old"), .fingerprint = fingerprint};
        Status status = run_directory_read_results(&results, &record);
        assert_int_equal(status, cases[i][1] ? STATUS_BAD_INPUT : STATUS_OK);
        assert_int_equal(results == NULL, cases[i][1] != NULL);
        assert_contains(error_get_message(), cases[i][1] ? cases[i][1] : "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_run_config_reads_pipe_once),
        cmocka_unit_test(test_run_config_reports_unknown_task),
        cmocka_unit_test(test_run_directory_detects_missing_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
