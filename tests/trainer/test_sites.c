// Site metrics, the window baselines, and training and evaluating a site ranker.
#include "tests/support/runs.h"

#include "trainer/sites/generated_additions.h"
#include "trainer/sites/site_metrics.h"
#include "trainer/sites/window_baselines.h"

#define TRAIN_SITES(name)                                                                          \
    RTLENS, "train", (SOURCE_DIR "/configs/sites.yaml"),                                           \
        make_override("data", get_example_dataset()), make_override("out", get_temp_path(name)),   \
        "ranker.members=1", "ranker.hidden=32", "--format=json"

static double get_site_mrr(const ProcessResult *result, const char *split, const char *method) {
    g_autoptr(json_t) results = json_loads(result->out, 0, NULL);
    double mrr = 0;
    assert_int_equal(
        json_unpack(results, "{s:{s:{s:{s:{s:F}}}}}", split, "subsets", "all", method, "mrr", &mrr),
        0);
    return mrr;
}

TEST(test_metrics_count_overlaps_actions_and_distances) {
    const Hunk hunks[] = {{0, 20, 21, 1, HUNK_INSERT},
                          {0, 40, 45, 1, HUNK_EDIT},
                          {1, 1, 2, 1, HUNK_EDIT},
                          {1, 90, 90, 1, HUNK_EDIT}};
    const Site list[] = {{0, 1, .last_line = 10},
                         {0, 21, 26, .is_insertion = true, .insert_after = 23},
                         {0, 31, 40, .is_insertion = true, .insert_after = 33},
                         {0, 45, .last_line = 46}};
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(Site));
    g_array_append_vals(sites, list, G_N_ELEMENTS(list));
    SiteMetrics metrics = site_metrics_compute(sites, hunks, G_N_ELEMENTS(hunks));
    assert_float_equal(metrics.reciprocal_rank, 0.5, 1e-9);
    assert_float_equal(metrics.recall, 0.5, 1e-9);
    assert_int_equal(metrics.line_count, 28);
    assert_int_equal(metrics.hit_count, 3);
    assert_int_equal(metrics.right_action_count, 2);
    assert_int_equal(metrics.distance_count, 1);
    assert_int_equal(metrics.distances[0], 3);
}

TEST(test_baselines_show_the_best_window) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (int line = 1; line <= 60; line++) {
        g_string_append(text, line == 33 ? "parity_errors = 1;\n" : "other = 0;\n");
    }
    g_autoptr(GBytes) content = site_file_build(text->str, text->len);
    g_autoptr(SiteIndex) index = site_index_new((const char *[]){"a.sv"}, &content, 1);
    g_autoptr(WindowScorer) scorer = window_scorer_new();
    window_scorer_score(scorer, index, "A parity error");
    Block block = {"a.sv", .first_line = 30, .last_line = 58};
    g_autoptr(GArray) windows = window_scorer_rank_windows(scorer, 1);
    g_autoptr(GArray) blocks =
        window_scorer_rank_blocks(scorer, &(Design){&block, .block_count = 1}, (uint32_t[]){0}, 1);
    assert_int_equal(g_array_index(windows, Site, 0).first_line, 26);
    assert_int_equal(g_array_index(blocks, Site, 0).first_line, 30);
    assert_int_equal(g_array_index(blocks, Site, 0).last_line, 39);
}

static Status check_addition(void *visit_count, const SiteRequest *request) {
    assert_string_equal(request->index->files[0].content.text,
                        "module m;\nlogic a;\nassign a = 0;\nendmodule\n");
    assert_contains(request->request->text, "error");
    assert_int_equal(request->request->hunk_count, 2);
    assert_int_equal(request->request->hunks[0].first_line, 2);
    assert_int_equal(request->request->hunks[1].first_line, 3);
    ++*(int *)visit_count;
    return STATUS_OK;
}

TEST(test_generated_addition_deletes_every_entry_of_a_name) {
    const char *text = "module m;\nlogic a;\n// An error.\nlogic parity_error;\nassign a = 0;\n"
                       "assign parity_error = a;\nendmodule\n";
    g_autoptr(GBytes) content = site_file_build(text, strlen(text));
    g_autoptr(SiteIndex) index = site_index_new((const char *[]){"a.sv"}, &content, 1);
    int visit_count = 0;
    assert_ok(generated_addition_visit(&(SiteRequest){.index = index}, &(Random){1}, check_addition,
                                       &visit_count));
    assert_int_equal(visit_count, 1);
}

TEST(test_training_beats_bm25_and_saves_a_usable_model) {
    const char *run = get_temp_path("trained");
    g_autoptr(ProcessResult) trained = run_process_ok(TRAIN_SITES("trained"), "ranker.epochs=6");
    g_autoptr(ProcessResult) validated =
        run_process_ok(RTLENS, "eval", run, "split=validation", "blocks=lite", "--format=json");
    assert_true(get_site_mrr(trained, "validation", "model") ==
                get_site_mrr(validated, "validation", "model"));
    g_autoptr(ProcessResult) tested =
        run_process_ok(RTLENS, "eval", run, "blocks=none", "--format=json");
    assert_true(get_site_mrr(tested, "test", "model") >
                get_site_mrr(tested, "test", "bm25_windows"));
    g_autoptr(ProcessResult) own =
        run_process_ok(RTLENS, "locate", "--model", run, "Flush", get_example_repository());
    g_autoptr(ProcessResult) builtin =
        run_process_ok(RTLENS, "locate", "Flush", get_example_repository());
    assert_string_not_equal(own->out, builtin->out);
}

TEST(test_eval_recognizes_trained_requests) {
    process_result_free(run_process_ok(TRAIN_SITES("seen"), "ranker.epochs=1", "blocks=none"));
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "eval", get_temp_path("seen"),
                                                     "split=train", "requests=1", "blocks=none");
    assert_contains(result->err, "train requests; their scores are not held out");
}

TEST(test_training_is_deterministic) {
    process_result_free(run_process_ok(TRAIN_SITES("first"), "ranker.epochs=1", "blocks=none"));
    process_result_free(run_process_ok(TRAIN_SITES("second"), "ranker.epochs=1", "blocks=none"));
    assert_true(run_files_equal("first", "second", "model.safetensors"));
}

TEST(test_builtin_ranker_beats_both_baselines_on_unseen_design) {
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "eval", "sites", make_override("data", get_example_dataset()),
                       "split=train", "blocks=lite", "--format=json");
    double mrr = get_site_mrr(result, "train", "model");
    assert_true(mrr > get_site_mrr(result, "train", "bm25_windows") + 0.1);
    assert_true(mrr > get_site_mrr(result, "train", "blocks") + 0.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_metrics_count_overlaps_actions_and_distances),
        cmocka_unit_test(test_baselines_show_the_best_window),
        cmocka_unit_test(test_generated_addition_deletes_every_entry_of_a_name),
        cmocka_unit_test(test_training_beats_bm25_and_saves_a_usable_model),
        cmocka_unit_test(test_eval_recognizes_trained_requests),
        cmocka_unit_test(test_training_is_deterministic),
        cmocka_unit_test(test_builtin_ranker_beats_both_baselines_on_unseen_design),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
