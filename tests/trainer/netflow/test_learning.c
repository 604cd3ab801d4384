// Tests feature scores, data splits, trees and model selection on synthetic data.
#include "base/parallel.h"
#include "datasets/tabular/split.h"
#include "tests/trainer/classifier/golden.h"
#include "trainer/classifier/forest_fit.h"
#include "trainer/classifier/metrics.h"
#include "trainer/netflow/model_selection.h"

#include <math.h>

enum { COLUMN_COUNT = 5, CLASS_COUNT = 3 };

// The class depends only on columns 0 and 3. Column 4 has missing values.
static Samples make_samples(int count, uint64_t seed) {
    Random random = {seed};
    Samples samples = samples_new(count, COLUMN_COUNT, CLASS_COUNT);
    for (int i = 0; i < count; i++) {
        float *row = samples_get_row(&samples, i);
        for (int column = 0; column < COLUMN_COUNT; column++) {
            row[column] = random_normal(&random);
        }
        samples.classes[i] = (row[0] > 0.2f) + (row[3] > -0.4f);
        row[4] = i % 3 ? row[4] : NAN;
    }
    return samples;
}

static float *predict_probabilities(const Forest *forest, const Samples *samples) {
    float *probabilities = g_new(float, (size_t)samples->row_count * forest->output_count);
    forest_predict(probabilities, forest, samples);
    return probabilities;
}

TEST(test_anova_matches_scikit_learn) {
    g_autoptr(json_t) cases = read_golden_cases();
    for (size_t i = 0; i < json_array_size(cases); i++) {
        g_auto(Samples) rows = make_golden_samples(json_array_get(cases, i));
        g_autofree double *f_scores = features_compute_anova_f(&rows);
        for (int column = 0; column < rows.column_count; column++) {
            const json_t *expected = json_object_get(json_array_get(cases, i), "anova");
            assert_true(fabs(f_scores[column] / json_real_value(json_array_get(expected, column)) -
                             1) < 1e-9);
        }
    }
}

TEST(test_split_preserves_strata_and_groups) {
    enum { ROW_COUNT = 1000, GROUP_COUNT = 40 };
    g_auto(Samples) all = make_samples(ROW_COUNT, 1);
    g_autofree int *totals = samples_count_classes(&all);
    int32_t groups[ROW_COUNT];
    for (uint64_t seed = 0; seed < 10; seed++) {
        g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(int32_t));
        g_autoptr(GArray) holdout = g_array_new(FALSE, FALSE, sizeof(int32_t));
        for (int32_t row = 0; row < ROW_COUNT; row++) {
            g_array_append_val(rows, row);
            groups[row] = row % GROUP_COUNT;
        }
        split_hold_out(holdout, rows, &all, seed % 2 ? groups : NULL, 0.2, (Random){seed});
        assert_int_equal(holdout->len + rows->len, ROW_COUNT);
        bool is_holdout[ROW_COUNT] = {0};
        int counts[CLASS_COUNT] = {0};
        for (guint i = 0; i < holdout->len; i++) {
            int32_t row = g_array_index(holdout, int32_t, i);
            is_holdout[seed % 2 ? groups[row] : row] = true;
            counts[all.classes[row]]++;
        }
        for (guint i = 0; i < rows->len; i++) {
            int32_t row = g_array_index(rows, int32_t, i);
            assert_false(is_holdout[seed % 2 ? groups[row] : row]);
        }
        assert_uint_in_range(holdout->len, 150, 250);
        for (int label = 0; seed % 2 == 0 && label < CLASS_COUNT; label++) {
            assert_true(fabs(counts[label] - 0.2 * totals[label]) <= 0.5);
        }
    }
}

// Returns the minimum weighted Gini impurity after one split, by exhaustive search.
static double compute_min_impurity(const Samples *samples) {
    double min_impurity = INFINITY;
    for (int candidate = 0; candidate < samples->row_count * COLUMN_COUNT; candidate++) {
        double counts[2][CLASS_COUNT] = {0};
        double sizes[2] = {0};
        float threshold =
            isnan(samples->values[candidate]) ? -INFINITY : samples->values[candidate];
        for (int row = 0; row < samples->row_count; row++) {
            int side = samples_get_row(samples, row)[candidate % COLUMN_COUNT] > threshold;
            counts[side][samples->classes[row]]++;
            sizes[side]++;
        }
        double impurity = samples->row_count;
        for (int i = 0; i < 2 * CLASS_COUNT; i++) {
            impurity -= pow(counts[i % 2][i / 2], 2) / MAX(sizes[i % 2], 1);
        }
        min_impurity = fmin(min_impurity, impurity / samples->row_count);
    }
    return min_impurity;
}

// On its training rows, a tree's Brier score equals its Gini impurity.
TEST(test_stump_finds_best_split) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        g_auto(Samples) rows = make_samples(10 + 10 * (int)seed, seed);
        Random random = {seed};
        random_shuffle(&random, rows.classes, rows.row_count);
        for (int i = 0; seed % 2 && i < rows.row_count * COLUMN_COUNT; i++) {
            rows.values[i] = roundf(3 * rows.values[i]);
        }
        ForestSettings settings = {
            .tree_count = 1, .min_leaf_rows = 1, .max_depth = 1, .feature_fraction = 1};
        g_autoptr(Forest) stump = forest_fit(NULL, &rows, &settings, random);
        g_autofree float *probabilities = predict_probabilities(stump, &rows);
        assert_true(fabs(metrics_compute_brier(predictions_from_samples(probabilities, &rows)) -
                         compute_min_impurity(&rows)) < 1e-6);
    }
}

TEST(test_tree_handles_more_values_than_bins) {
    g_auto(Samples) rows = make_samples(80000, 1);
    ForestSettings settings = {
        .tree_count = 1, .min_leaf_rows = 1, .max_depth = 2, .feature_fraction = 1};
    g_autoptr(Forest) tree = forest_fit(NULL, &rows, &settings, (Random){1});
    g_autofree float *probabilities = predict_probabilities(tree, &rows);
    assert_true(metrics_compute_brier(predictions_from_samples(probabilities, &rows)) < 1e-4);
}

TEST(test_forest_is_independent_of_thread_count) {
    g_auto(Samples) training = make_samples(600, 1);
    g_auto(Samples) test = make_samples(1500, 2);
    for (int extra_share = 0; extra_share <= 1; extra_share++) {
        ForestSettings settings = {.tree_count = 30,
                                   .min_leaf_rows = 1,
                                   .use_bootstrap = true,
                                   .extra_tree_fraction = extra_share};
        double gains[COLUMN_COUNT];
        parallel_set_thread_count(1);
        g_autoptr(Forest) single_threaded = forest_fit(gains, &training, &settings, (Random){5});
        g_autofree float *expected = predict_probabilities(single_threaded, &test);
        parallel_set_thread_count(3);
        g_autoptr(Forest) multi_threaded = forest_fit(NULL, &training, &settings, (Random){5});
        g_autofree float *actual = predict_probabilities(multi_threaded, &test);
        assert_memory_equal(actual, expected, sizeof(float) * test.row_count * CLASS_COUNT);
        assert_true(metrics_compute_auc(predictions_from_samples(actual, &test)) > 0.995);
        assert_true(MIN(gains[0], gains[3]) > 5 * MAX(MAX(gains[1], gains[2]), gains[4]));
    }
}

TEST(test_model_selection_requires_significant_improvement) {
    enum { ROW_COUNT = 50 };
    g_auto(Samples) rows = samples_new(ROW_COUNT, 1, 2);
    float forest[2 * ROW_COUNT];
    float other[2 * ROW_COUNT];
    for (int better_row_count = 1; better_row_count <= 10; better_row_count += 9) {
        for (int i = 0; i < 2 * ROW_COUNT; i++) {
            forest[i] = 0.5f;
            other[i] = i / 2 < better_row_count ? (float)(i % 2 == 0) : 0.5f;
        }
        float *predictions[NETFLOW_ANOMALY] = {[NETFLOW_FOREST] = forest, [NETFLOW_MLP] = other};
        assert_int_equal(netflow_select_best_model(predictions, &rows),
                         better_row_count > 1 ? NETFLOW_MLP : NETFLOW_FOREST);
        predictions[NETFLOW_TREE] = g_steal_pointer(&predictions[NETFLOW_FOREST]);
        assert_int_equal(netflow_select_best_model(predictions, &rows), NETFLOW_MLP);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_anova_matches_scikit_learn),
        cmocka_unit_test(test_split_preserves_strata_and_groups),
        cmocka_unit_test(test_stump_finds_best_split),
        cmocka_unit_test(test_tree_handles_more_values_than_bins),
        cmocka_unit_test(test_forest_is_independent_of_thread_count),
        cmocka_unit_test(test_model_selection_requires_significant_improvement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
