// librtlens's options, log, threads, and its effect on the process that loads it.
#include "tests/api/fixture.h"

#include <signal.h>

#define SOC (SOURCE_DIR "/examples/soc")

TEST(test_library_options_are_versioned) {
    g_autoptr(rtlens_context) context = open_lite_context((rtlens_context_options){0});
    g_autoptr(rtlens_result) result = NULL;
    // An older version of the struct, which ends before the invalid top_k.
    rtlens_locate_options options = {.size = offsetof(rtlens_locate_options, top_k),
                                     .request = "watchdog",
                                     .paths = LIST(SOC),
                                     .top_k = -1};
    assert_call_ok(rtlens_locate(&result, context, &options));
    g_autoptr(json_t) ranking = json_loads(rtlens_result_get_output(result), 0, NULL);
    assert_int_equal(json_array_size(json_object_get(ranking, "results")), 10);

    options.size = 0;
    assert_int_equal(rtlens_locate(&result, context, &options), RTLENS_BAD_INPUT);
    assert_contains(rtlens_get_error_message(), "OPTIONS_INIT");
    options.size = sizeof options + sizeof(size_t);
    assert_int_equal(rtlens_locate(&result, context, &options), RTLENS_BAD_INPUT);
    assert_contains(rtlens_get_error_message(), "newer library");
}

TEST(test_library_missing_fields_are_errors) {
    g_autoptr(rtlens_context) context = open_lite_context((rtlens_context_options){0});
    rtlens_result *result = NULL;
    assert_int_equal(rtlens_locate(&result, context, NULL), RTLENS_BAD_INPUT);
    assert_int_equal(rtlens_trace(&result, context, NULL), RTLENS_BAD_INPUT);
    assert_int_equal(rtlens_scan(&result, context, NULL), RTLENS_BAD_INPUT);
    rtlens_locate_options options = RTLENS_LOCATE_OPTIONS_INIT;
    options.format = RTLENS_FORMAT_SARIF;
    assert_int_equal(rtlens_locate(&result, context, &options), RTLENS_BAD_INPUT);
    assert_contains(rtlens_get_error_message(), "options.format");
    assert_null(result);
}

static void append_warning(rtlens_log_level level, const char *message, void *warnings) {
    g_string_append(warnings, level == RTLENS_LOG_WARNING ? message : "");
}

TEST(test_library_macro_limit_is_logged_to_callback) {
    g_autoptr(GString) text = g_string_new("`define A0 assign a = b;\n");
    for (int i = 0; i < 40; i++) {
        g_string_append_printf(text, "`define A%d `A%d `A%d\n", i + 1, i, i);
    }
    g_string_append(text, "module runaway; `A40 endmodule\n");
    g_autoptr(GString) warnings = g_string_new(NULL);
    rtlens_set_log_callback(append_warning, warnings);
    g_autoptr(rtlens_context) context = open_lite_context((rtlens_context_options){0});
    g_autofree char *ranking = rank_blocks(
        context, "y",
        LIST(write_temp_file("runaway.sv", text->str), write_temp_file("plain.sv", RTL)));
    rtlens_set_log_callback(NULL, NULL);
    assert_contains(ranking, "plain.sv");
    assert_contains(warnings->str, "expand past the limit");
}

static gpointer rank_example(gpointer) {
    g_autoptr(rtlens_context) context = open_lite_context((rtlens_context_options){0});
    return rank_blocks(context, "Count faster", LIST(SOC));
}

TEST(test_library_concurrent_contexts_match_program) {
    GThread *threads[3];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        threads[i] = g_thread_new("client", rank_example, NULL);
    }
    g_autoptr(ProcessResult) expected =
        run_process_ok(RTLENS, "locate", "--model=lite", "--no-cache", "--format=json", "--top=0",
                       "Count faster", SOC);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autofree char *ranking = g_thread_join(threads[i]);
        assert_string_equal(ranking, expected->out);
    }
}

TEST(test_library_roots_confine_revisions) {
    enter_scratch_directory("roots");
    WRITE(RTL, "public/a.sv", "private/b.sv");
    GIT("init", "-q");
    GIT("add", ".");
    GIT("commit", "-qm", "Add");
    g_autoptr(rtlens_context) context = open_lite_context(
        (rtlens_context_options){.repository = ".", .root_directories = LIST("public")});
    g_autofree char *message = rank_blocks(context, "y", NULL);
    assert_contains(message, "is outside the directories");
}

TEST(test_library_installs_no_signal_handler) {
    static const int signal_numbers[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < G_N_ELEMENTS(signal_numbers); i++) {
        struct sigaction action;
        assert_int_equal(sigaction(signal_numbers[i], NULL, &action), 0);
        assert_true(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_library_concurrent_contexts_match_program),
        cmocka_unit_test(test_library_options_are_versioned),
        cmocka_unit_test(test_library_missing_fields_are_errors),
        cmocka_unit_test(test_library_macro_limit_is_logged_to_callback),
        cmocka_unit_test(test_library_roots_confine_revisions),
        cmocka_unit_test(test_library_installs_no_signal_handler),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
