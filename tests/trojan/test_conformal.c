// Tests conformal p-values, their combination, and the Brier score decomposition.
#include "tests/support/support.h"

#include "trainer/classifier/metrics.h"
#include "trainer/trojan/metrics.h"

#include <math.h>

TEST(test_p_value_is_rank_within_class) {
    Calibration calibration = calibration_new();
    g_array_append_vals(calibration.scores[CLASS_CLEAN], ((float[]){0.1f, 0.6f, 0.7f, 0.9f}), 4);
    g_array_append_vals(calibration.scores[CLASS_TROJAN], ((float[]){0.2f, 0.8f}), 2);
    assert_double_equal(conformal_compute_p_value(&calibration, CLASS_CLEAN, 0.7f), 3 / 5.0, 1e-12);
    assert_double_equal(conformal_compute_p_value(&calibration, CLASS_CLEAN, 0.95f), 1 / 5.0,
                        1e-12);
    assert_double_equal(conformal_compute_p_value(&calibration, CLASS_TROJAN, 0.1f), 1 / 3.0,
                        1e-12);
    assert_double_equal(conformal_compute_p_value(&calibration, CLASS_TROJAN, 0.7f), 1, 1e-12);
    calibration_clear(&calibration);
}

TEST(test_min_calibration_count_is_tight) {
    const double confidences[] = {0.5, 0.8, 0.9, 0.95, 0.97, 0.99};
    for (size_t i = 0; i < G_N_ELEMENTS(confidences); i++) {
        int count = conformal_get_min_calibration_count(confidences[i]);
        assert_false(conformal_is_in_prediction_set(1.0 / (count + 1), confidences[i]));
        assert_true(conformal_is_in_prediction_set(1.0 / count, confidences[i]));
    }
    assert_int_equal(conformal_get_min_calibration_count(0.95), 19);
}

// Expected values come from scipy.stats.combine_pvalues.
TEST(test_combiners_match_scipy) {
    const double two_p_values[] = {0.03, 0.4};
    const double three_p_values[] = {0.2, 0.5, 0.01};
    assert_double_equal(conformal_combine_p_values(COMBINE_FISHER, two_p_values, 2), 0.0650741836,
                        1e-8);
    assert_double_equal(conformal_combine_p_values(COMBINE_STOUFFER, two_p_values, 2), 0.0656410392,
                        1e-8);
    assert_double_equal(conformal_combine_p_values(COMBINE_FISHER, three_p_values, 3), 0.0317662968,
                        1e-8);
    assert_double_equal(conformal_combine_p_values(COMBINE_STOUFFER, three_p_values, 3),
                        0.0336977206, 1e-8);
    assert_double_equal(conformal_combine_p_values(COMBINE_MIN, two_p_values, 2), 0.06, 1e-12);
    assert_double_equal(conformal_combine_p_values(COMBINE_MAX, two_p_values, 2), 0.4, 1e-12);
    assert_double_equal(conformal_combine_p_values(COMBINE_MEAN, two_p_values, 2), 0.43, 1e-12);
}

// Measures the worst case: a random model and two identical modalities.
static double measure_miscoverage(Combiner combiner) {
    enum { TRIAL_COUNT = 4000, CALIBRATION_COUNT = 99 };
    Random random = {7};
    double miss_count = 0;
    for (int trial = 0; trial < TRIAL_COUNT; trial++) {
        int label = trial % CLASS_COUNT;
        Calibration calibration = calibration_new();
        for (int i = 0; i < CALIBRATION_COUNT; i++) {
            array_push(calibration.scores[label], &(float){random_uniform(&random, 0, 1)});
        }
        double p = conformal_compute_p_value(&calibration, label, random_uniform(&random, 0, 1));
        miss_count += !conformal_is_in_prediction_set(
            conformal_combine_p_values(combiner, (double[]){p, p}, 2), 0.9);
        calibration_clear(&calibration);
    }
    return miss_count / TRIAL_COUNT;
}

TEST(test_default_combiner_covers_dependent_modalities) {
    const double tolerance = 3 * sqrt(0.1 * 0.9 / 4000);
    assert_double_equal(measure_miscoverage(0), 0.1, tolerance);
    assert_true(measure_miscoverage(COMBINE_MIN) < 0.1);
    assert_true(measure_miscoverage(COMBINE_MEAN) < 0.1);
    assert_true(measure_miscoverage(COMBINE_FISHER) > 0.1 + tolerance);
}

// Murphy's identity is exact when the forecasts within each bin are equal.
TEST(test_brier_decomposition_sums_to_score) {
    enum { SAMPLE_COUNT = 200 };
    Random random = {3};
    float probabilities[SAMPLE_COUNT];
    int32_t classes[SAMPLE_COUNT];
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        probabilities[i] = 0.05f + 0.1f * (float)random_below(&random, 10);
        classes[i] = random_uniform(&random, 0, 1) < probabilities[i] * probabilities[i];
    }
    BrierDecomposition decomposition = decompose_brier_score(probabilities, classes, SAMPLE_COUNT);
    assert_true(decomposition.reliability > 0.01 && decomposition.resolution > 0.01);
    assert_double_equal(
        decomposition.reliability - decomposition.resolution + decomposition.uncertainty,
        metrics_compute_brier((Predictions){probabilities, classes, SAMPLE_COUNT, 1}), 1e-7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_p_value_is_rank_within_class),
        cmocka_unit_test(test_min_calibration_count_is_tight),
        cmocka_unit_test(test_combiners_match_scipy),
        cmocka_unit_test(test_default_combiner_covers_dependent_modalities),
        cmocka_unit_test(test_brier_decomposition_sums_to_score)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
