// Compares full training steps of every stage on the CUDA simulator with the CPU back end.
#include "tests/support/runs.h"

#define SIMULATED (BUILD_DIR "/simulator/rtlens")
// Adam's first steps follow the gradient's sign, which bf16 rounding flips where it is near 0. At
// the smoke config's rate, that changes the embeddings that the later stages are compared on.
#define SCHEDULE SHORT_SCHEDULE, "text.lr=3e-4"
#define CASCADE_SETTINGS                                                                           \
    FEATURE_RANKER_MODEL, "ranker.batch=34", "reranker.batch=34", "update.negatives=1", "splits=[]"

static void assert_curves_match_cpu(const char *name, const char *key, double tolerance) {
    const char *const stages[] = {"text", "local", "glide", "router"};
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        assert_curve_near(name, "cpu", stages[i], key, tolerance);
    }
}

static int train_on_cpu(void **) {
    g_unsetenv("CUDA_VISIBLE_DEVICES"); // it can also hide the simulated device
    process_result_free(run_process_ok(TRAIN(RTLENS, "cpu"), SCHEDULE, "device=cpu"));
    return 0;
}

TEST(test_cuda_fp32_training_matches_cpu) {
    g_autoptr(ProcessResult) result =
        run_process_ok(TRAIN(SIMULATED, "fp32"), SCHEDULE, "device=cuda", "precision=fp32");
    assert_contains(result->err, "imulator");
    assert_curves_match_cpu("fp32", "loss", 1e-4);
    assert_curves_match_cpu("fp32", "gradient_norm", 1e-3);
}

TEST(test_cuda_bf16_training_approximates_cpu) {
    process_result_free(run_process_ok(TRAIN(SIMULATED, "bf16"), SCHEDULE, "device=cuda"));
    assert_curves_match_cpu("bf16", "loss", 0.02);
    assert_curve_near("bf16", "cpu", "text", "gradient_norm", 0.02);
}

TEST(test_cuda_cascade_training_matches_cpu) {
    process_result_free(
        run_process_ok(TRAIN(RTLENS, "signals-cpu"), CASCADE_SETTINGS, "device=cpu"));
    process_result_free(run_process_ok(TRAIN(SIMULATED, "signals-gpu"), CASCADE_SETTINGS,
                                       "device=cuda", "precision=fp32"));
    const char *const stages[] = FEATURE_RANKER_STAGES;
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        double tolerance = i < 2 ? 1e-4 : 1e-2; // the reranker's embeddings use int8 on the CPU
        assert_curve_near("signals-gpu", "signals-cpu", stages[i], "loss", tolerance);
        assert_curve_near("signals-gpu", "signals-cpu", stages[i], "gradient_norm", 10 * tolerance);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cuda_fp32_training_matches_cpu),
        cmocka_unit_test(test_cuda_bf16_training_approximates_cpu),
        cmocka_unit_test(test_cuda_cascade_training_matches_cpu),
    };
    return cmocka_run_group_tests(tests, train_on_cpu, NULL);
}
