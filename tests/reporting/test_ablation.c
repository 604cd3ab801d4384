// Tests the ablation tables, the table by answer count, and the PDF figures.
#include "base/file.h"
#include "reporting/pdf.h"
#include "reporting/plot.h"
#include "tests/reporting/fixture.h"

// Takes ownership of `settings`.
static void write_variant(const char *directory, const char *name, json_t *settings,
                          const char *ranks) {
    write_fake_run((FakeRun){directory, name, .model = ranks, .bm25 = "2222"});
    write_json_lines_file(directory, "run.json",
                          json_pack("[{s:s, s:o}]", "data", "data/chip", "identity", settings));
}

// text.context is omitted at its default, as in a real fingerprint. The two rates change together.
static int write_two_factor_sweep(void **) {
    const char *const format = "{s:f, s:f, s:b}";
    write_variant("grid/a", "lr=0.5", json_pack("{s:f, s:f}", "text.lr", 0.5, "local.lr", 0.5),
                  "2222");
    write_variant("grid/b", "lr=0.5 c",
                  json_pack(format, "text.lr", 0.5, "local.lr", 0.5, "text.context", true), "1111");
    write_variant("grid/c", "lr=0.001", json_pack("{s:f, s:f}", "text.lr", 1e-3, "local.lr", 1e-3),
                  "4444");
    write_variant("grid/d", "lr=0.001 c",
                  json_pack(format, "text.lr", 1e-3, "local.lr", 1e-3, "text.context", true),
                  "2222");
    return 0;
}

static ProcessResult *run_with_reference(const char *reference) {
    return run_process(RTLENS, "report", get_temp_path("grid"), "--out", get_temp_path("picked"),
                       "--format=json", "--reference", reference);
}

TEST(test_ablation_effect_averages_matched_pairs) {
    g_autoptr(json_t) rows = run_report("grid");
    const json_t *context = find_row(rows, "grid-test-effects", "text.context");
    assert_cell_text(context, "From", "false");
    assert_cell(context, "Pairs", 2);
    assert_cell(context, "MRR change", (0.5 + 0.25) / 2);
    assert_cell(context, "MRR change low", (0.5 + 0.25) / 2);
    assert_cell(context, "p (MRR)", 2.0 / 16);
    assert_cell(find_row(rows, "grid-test-effects", "text.lr, local.lr"), "MRR change", -0.375);
    assert_cell(find_row(rows, "grid-test-ablation", "true"), "MRR change", 0.5);
}

TEST(test_ablation_compares_with_selected_reference) {
    const char *const references[] = {"text.lr=1e-3 text.context=true", "lr=0.001 c"};
    for (size_t i = 0; i < G_N_ELEMENTS(references); i++) {
        g_autoptr(ProcessResult) result = run_with_reference(references[i]);
        g_autoptr(json_t) rows = parse_json_lines(result->out);
        assert_cell_text(find_row(rows, "grid-test-ablation", "true"), "text.lr, local.lr",
                         "0.001");
        assert_cell(find_row(rows, "grid-test-ablation", "0.5"), "MRR change", 0);
        assert_cell(find_row(rows, "grid-test-effects", "text.context"), "MRR change", -0.375);
    }
}

TEST(test_ablation_rejects_unknown_or_ambiguous_reference) {
    const char *const cases[][2] = {{"text.lr=0.5", "matches both"},
                                    {"text.lr=7", "matches no row"},
                                    {"absent=", "matches no row"},
                                    {"", "matches no row"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = run_with_reference(cases[i][0]);
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, cases[i][1]);
    }
}

TEST(test_report_splits_mrr_by_answer_count) {
    write_fake_run((FakeRun){"counts", "m", .model = "124", .bm25 = "222"});
    process_result_free(run_process_ok("sed", "-i", "3s/\\[\\([24]\\)\\]/[\\1,5,6,7,8]/g",
                                       get_temp_path("counts/ranks.jsonl")));
    g_autoptr(json_t) rows = run_report("counts");
    assert_cell(find_row(rows, "chip-test-answers", "Requests"), "1 answer", 2);
    assert_cell(find_row(rows, "chip-test-answers", "m"), "1 answer", 0.75);
    assert_cell(find_row(rows, "chip-test-answers", "m"), "5 to 9", 0.25);
}

TEST(test_pdf_escapes_text_and_is_deterministic) {
    const Bar bars[] = {{"a) Tj (<b> \u65f6", 0.5, 0.4, 0.6, 0}, {"", NAN, 0, 0, 1}};
    g_autofree char *svg = plot_bars("Title", (Axis){.label = "MRR"}, bars, 2, 3);
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    assert_ok(pdf_convert_svg(first, svg));
    assert_ok(pdf_convert_svg(second, svg));
    assert_true(g_string_equal(first, second));
    assert_contains(first->str, "(0.500) Tj");
    assert_contains(first->str, "U+65F6");
    assert_null(strstr(first->str, "a) Tj"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ablation_effect_averages_matched_pairs),
        cmocka_unit_test(test_ablation_compares_with_selected_reference),
        cmocka_unit_test(test_ablation_rejects_unknown_or_ambiguous_reference),
        cmocka_unit_test(test_report_splits_mrr_by_answer_count),
        cmocka_unit_test(test_pdf_escapes_text_and_is_deterministic)};
    return cmocka_run_group_tests(tests, write_two_factor_sweep, NULL);
}
