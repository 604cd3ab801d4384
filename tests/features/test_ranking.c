// Sort order and metrics against trec_eval, and the bootstrap against the normal approximation.
#include "tests/support/support.h"

#include "base/file.h"
#include "base/random.h"
#include "features/ranking.h"

#include <math.h>

enum { MAX_BLOCKS = 40 };

static Metrics compute_metrics(const Design *design, const uint32_t *order,
                               const uint32_t *relevant, uint32_t relevant_count) {
    g_autofree uint32_t *ranks = g_new0(uint32_t, relevant_count);
    uint32_t within_budget_count =
        ranking_find_relevant_ranks(ranks, design, order, relevant, relevant_count);
    return ranking_compute_metrics(ranks, relevant_count, within_budget_count);
}

static void check_case(const json_t *entry) {
    const json_t *scores_json = json_object_get(entry, "scores");
    const json_t *relevant_json = json_object_get(entry, "answers");
    Block blocks[MAX_BLOCKS] = {0};
    Design design = {.blocks = blocks, .block_count = json_array_size(scores_json)};
    float scores[MAX_BLOCKS];
    uint32_t relevant[MAX_BLOCKS];
    uint32_t order[MAX_BLOCKS];
    for (size_t i = 0; i < MAX_BLOCKS; i++) {
        scores[i] = (float)json_number_value(json_array_get(scores_json, i));
        relevant[i] = json_integer_value(json_array_get(relevant_json, i));
    }
    ranking_sort_indices(order, scores, design.block_count);
    Metrics metrics = compute_metrics(&design, order, relevant, json_array_size(relevant_json));
    for (int metric = 0; metric < METRIC_RECALL_200_LINES; metric++) {
        json_t *expected = json_object_get(json_object_get(entry, "metrics"), metric_names[metric]);
        assert_non_null(expected);
        assert_true(fabs(metrics.values[metric] - json_number_value(expected)) < 1e-12);
    }
}

TEST(test_metrics_match_trec_eval) {
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, SOURCE_DIR "/tests/golden/metrics.jsonl"));
    g_autoptr(json_t) cases = parse_json_lines(text);
    assert_int_equal(json_array_size(cases), 40);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_case(json_array_get(cases, i));
    }
}

TEST(test_ranking_sort_is_stable_with_nan_last) {
    const float scores[] = {NAN, -0.0F, 2, -INFINITY, 0, -NAN, 2, INFINITY};
    const uint32_t expected[] = {7, 2, 6, 1, 4, 3, 0, 5};
    uint32_t order[8];
    ranking_sort_indices(order, scores, 8);
    assert_memory_equal(order, expected, sizeof expected);
}

TEST(test_metrics_line_recall_counts_whole_blocks) {
    Block blocks[] = {{.first_line = 1, .last_line = 1},
                      {.first_line = 11, .last_line = 160},
                      {.first_line = 301, .last_line = 350}};
    Design design = {.blocks = blocks, .block_count = 3};
    const uint32_t order[] = {1, 2, 0};
    Metrics metrics = compute_metrics(&design, order, (uint32_t[]){0, 2}, 2);
    assert_true(metrics.values[METRIC_RECALL_200_LINES] == 0.5);
    Metrics empty_metrics = compute_metrics(&design, order, NULL, 0);
    assert_memory_equal(&empty_metrics, &(Metrics){0}, sizeof empty_metrics);
}

TEST(test_bootstrap_resamples_whole_groups) {
    Interval interval =
        ranking_bootstrap_interval((double[]){1, 0, 0, 1}, (const char *[]){"b", "a", "a", "a"}, 4);
    assert_true(interval.low == 1.0 / 3 && interval.high == 1);
    interval = ranking_bootstrap_interval((double[]){1, 0}, (const char *[]){"a", "a"}, 2);
    assert_true(isnan(interval.low) && isnan(interval.high));
    assert_true(isnan(ranking_bootstrap_interval(NULL, NULL, 0).low));
}

TEST(test_bootstrap_approaches_normal_interval) {
    enum { COUNT = 400 };
    double values[COUNT];
    g_auto(GStrv) groups = g_new0(char *, COUNT + 1);
    Random random = {3};
    double mean = 0;
    double mean_square = 0;
    for (int i = 0; i < COUNT; i++) {
        values[i] = random_uniform(&random, 0, 1);
        groups[i] = g_strdup_printf("ip%d", i);
        mean += values[i] / COUNT;
        mean_square += values[i] * values[i] / COUNT;
    }
    double margin = 1.96 * sqrt((mean_square - mean * mean) / COUNT);
    Interval interval = ranking_bootstrap_interval(values, (const char **)groups, COUNT);
    assert_true(fabs(interval.low - (mean - margin)) < 0.05 * margin);
    assert_true(fabs(interval.high - (mean + margin)) < 0.05 * margin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_metrics_match_trec_eval),
        cmocka_unit_test(test_ranking_sort_is_stable_with_nan_last),
        cmocka_unit_test(test_metrics_line_recall_counts_whole_blocks),
        cmocka_unit_test(test_bootstrap_resamples_whole_groups),
        cmocka_unit_test(test_bootstrap_approaches_normal_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
