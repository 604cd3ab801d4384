// Tests `rtlens report`: grouping and comparison of runs, output files and invalid input.
#include "base/file.h"
#include "base/output_directory.h"
#include "reporting/runs.h"
#include "tests/reporting/fixture.h"
#include "tests/support/runs.h"

#include <unistd.h>

static char *read_scratch_file(const char *name) {
    char *text = NULL;
    assert_ok(file_read(&text, NULL, get_temp_path(name)));
    return text;
}

TEST(test_report_averages_seeds) {
    write_fake_run(
        (FakeRun){"seeds/wide_seed=1_0123456789", .seed = 1, .model = "1111", .bm25 = "2424"});
    write_fake_run(
        (FakeRun){"seeds/wide_seed=2_abcdef0123", .seed = 2, .model = "1122", .bm25 = "2424"});
    g_autoptr(json_t) rows = run_report("seeds");
    const json_t *model = find_row(rows, "chip-test-scores", "wide");
    assert_cell(model, "Runs", 2);
    assert_cell(model, "MRR", 0.875);
    assert_cell(model, "MRR sd", 0.25 / sqrt(2));
    assert_cell(model, "H@1 %", 75);
    assert_cell(find_row(rows, "chip-test-scores", "BM25"), "Runs", 1);

    const json_t *improvement = find_row(rows, "chip-test-leads", "wide");
    assert_cell_text(improvement, "Best baseline", "BM25");
    assert_cell(improvement, "Lead in MRR", 0.5);
    assert_cell(improvement, "p (MRR)", 2.0 / 16); // all four IPs have the same sign
    // The per-IP differences are 0.5, 0.75, 0.25 and 0.5. Of the 256 resamples, 1 has mean 0.25 and
    // 8 have mean 0.3125, so the 2.5th percentile is 0.3125; the upper bound is symmetric.
    assert_cell(improvement, "Lead in MRR low", 0.3125);
    assert_cell(improvement, "Lead in MRR high", 0.6875);
    assert_cell(find_row(rows, "chip-test-ips", "r2"), "wide", 0.75);
    assert_null(find_row(rows, "table-2", "BM25"));
}

TEST(test_report_pools_folds) {
    write_fake_run((FakeRun){"folds/cv/fold0", .fold = 0, .model = "1---", .bm25 = "2222"});
    write_fake_run((FakeRun){"folds/cv/fold1", .fold = 1, .model = "-222", .bm25 = "2222"});
    g_autoptr(json_t) rows = run_report("folds");
    assert_cell(find_row(rows, "chip-test-scores", "cv"), "MRR", 2.5 / 4);
    assert_cell(find_row(rows, "chip-test-leads", "cv"), "Lead in MRR", 0.5 / 4);
}

TEST(test_report_groups_by_settings) {
    write_fake_run((FakeRun){"apart/a", "m", .lr = 0.5, .model = "11", .bm25 = "22"});
    write_fake_run((FakeRun){"apart/b", "m", .lr = 0.25, .seed = 1, .model = "12", .bm25 = "22"});
    write_fake_run((FakeRun){"apart/c", "m", .lr = 0.5, .model = "44", .bm25 = "22"});
    assert_int_equal(symlink(".", get_temp_path("apart/loop")), 0);
    assert_int_equal(symlink("a", get_temp_path("apart/latest")), 0);
    g_autoptr(json_t) rows = run_report("apart");
    assert_cell(find_row(rows, "chip-test-scores", "m lr=0.5"), "MRR", 1);
    assert_cell(find_row(rows, "chip-test-scores", "m lr=0.25"), "MRR", 0.75);
    assert_cell(find_row(rows, "chip-test-scores", "m lr=0.5 (2)"), "MRR", 0.25);
    assert_null(find_row(rows, "chip-test-scores", "m lr=0.5 (3)"));
}

TEST(test_report_replaces_only_own_files) {
    write_fake_run((FakeRun){"files", "m", .model = "11111", .bm25 = "22222"});
    json_decref(run_report("files"));
    assert_true(file_exists(get_temp_path("files-report/figures/chip-routing-pca.svg")));
    const char *user_file = write_temp_file("files-report/figures/mine.svg", "mine");
    write_fake_run(
        (FakeRun){"files", "m", .model = "11", .bm25 = "22"}); // too few requests to cluster
    json_decref(run_report("files"));
    assert_false(file_exists(get_temp_path("files-report/figures/chip-routing-pca.svg")));
    assert_true(file_exists(user_file));

    write_temp_file("thesis/report.tex", "my thesis");
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "report", get_temp_path("files"), "--out", get_temp_path("thesis"));
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "report.tex is not from an earlier report");
    g_autofree char *thesis = read_scratch_file("thesis/report.tex");
    assert_string_equal(thesis, "my thesis");
    assert_false(file_exists(get_temp_path("thesis/tables")));
}

static void assert_report_rejected(const char *directory, const char *expected_message) {
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "report", get_temp_path(directory), "--out", get_temp_path("refused"));
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, expected_message);
    assert_false(file_exists(get_temp_path("refused")));
}

TEST(test_report_rejects_invalid_input) {
    assert_report_rejected("absent", "absent is not a directory");
    write_temp_file("unfinished/run.json", "{}");
    assert_report_rejected("unfinished", "has not finished");
    assert_report_rejected("unfinished", "contains no finished run");
    write_fake_run((FakeRun){"bad", .model = "10", .bm25 = "22"});
    assert_report_rejected("bad", "ranks.jsonl: request 2: ranks must be from 1");
    write_fake_run((FakeRun){"bad", .model = "11", .bm25 = "22"});
    write_temp_file("bad/results.json", "{\"version\": 1, \"test\": {\"requests\": 3}}");
    assert_report_rejected("bad", "has 2 test requests for model, but results.json has 3");
    write_temp_file("bad/ranks.jsonl", "\r\n{\"id\": ");
    assert_report_rejected("bad", "ranks.jsonl:2: ");
    write_temp_file("bad/results.json", "{\"version\": ");
    assert_report_rejected("bad", "results.json:1: ");
}

#define INJECTION_NAME "</script><b>=x"
#define BROWSER_SCRIPT_TAG "<script type=\"application/json\">"

TEST(test_report_matches_trained_run) {
    g_autoptr(ProcessResult) trained =
        run_process_ok(TRAIN(RTLENS, "real"), make_override("name", INJECTION_NAME));
    g_autoptr(json_t) results = read_run_json("real", "results.json");
    const json_t *test = json_object_get(results, "test");
    g_autoptr(json_t) rows = run_report("real");
    g_autofree char *dataset = g_path_get_basename(get_example_dataset());
    g_autofree char *scores_table = g_strconcat(dataset, "-test-scores", NULL);
    g_autofree char *leads_table = g_strconcat(dataset, "-test-leads", NULL);
    assert_cell(find_row(rows, scores_table, INJECTION_NAME), "MAP",
                json_number_value(json_object_get(test, "map")));
    assert_cell(find_row(rows, leads_table, INJECTION_NAME), "MRR",
                json_number_value(json_object_get(test, "mrr")));
    assert_true(file_exists(get_temp_path("real-report/figures/curve-glide-loss.svg")));

    g_autofree char *default_page = read_scratch_file("real-report/report.html");
    assert_null(strstr(default_page, BROWSER_SCRIPT_TAG));
    process_result_free(run_process_ok(RTLENS, "report", get_temp_path("real"), "--browser",
                                       "--out", get_temp_path("real-report")));
    g_autofree char *page = read_scratch_file("real-report/report.html");
    assert_null(strstr(page, INJECTION_NAME));
    assert_false(g_regex_match_simple("(src|href)=\"[^#]|url\\(|@import", page, 0, 0));
    g_auto(GStrv) parts = g_regex_split_simple(BROWSER_SCRIPT_TAG "([^<]*)", page, 0, 0);
    assert_int_equal(g_strv_length(parts), 3);
    g_autoptr(json_t) data = json_loads(parts[1], 0, NULL);
    assert_string_equal(json_string_value(json_array_get(json_object_get(data, "models"), 0)),
                        INJECTION_NAME);
    // A relevant block with rank k <= 5 in ranks.jsonl must be the k-th block in the TREC file.
    const json_t *requests = json_object_get(data, "requests");
    assert_true(json_array_size(requests) > 10);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        json_t *relevant_blocks = NULL;
        json_t *ranks = NULL;
        json_t *top = NULL;
        assert_int_equal(json_unpack(json_array_get(requests, i), "{s:o, s:[{s:{s:o}, s:o}]}",
                                     "answers", &relevant_blocks, "models", "ranks", "model",
                                     &ranks, "top", &top),
                         0);
        for (size_t j = 0; j < json_array_size(relevant_blocks); j++) {
            size_t rank = json_integer_value(json_array_get(ranks, j));
            assert_int_equal(
                json_equal(json_array_get(top, rank - 1), json_array_get(relevant_blocks, j)),
                rank <= 5);
        }
    }

    g_autoptr(ProcessResult) no_browser_result =
        run_process_ok(RTLENS, "report", get_temp_path("real"), "--no-browser", "--out",
                       get_temp_path("real-report"));
    g_autofree char *no_browser_page = read_scratch_file("real-report/report.html");
    assert_null(strstr(no_browser_page, BROWSER_SCRIPT_TAG));
    write_fake_run((FakeRun){"other", .model = "11", .bm25 = "22"});
    g_autoptr(ProcessResult) wrong_data_result =
        run_process(RTLENS, "report", get_temp_path("other"), "--data", get_example_dataset(),
                    "--out", get_temp_path("refused"));
    assert_int_equal(wrong_data_result->exit_status, 2);
    assert_contains(wrong_data_result->err,
                    "is not a dataset that any of these runs was evaluated on");
}

TEST(test_report_groups_evals_by_settings) {
    const char *const evals[][3] = {{"seed-1", "seed=1", "wording=whole"},
                                    {"seed-2", "seed=2", "wording=whole"},
                                    {"seed-3", "seed=3", "wording=subject"}};
    for (size_t i = 0; i < G_N_ELEMENTS(evals); i++) {
        g_autofree char *output_directory =
            g_build_filename(get_temp_path("evals"), evals[i][0], NULL);
        process_result_free(
            run_process_ok(TRAIN(RTLENS, evals[i][0]), SHORT_SCHEDULE, "name=m", evals[i][1]));
        process_result_free(run_process_ok(RTLENS, "eval", get_temp_path(evals[i][0]), evals[i][2],
                                           make_override("out", output_directory)));
    }
    g_autoptr(json_t) rows = run_report("evals");
    g_autofree char *dataset = g_path_get_basename(get_example_dataset());
    assert_cell_text(find_row(rows, "runs", "m wording=whole"), "Seeds", "1, 2");
    assert_cell_text(find_row(rows, "runs", "m wording=whole"), "Data", dataset);
    assert_cell_text(find_row(rows, "runs", "m wording=subject"), "Seeds", "3");
}

TEST(test_report_includes_screener_eval) {
    process_result_free(run_process_ok(
        RTLENS, "eval", (SOURCE_DIR "/models/screener"), ("data=" SOURCE_DIR "/examples/trojans"),
        make_override("out", get_temp_path("screened")), "device=cpu"));
    g_autoptr(json_t) results = read_run_json("screened", "results.json");
    g_autoptr(json_t) rows = run_report("screened");
    assert_cell(find_row(rows, "trojans-assessed", "Places (scan's default)"), "Brier",
                report_get_number(results, "assessed", "methods", "places", "brier"));
}

TEST(test_report_shows_keywords_only_with_browser) {
    write_fake_run((FakeRun){"words", "m", .model = "11111", .bm25 = "22222"});
    const char *ranks = get_temp_path("words/ranks.jsonl");
    const char *output = get_temp_path("words-report");
    process_result_free(run_process_ok("sed", "-i", "1s/\"module\"/\"codename\"/", ranks));
    const char *const options[] = {"--browser", "--no-browser", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        process_result_free(
            run_process_ok(RTLENS, "report", get_temp_path("words"), "--out", output, options[i]));
        g_autoptr(ProcessResult) matches = run_process("grep", "-rq", "codename", output);
        assert_int_equal(matches->exit_status == 0, i == 0);
    }
}

TEST(test_report_rejects_locked_directory) {
    write_fake_run((FakeRun){"second", "m", .model = "11", .bm25 = "22"});
    g_autoptr(OutputDirectory) directory = NULL;
    assert_ok(output_directory_open(&directory, get_temp_path("locked")));
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "report", get_temp_path("second"), "--out", directory->path);
    assert_int_equal(result->exit_status, 1);
    assert_contains(result->err, "locked by another command");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_report_shows_keywords_only_with_browser),
        cmocka_unit_test(test_report_rejects_locked_directory),
        cmocka_unit_test(test_report_averages_seeds),
        cmocka_unit_test(test_report_pools_folds),
        cmocka_unit_test(test_report_groups_by_settings),
        cmocka_unit_test(test_report_replaces_only_own_files),
        cmocka_unit_test(test_report_rejects_invalid_input),
        cmocka_unit_test(test_report_includes_screener_eval),
        cmocka_unit_test(test_report_groups_evals_by_settings),
        cmocka_unit_test(test_report_matches_trained_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
