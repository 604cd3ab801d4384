// Tests the comparison with the paper's tables, and that results/ reproduces docs/report exactly.
#include "tests/reporting/fixture.h"

static const char statistics_json[] =
    "{\"data_hash\": \"ab\", \"graph_seconds\": [1, 2, 6], \"ips\": ["
    "{\"name\": \"aes\", \"lines\": 999, \"requests\": 2, \"snapshots\": 2, \"mean_edges\": 10},"
    "{\"name\": \"hmac\", \"lines\": 1000, \"requests\": 3, \"snapshots\": 3, \"mean_edges\": 30},"
    "{\"name\": \"new\", \"lines\": 20000, \"requests\": 0, \"snapshots\": 0, \"mean_edges\": 0},"
    "{\"name\": \"gone\", \"lines\": 0, \"requests\": 7, \"snapshots\": 7, \"mean_edges\": 80}]}";

TEST(test_paper_tables_include_our_results) {
    write_fake_run((FakeRun){"all/a", "rtlocating", .model = "1111111", .bm25 = "2222222"});
    write_fake_run((FakeRun){"all/b", "rtlocating", .is_anonymized = true, .model = "4444444",
                             .bm25 = "2222222"});
    write_fake_run((FakeRun){"all/c", "static", .model = "1111112", .bm25 = "2222222"});
    write_temp_file("all/statistics.json", statistics_json);
    write_temp_file("all/a/cost.json", "{\"parameters\": 2500000, \"latency_ms\": {\"model\": 3}}");
    g_autoptr(json_t) rows = run_report("all");

    assert_cell(find_row(rows, "table-2", "BM25"), "MRR", 0.5);
    assert_cell(find_row(rows, "table-2", "paper"), "MRR", 0.421);
    assert_cell_text(find_row(rows, "table-2", "CodeBERT, fine-tuned"), "Runs", "not run");
    process_result_free(run_process_ok("grep", "-q", "could not be downloaded",
                                       get_temp_path("all-report/tables/table-2.tex")));
    assert_cell(find_row(rows, "table-2-gains", "ours, all baselines"), "MRR", 100);
    assert_cell(find_row(rows, "table-3", "RTLocating"), "Parameters (M)", 2.5);
    assert_cell(find_row(rows, "figure-3", "Static fusion, equal"), "MRR", 6.5 / 7);
    assert_cell(find_row(rows, "figure-5", "RTLocating"), "Change", -0.75);
    assert_cell_text(find_row(rows, "figure-4", "C0"), "Keywords", "");

    assert_cell_text(find_row(rows, "claims", "RTLocating leads BM25"), "Verdict", "held");
    assert_cell_text(find_row(rows, "claims", "Anonymised, RTLocating leads BM25"), "Verdict",
                     "reversed");
    assert_cell_text(find_row(rows, "claims", "Routing leads static fusion with equal weights"),
                     "Verdict", "not shown");
    assert_cell_text(find_row(rows, "claims", "GLIDE alone leads text alone"), "Ours", "not run");

    assert_cell(find_row(rows, "table-1", "Lightweight"), "Our IPs", 1);
    assert_cell(find_row(rows, "table-1", "Small/utility"), "Our share %", 100.0 / 3);
    assert_cell(find_row(rows, "table-1", "High-complexity"), "Our IPs", 1);
    assert_cell(find_row(rows, "table-5", "aes, hmac"), "Lines", 1999);
    assert_cell(find_row(rows, "table-5", "new, gone"), "Requests", 7);
    assert_cell(find_row(rows, "table-7", "ours"), "P90", 5.2);
    assert_cell(find_row(rows, "table-7", "ours"), "Total", 9);
    assert_cell(find_row(rows, "table-8", "Mean edges"), "Median", 30);
    assert_cell(find_row(rows, "table-8", "Mean edges"), "Mean", 40);
}

TEST(test_paper_tables_use_newest_run) {
    const FakeRun runs[] = {
        {"left/a", .model = "44", .started = "2025-01-01T00:00:00Z", .data_hash = "cd"},
        {"left/b", .lr = 1, .model = "22", .started = "2025-01-02T00:00:00Z"},
        {"left/c", .lr = 2, .model = "12", .started = "2025-01-04T00:00:00Z"},
        {"left/d", .lr = 3, .model = "11", .started = "2025-01-03T00:00:00Z"}};
    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
        FakeRun fake = runs[i];
        fake.name = "rtlocating";
        fake.bm25 = "22";
        write_fake_run(fake);
    }
    g_autoptr(json_t) rows = run_report("left");
    assert_cell(find_row(rows, "table-2", "RTLocating"), "MRR", 0.75);
}

TEST(test_published_report_is_reproducible) {
    g_autoptr(ProcessResult) report_result = run_process_ok(
        RTLENS, "report", (SOURCE_DIR "/results"), "--out", get_temp_path("published"));
    g_autoptr(ProcessResult) diff_result = run_process(
        "diff", "-rq", "--exclude=*.pdf", (SOURCE_DIR "/docs/report"), get_temp_path("published"));
    if (diff_result->exit_status != 0) {
        fail_msg("%s%sRun: rtlens report results --out docs/report", diff_result->out,
                 diff_result->err);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_paper_tables_include_our_results),
                                       cmocka_unit_test(test_paper_tables_use_newest_run),
                                       cmocka_unit_test(test_published_report_is_reproducible)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
