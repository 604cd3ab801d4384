// The histories in tests/inputs, and the example SoC against git's diff, with default settings.
#include "base/file.h"
#include "tests/datasets/mining/fixture.h"

#include <stdlib.h>

#define INPUTS SOURCE_DIR "/tests/inputs/"

static void assert_case_labels(const char *name) {
    g_autofree char *bundle = g_strconcat(INPUTS, name, "/repo.bundle", NULL);
    g_autofree char *labels_path = g_strconcat(INPUTS, name, "/labels.tsv", NULL);
    g_autofree char *dataset = g_strconcat(get_temp_path(name), "-data", NULL);
    g_autofree char *labels = NULL;
    assert_ok(file_read(&labels, NULL, labels_path));
    process_result_free(run_process_ok("git", "clone", "-q", bundle, get_temp_path(name)));
    assert_mine_ok(get_temp_path(name), "--out", dataset);
    assert_labels(dataset, labels);
}

TEST(test_mine_skips_submodules) {
    assert_case_labels("submodule");
}

TEST(test_mine_follows_renames) {
    assert_case_labels("renames");
}

TEST(test_mine_handles_incomplete_clones) {
    assert_case_labels("shallow-partial-clone");
    process_result_free(
        run_process_ok("sh", INPUTS "shallow-partial-clone/clones.sh", get_temp_path("clones")));

    const char *dataset = get_temp_path("shallow-data");
    g_autoptr(ProcessResult) mined =
        run_process_ok((RTLENS), "mine", get_temp_path("clones/shallow"), "--out", dataset);
    assert_contains(mined->err, "shallow clone; 'git fetch --unshallow'");
    assert_labels(dataset, "Count two cups for each fill pulse\trtl/kettle.sv\t3\t5\talways_ff\n");
    assert_int_equal(get_commit_count(dataset, "no_parent"), 1);

    assert_bad_input("this is a partial clone", "mine", get_temp_path("clones/partial"), "--out",
                     get_temp_path("partial-data"));
    assert_false(file_exists(get_temp_path("partial-data")));
}

// Whether `git diff -U0` removes a line of the block, or inserts one inside it.
static bool git_diff_touches_block(const char *repository, const char *commit,
                                   const json_t *block) {
    g_autofree char *parent = g_strconcat(commit, "^", NULL);
    g_autoptr(ProcessResult) diff =
        run_process_ok("git", "-C", repository, "diff-tree", "-p", "-U0", parent, commit, "--",
                       get_string_member(block, "file"));
    for (char *hunk = diff->out; (hunk = strstr(hunk, "\n@@ -"));) {
        long first_line = strtol(hunk + strlen("\n@@ -"), &hunk, 10);
        long line_count = *hunk == ',' ? strtol(hunk + 1, &hunk, 10) : 1;
        if (first_line + (line_count == 0) <= get_int_member(block, "last_line") &&
            first_line + MAX(line_count, 1) > get_int_member(block, "first_line")) {
            return true;
        }
    }
    return false;
}

TEST(test_mine_matches_git_diff_for_any_thread_count) {
    const char *repository = get_temp_path("soc");
    process_result_free(run_process_ok(SOURCE_DIR "/examples/make-repository.sh", repository));
    assert_mine_ok(repository, "--out", get_temp_path("one"), "--threads", "1");
    assert_mine_ok(repository, "--out", get_temp_path("five"), "--threads", "5");
    process_result_free(run_process_ok("diff", "-r", get_temp_path("one"), get_temp_path("five")));

    g_autoptr(json_t) requests = export_requests(get_temp_path("five"));
    assert_true(json_array_size(requests) >= 60);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        const json_t *request = json_array_get(requests, i);
        const json_t *blocks = json_object_get(request, "blocks");
        assert_true(json_array_size(blocks) > 0);
        for (size_t j = 0; j < json_array_size(blocks); j++) {
            assert_true(git_diff_touches_block(repository, get_string_member(request, "commit"),
                                               json_array_get(blocks, j)));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mine_skips_submodules),
        cmocka_unit_test(test_mine_follows_renames),
        cmocka_unit_test(test_mine_handles_incomplete_clones),
        cmocka_unit_test(test_mine_matches_git_diff_for_any_thread_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
