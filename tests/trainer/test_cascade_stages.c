// Reuse of a feature ranker's stages and features.
#include "tests/support/runs.h"

#define RANKERS_ONLY                                                                               \
    "model=signals", "ranker.members=1", "reranker.members=1", "reranker.shortlist=8",             \
        "ranker.epochs=1", "splits=[]", "device=cpu"

// The second run finds the ranker trained, and so extracts the shortlists' features again.
TEST(test_cascade_stages_give_equal_weights_with_stored_or_new_features) {
    const char *stage_cache = make_override("stage_cache", get_temp_path("stages"));
    process_result_free(
        run_process_ok(TRAIN(RTLENS, "first"), RANKERS_ONLY, "reranker.epochs=1", stage_cache));
    g_autoptr(ProcessResult) reused =
        run_process_ok(TRAIN(RTLENS, "reused"), RANKERS_ONLY, "reranker.epochs=2", stage_cache);
    assert_contains(reused->err, "\nranker: already trained");
    process_result_free(run_process_ok(TRAIN(RTLENS, "whole"), RANKERS_ONLY, "reranker.epochs=2"));
    assert_true(run_files_equal("reused", "whole", "model.safetensors"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cascade_stages_give_equal_weights_with_stored_or_new_features),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
