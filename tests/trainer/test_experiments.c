// The settings of the paper's experiments, and the files that a run writes for reports.
#include "tests/support/runs.h"

#include "base/file.h"
#include "features/ranking.h"
#include "models/common/model_file.h"

#include <glob.h>
#include <math.h>

#define QUICK_TRAIN(name)                                                                          \
    TRAIN(RTLENS, name), make_override("stage_cache", get_temp_path("stages")), "text.epochs=1",   \
        "local.epochs=1", "glide.epochs=1", "router.epochs=2", "splits=test"
#define run_command(...) process_result_free(run_process_ok(__VA_ARGS__))

static json_t *read_ranks(const char *name) {
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, get_run_path(name, "ranks.jsonl")));
    return parse_json_lines(text);
}

// Returns the ranks of every request under `ranker`.
static json_t *read_ranker_ranks(const char *name, const char *ranker) {
    g_autoptr(json_t) lines = read_ranks(name);
    json_t *all = json_array();
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_t *ranks = json_object_get(json_object_get(json_array_get(lines, i), "ranks"), ranker);
        assert_non_null(ranks);
        json_array_append(all, ranks);
    }
    assert_true(json_array_size(all) > 0);
    return all;
}

static bool ranks_are_equal(const char *name, const char *ranker, const char *other_name,
                            const char *other_ranker) {
    g_autoptr(json_t) ranks = read_ranker_ranks(name, ranker);
    g_autoptr(json_t) other = read_ranker_ranks(other_name, other_ranker);
    return json_equal(ranks, other);
}

static size_t count_stages(const char *pattern) {
    glob_t found = {0};
    glob(get_run_path("stages", pattern), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static int train_baseline(void **) {
    run_command(QUICK_TRAIN("plain"), "name=Plain");
    return 0;
}

static double compute_mean_metric(const json_t *lines, const char *ranker, Metric metric) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        const json_t *list = json_object_get(json_object_get(line, "ranks"), ranker);
        uint32_t ranks[64];
        for (size_t j = 0; j < json_array_size(list); j++) {
            ranks[j] = json_integer_value(json_array_get(list, j));
        }
        const json_t *within = json_object_get(json_object_get(line, "within_200_lines"), ranker);
        sum += ranking_compute_metrics(ranks, json_array_size(list), json_integer_value(within))
                   .values[metric];
    }
    return sum / (double)json_array_size(lines);
}

TEST(test_ranks_file_reproduces_metrics) {
    g_autoptr(json_t) results = read_run_json("plain", "results.json");
    g_autoptr(json_t) lines = read_ranks("plain");
    assert_string_equal(json_string_value(json_object_get(results, "name")), "Plain");
    json_t *rankers = json_object_get(results, "rankers");
    json_object_set_new(rankers, "model",
                        json_pack("{s:O}", "test", json_object_get(results, "test")));
    assert_int_equal(json_object_size(rankers), 9);
    const char *ranker = NULL;
    json_t *splits = NULL;
    json_object_foreach(rankers, ranker, splits) {
        for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
            const json_t *value =
                json_object_get(json_object_get(splits, "test"), metric_names[metric]);
            assert_true(
                fabs(compute_mean_metric(lines, ranker, metric) - json_number_value(value)) < 1e-8);
        }
    }
}

TEST(test_ranks_file_has_router_weights_and_keywords) {
    g_autoptr(json_t) lines = read_ranks("plain");
    double text = 0;
    double local = 0;
    double glide = 0;
    json_t *keywords = NULL;
    assert_int_equal(json_unpack(json_array_get(lines, 0), "{s:[F, F, F], s:o}", "router", &text,
                                 &local, &glide, "keywords", &keywords),
                     0);
    assert_true(fabs(text + local + glide - 1) < 2e-4 && text != local);
    assert_uint_in_range(json_array_size(keywords), 1, 12);
}

TEST(test_cost_counts_model_parameters) {
    g_autoptr(json_t) cost = read_run_json("plain", "cost.json");
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_ok(file_read(&bytes, &size, get_run_path("plain", "model.safetensors")));
    uint64_t header_size = 0;
    memcpy(&header_size, bytes, sizeof header_size);
    g_auto(RequestHashes) hashes = request_hashes_new();
    assert_ok(model_file_read_trained_requests(&hashes, get_temp_path("plain")));
    assert_int_equal(json_integer_value(json_object_get(cost, "parameters")) +
                         2L * g_hash_table_size(hashes.set),
                     (size - sizeof header_size - header_size) / sizeof(float));
    assert_true(json_is_number(json_object_get(json_object_get(cost, "latency_ms"), "model")));
}

TEST(test_stage_cache_shares_text_stage) {
    run_command(QUICK_TRAIN("seeded"), "seed=7", "text.seed=36");
    assert_int_equal(count_stages("text-*"), 1);
    assert_int_equal(count_stages("glide-*"), 2);
    assert_true(ranks_are_equal("seeded", "text", "plain", "text"));
    assert_false(ranks_are_equal("seeded", "local", "plain", "local"));

    // Without a holdout, the paper's model has the same text stage as model=text.
    run_command(QUICK_TRAIN("unsplit"), "held_back.share=0");
    run_command(TRAIN(RTLENS, "text"), make_override("stage_cache", get_temp_path("stages")),
                "text.epochs=1", "splits=test", "model=text");
    assert_int_equal(count_stages("text-*"), 2);
    assert_true(ranks_are_equal("text", "model", "unsplit", "text"));
    assert_true(ranks_are_equal("text", "hybrid", "unsplit", "hybrid"));
    run_command(RTLENS, "locate", "--model", get_temp_path("text"), "hold the lid",
                write_temp_file("lid.sv", "module lid; assign a = b; endmodule"));
}

// The two local encoders differ, and an untrained GLIDE equals the text view regardless of its
// input.
TEST(test_router_ignores_ablated_view) {
    run_command(QUICK_TRAIN("without"), "router.without=local", "glide.epochs=0", "rankers=local");
    run_command(QUICK_TRAIN("again"), "router.without=local", "glide.epochs=0", "local.seed=7",
                "rankers=local");
    assert_false(ranks_are_equal("without", "local", "again", "local"));
    assert_true(ranks_are_equal("without", "model", "again", "model"));
    g_autoptr(json_t) results = read_run_json("without", "results.json");
    assert_int_equal(json_object_size(json_object_get(results, "rankers")), 1);
}

TEST(test_anonymize_affects_only_evaluation) {
    size_t stage_count = count_stages("*");
    run_command(QUICK_TRAIN("masked"), "anonymise=true");
    assert_int_equal(count_stages("*"), stage_count);
    assert_true(run_files_equal("masked", "plain", "model.safetensors"));
    assert_true(ranks_are_equal("masked", "longest", "plain", "longest"));
    for (const char *const *ranker = (const char *[]){"text", "local", "bm25_split", NULL}; *ranker;
         ranker++) {
        assert_false(ranks_are_equal("masked", *ranker, "plain", *ranker));
    }
    run_command(RTLENS, "eval", get_temp_path("plain"), "anonymise=true",
                make_override("out", get_temp_path("masked-eval")));
    assert_true(ranks_are_equal("masked-eval", "model", "masked", "model"));
}

TEST(test_trained_setting_matches_eval) {
    run_command(TRAIN(RTLENS, "lite"), "splits=test", "trained=lite", "anonymise=true");
    run_command(RTLENS, "eval", "lite", make_override("data", get_example_dataset()),
                "anonymise=true", make_override("out", get_temp_path("lite-eval")));
    assert_true(run_files_equal("lite", "lite-eval", "ranks.jsonl"));
    run_command(TRAIN(RTLENS, "lite-named"), "splits=test", "trained=lite");
    assert_false(ranks_are_equal("lite", "model", "lite-named", "model"));
}

// `rtlens eval` rebuilds the model's inputs from the model file alone.
static void assert_eval_matches_run(const char *name) {
    g_autofree char *eval_name = g_strconcat(name, "-eval", NULL);
    run_command(RTLENS, "eval", get_temp_path(name),
                make_override("out", get_temp_path(eval_name)));
    assert_true(ranks_are_equal(eval_name, "model", name, "model"));
}

TEST(test_glide_without_skip_reads_local_view_untrained) {
    run_command(QUICK_TRAIN("no-skip"), "glide.skip=false", "glide.epochs=0");
    run_command(QUICK_TRAIN("no-skip-7"), "glide.skip=false", "glide.epochs=0", "local.seed=7");
    assert_false(ranks_are_equal("no-skip", "glide", "no-skip-7", "glide"));
    assert_eval_matches_run("no-skip");
}

TEST(test_mention_edges_change_only_glide) {
    run_command(QUICK_TRAIN("dense"), "glide.edges=mention");
    assert_true(ranks_are_equal("dense", "local", "plain", "local"));
    assert_false(ranks_are_equal("dense", "glide", "plain", "glide"));
    assert_eval_matches_run("dense");
}

TEST(test_text_context_changes_text_view_not_baselines) {
    run_command(QUICK_TRAIN("context"), "text.context=true");
    assert_false(ranks_are_equal("context", "text", "plain", "text"));
    assert_true(ranks_are_equal("context", "bm25_stemmed", "plain", "bm25_stemmed"));
    assert_eval_matches_run("context");

    // Without the context, equal statements tie and keep their source order.
    const char *source =
        write_temp_file("twins.sv", "module first; assign a = b; endmodule\n"
                                    "module lid;\n// the lid\nassign a = b;\nendmodule\n");
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "locate", "--format", "json", "--model", get_temp_path("context"),
                       "hold the lid", source);
    g_autoptr(json_t) answer = json_loads(result->out, 0, NULL);
    const json_t *blocks = json_object_get(answer, "results");
    assert_int_equal(json_array_size(blocks), 2);
    assert_false(json_equal(json_object_get(json_array_get(blocks, 0), "score"),
                            json_object_get(json_array_get(blocks, 1), "score")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ranks_file_reproduces_metrics),
        cmocka_unit_test(test_ranks_file_has_router_weights_and_keywords),
        cmocka_unit_test(test_cost_counts_model_parameters),
        cmocka_unit_test(test_stage_cache_shares_text_stage),
        cmocka_unit_test(test_router_ignores_ablated_view),
        cmocka_unit_test(test_anonymize_affects_only_evaluation),
        cmocka_unit_test(test_glide_without_skip_reads_local_view_untrained),
        cmocka_unit_test(test_mention_edges_change_only_glide),
        cmocka_unit_test(test_text_context_changes_text_view_not_baselines),
        cmocka_unit_test(test_trained_setting_matches_eval)};
    return cmocka_run_group_tests(tests, train_baseline, NULL);
}
