// A context that keeps a design in memory must answer as a new context does.
#include "base/file_snapshot.h"
#include "tests/api/fixture.h"

// Until timestamps are this old, a design is not reused at all.
static void wait_for_stable_timestamps(void) {
    g_usleep(70 * G_TIME_SPAN_MILLISECOND);
}

static void run_shell(const char *script) {
    process_result_free(run_process_ok("sh", "-ec", script));
}

// Frees `previous`, a result of `context`, after checking that the next differs and is correct.
static void assert_new_answer(char *previous, rtlens_context *context, const char *request,
                              const char *const *paths) {
    g_autoptr(rtlens_context) new_context = open_lite_context((rtlens_context_options){0});
    g_autofree char *expected = rank_blocks(new_context, request, paths);
    g_autofree char *ranking = rank_blocks(context, request, paths);
    assert_string_not_equal(expected, previous);
    assert_string_equal(ranking, expected);
    g_free(previous);
}

TEST(test_freshness_every_kind_of_change_is_seen) {
    static const char *const changes[] = {
        // The same inode, size and mtime
        ("touch -r hw/a.sv stamp; printf 'module k' 1<>hw/a.sv; "
         "touch -r stamp hw/a.sv"),
        "cp hw/a.sv hw/deep/er/new.sv",
        "mv hw/b.sv hw/c.sv",
        "rm hw/deep/er/new.sv",
        "echo 'assign y = 1;' >hw/body.inc",
        "echo 'assign z = y;' >>hw/body.inc",
        "echo c.sv >>hw/.gitignore",
        "git add -f hw/c.sv",
        "echo d.sv >>.gitignore",
        "echo e.sv >>.git/info/exclude",
        "git config core.excludesFile \"$PWD/excludes\"",
        ": >excludes",
        "cp hw/a.sv target.sv",
        "echo 'module n(output y); assign y = 1; endmodule' >>target.sv",
        "rm -r hw",
    };
    enter_scratch_directory("changes");
    GIT("init", "-q");
    WRITE(RTL, "hw/a.sv", "hw/b.sv", "hw/d.sv", "hw/e.sv", "hw/f.sv", "hw/deep/er/g.sv");
    WRITE("module top(output y, z);\n`include \"body.inc\"\nendmodule\n", "hw/top.sv");
    WRITE("\n", ".gitignore", "hw/.gitignore", ".git/info/exclude");
    WRITE("f.sv\n", "excludes");
    assert_int_equal(symlink("../target.sv", "hw/link.sv"), 0);
    g_autoptr(rtlens_context) context = open_lite_context((rtlens_context_options){0});
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        wait_for_stable_timestamps();
        char *previous = rank_blocks(context, "Invert y", LIST("hw"));
        run_shell(changes[i]);
        assert_new_answer(previous, context, "Invert y", LIST("hw"));
    }
}

TEST(test_freshness_query_selects_its_own_files) {
    enter_scratch_directory("queries");
    WRITE(RTL, "rtl/core.sv", "rtl/other.sv", "dv/bench.sv");
    wait_for_stable_timestamps();
    g_autoptr(rtlens_context) context = open_lite_context((rtlens_context_options){0});
    static const char *const requests[] = {"Invert y", "Invert y in bench.sv",
                                           "Invert y in core.sv", "Invert y in other.sv"};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        assert_new_answer(g_strdup(""), context, requests[i], NULL);
    }
    assert_new_answer(g_strdup(""), context, "Invert y", LIST("dv"));
}

TEST(test_file_snapshot_trusts_only_settled_timestamps) {
    for (int is_settled = 0; is_settled < 2; is_settled++) {
        g_autoptr(FileSnapshot) snapshot = file_snapshot_start();
        file_snapshot_add(is_settled ? get_temp_path("file") : write_temp_file("file", "text"));
        file_snapshot_add(get_temp_path("missing"));
        file_snapshot_stop();
        assert_int_equal(file_snapshot_is_current(snapshot), is_settled);
        wait_for_stable_timestamps();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_freshness_every_kind_of_change_is_seen),
        cmocka_unit_test(test_freshness_query_selects_its_own_files),
        cmocka_unit_test(test_file_snapshot_trusts_only_settled_timestamps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
