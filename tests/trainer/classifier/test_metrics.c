// Classification metrics against scikit-learn's, and against their definitions.
#include "base/random.h"
#include "tests/trainer/classifier/golden.h"
#include "trainer/classifier/metrics.h"

#include <math.h>

static void assert_matches_golden(Predictions predictions, const json_t *golden) {
    static const char *const keys[] = {"accuracy", "precision", "recall", "f1", "auc", "brier"};
    g_autoptr(json_t) metrics = metrics_compute_all(predictions);
    g_autoptr(json_t) roc = metrics_compute_roc(predictions, 1, 1000);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        assert_true(fabs(json_real_value(json_object_get(metrics, keys[i])) -
                         json_real_value(json_object_get(golden, keys[i]))) < 1e-12);
    }
    assert_true(
        json_equal(json_object_get(metrics, "confusion"), json_object_get(golden, "confusion")));
    assert_true(json_equal(roc, json_object_get(golden, "roc")));
}

TEST(test_metrics_match_scikit_learn) {
    g_autoptr(json_t) cases = read_golden_cases();
    for (size_t i = 0; i < json_array_size(cases); i++) {
        g_auto(Samples) samples = make_golden_samples(json_array_get(cases, i));
        assert_matches_golden(predictions_from_samples(samples.values, &samples),
                              json_array_get(cases, i));
        if (samples.class_count == 2) {
            for (int row = 0; row < samples.row_count; row++) {
                samples.values[row] = samples_get_row(&samples, row)[1];
            }
            assert_matches_golden(
                (Predictions){samples.values, samples.classes, samples.row_count, 1},
                json_array_get(cases, i));
        }
    }
}

TEST(test_auc_equals_concordant_pair_fraction) {
    enum { ROW_COUNT = 200 };
    Random random = {1};
    for (int trial = 0; trial < 20; trial++) {
        float scores[ROW_COUNT];
        int32_t classes[ROW_COUNT];
        for (int i = 0; i < ROW_COUNT; i++) {
            classes[i] = (int32_t)random_below(&random, 2);
            scores[i] = random_normal(&random) + (float)classes[i];
            scores[i] = trial % 2 ? roundf(scores[i]) : scores[i];
        }
        double concordant_count = 0;
        double pair_count = 0;
        for (int i = 0; i < ROW_COUNT * ROW_COUNT; i++) {
            float high = scores[i / ROW_COUNT];
            float low = scores[i % ROW_COUNT];
            if (classes[i / ROW_COUNT] > classes[i % ROW_COUNT]) {
                concordant_count += (high > low) + 0.5 * (high == low);
                pair_count++;
            }
        }
        Predictions predictions = {scores, classes, ROW_COUNT, 1};
        assert_true(fabs(metrics_compute_auc(predictions) - concordant_count / pair_count) < 1e-12);
        g_autoptr(json_t) roc = metrics_compute_roc(predictions, 1, 10);
        assert_uint_in_range(json_array_size(roc), 3, 12);
    }
}

TEST(test_auc_is_null_for_single_class) {
    g_autoptr(json_t) metrics =
        metrics_compute_all((Predictions){(float[]){0.25f, 0.75f}, (int32_t[]){1, 1}, 2, 1});
    assert_true(json_is_null(json_object_get(metrics, "auc")));
    assert_true(json_real_value(json_object_get(metrics, "recall")) == 0.5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_metrics_match_scikit_learn),
        cmocka_unit_test(test_auc_equals_concordant_pair_fraction),
        cmocka_unit_test(test_auc_is_null_for_single_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
