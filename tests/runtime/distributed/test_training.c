// Training and evaluation on several CPU ranks, compared with a single rank. Dropout is enabled in
// every stage.
#include "tests/runtime/distributed/fixture.h"

#include "base/file.h"

#include <signal.h>

// At this vocabulary size, the embedding gradient uses the sparse all-reduce.
#define MODEL                                                                                      \
    "text.vocabulary=4096", "text.dropout=0.1", "local.dropout=0.3", "glide.dropout=0.1",          \
        "router.dropout=0.3"
#define TINY_BATCHES                                                                               \
    "text.batch=2", "local.batch=2", "glide.batch=2", "router.batch=1", "text.epochs=1",           \
        "local.epochs=1", "glide.epochs=1", "router.epochs=1", "text.lr=3e-4", "local.lr=3e-4",    \
        "glide.lr=3e-4", "splits=[]"
#define FEATURE_RANKER_SETTINGS                                                                    \
    FEATURE_RANKER_MODEL, "ranker.batch=2", "update.batch=2", "reranker.batch=2",                  \
        "ranker.lr=3e-4", "reranker.lr=3e-4"
#define LONG "text.epochs=16", "text.lr=2e-4", "splits=[]"

// A wrapper that runs the remaining arguments, and sends itself signal $0 once file $1 is
// non-empty.
static const char *const signal_script =
    "(while kill -0 $$ && [ ! -s \"$1\" ]; do sleep 0.01; done; kill -\"$0\" $$) >&- 2>&- &\n"
    "shift; exec \"$@\"";
#define SIGNALED(signal, name)                                                                     \
    "sh", "-c", signal_script, signal, get_run_path(name, "metrics.jsonl"), TRAIN(RTLENS, name),   \
        MODEL, LONG

static int train_on_one_rank(void **) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "untrained"), MODEL, UNTRAINED));
    process_result_free(run_process_ok(TRAIN(RTLENS, "one"), MODEL));
    process_result_free(run_process_ok(TRAIN(RTLENS, "long"), MODEL, LONG));
    return 0;
}

TEST(test_training_two_ranks_match_one_deterministically) {
    process_result_free(run_process_ok(RANKS(2), TRAIN(RTLENS, "two"), MODEL));
    g_autoptr(json_t) record = read_run_json("two", "run.json");
    assert_int_equal(json_integer_value(json_object_get(record, "ranks")), 2);
    assert_same_losses("two", "one");
    assert_same_weights("two", "one", "untrained");

    process_result_free(run_process_ok(RANKS(2), TRAIN(RTLENS, "again"), MODEL));
    assert_true(run_files_equal("two", "again", "model.safetensors"));
}

TEST(test_training_handles_batch_smaller_than_rank_count) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "tiny-one"), MODEL, TINY_BATCHES));
    process_result_free(run_process_ok(RANKS(3), TRAIN(RTLENS, "tiny-three"), MODEL, TINY_BATCHES));
    assert_same_losses("tiny-three", "tiny-one");
    assert_same_weights("tiny-three", "tiny-one", "untrained");
}

TEST(test_training_with_several_backward_passes_matches_one_rank) {
#define PASSES                                                                                     \
    "model=text", "text.vocabulary=4096", "text.layers=2", "text.batch=5", "text.accumulate=2",    \
        "text.hard_negatives=1", "splits=[]"
    process_result_free(run_process_ok(TRAIN(RTLENS, "passes-one"), PASSES));
    process_result_free(run_process_ok(RANKS(2), TRAIN(RTLENS, "passes-two"), PASSES));
    process_result_free(
        run_process_ok(RANKS(2), TRAIN(RTLENS, "passes-cached"), PASSES, "text.mini_batch=3"));
    for (const char *const *name = (const char *[]){"passes-two", "passes-cached", NULL}; *name;
         name++) {
        assert_curve_near(*name, "passes-one", "text", "loss", 1e-3);
        assert_curve_near(*name, "passes-one", "text", "gradient_norm", 1e-3);
    }
}

TEST(test_feature_ranker_three_ranks_match_one) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "signals-one"), FEATURE_RANKER_SETTINGS));
    process_result_free(
        run_process_ok(RANKS(3), TRAIN(RTLENS, "signals-three"), FEATURE_RANKER_SETTINGS));
    const char *const stages[] = FEATURE_RANKER_STAGES;
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        // The reranker's embeddings are computed in int8, which amplifies the LoRA adapter's
        // rounding error.
        double tolerance = i < 2 ? 1e-4 : 1e-2;
        assert_curve_near("signals-three", "signals-one", stages[i], "loss", tolerance);
        assert_curve_near("signals-three", "signals-one", stages[i], "gradient_norm",
                          10 * tolerance);
    }
}

TEST(test_evaluation_two_ranks_match_one) {
    g_autoptr(ProcessResult) one = run_process_ok(RTLENS, "eval", get_temp_path("one"),
                                                  make_override("out", get_temp_path("eval-one")));
    g_autoptr(ProcessResult) two = run_process_ok(RANKS(2), RTLENS, "eval", get_temp_path("one"),
                                                  make_override("out", get_temp_path("eval-two")));
    assert_string_equal(two->out, one->out);
    assert_true(run_files_equal("eval-one", "eval-two", "test.run"));
    assert_true(run_files_equal("eval-one", "eval-two", "results.json"));
    assert_true(run_files_equal("eval-one", "eval-two", "ranks.jsonl"));

    assert_job_fails(run_process(RANKS(1), RTLENS, "eval", get_temp_path("one"), ":", "-n", "1",
                                 RTLENS, "eval", get_temp_path("long")),
                     STATUS_BAD_INPUT, "the ranks differ: the weights' hash");
}

static void assert_resumed(ProcessResult *result, const char *name) {
    assert_contains(result->err, "text: resuming at step");
    assert_same_losses(name, "long");
    assert_same_weights(name, "long", "untrained");
    process_result_free(result);
}

TEST(test_training_resumes_on_fewer_ranks) {
    assert_job_fails(run_process(RANKS(1), TRAIN(RTLENS, "fewer"), MODEL, LONG, ":", "-n", "1",
                                 SIGNALED("TERM", "fewer")),
                     STATUS_FAILED, "error: stopped by SIGTERM");
    assert_resumed(run_process_ok(TRAIN(RTLENS, "fewer"), MODEL, LONG), "fewer");
}

TEST(test_training_resumes_on_more_ranks) {
    assert_job_fails(run_process(SIGNALED("TERM", "more")), STATUS_FAILED, "stopped by SIGTERM");
    assert_resumed(run_process_ok(RANKS(2), TRAIN(RTLENS, "more"), MODEL, LONG), "more");
}

TEST(test_training_aborts_after_rank_is_killed) {
    g_autoptr(ProcessResult) result = run_process(RANKS(1), TRAIN(RTLENS, "dead"), MODEL, LONG, ":",
                                                  "-n", "1", SIGNALED("KILL", "dead"));
    assert_true(result->exit_status == SIGKILL || result->exit_status == 128 + SIGKILL);
    assert_false(file_exists(get_run_path("dead", "results.json")));
}

TEST(test_training_reports_stopped_rank) {
    assert_job_fails(run_process(RANKS(1), TRAIN(RTLENS, "hung"), MODEL, LONG, "deadline_seconds=4",
                                 ":", "-n", "1", SIGNALED("STOP", "hung")),
                     STATUS_FAILED, "dead, stopped or unreachable: rank 1");
}

TEST(test_evaluation_rejects_ranks_with_different_settings) {
    const char *data = make_override("data", get_example_dataset());
    const char *const cases[][2] = {{"wording=subject", "wording is"}, {"int8=true", "int8 is"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_job_fails(run_process(RANKS(1), RTLENS, "eval", "lite", data, ":", "-n", "1", RTLENS,
                                     "eval", "lite", data, cases[i][0]),
                         STATUS_BAD_INPUT, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_training_two_ranks_match_one_deterministically),
        cmocka_unit_test(test_training_handles_batch_smaller_than_rank_count),
        cmocka_unit_test(test_training_with_several_backward_passes_matches_one_rank),
        cmocka_unit_test(test_feature_ranker_three_ranks_match_one),
        cmocka_unit_test(test_evaluation_two_ranks_match_one),
        cmocka_unit_test(test_training_resumes_on_fewer_ranks),
        cmocka_unit_test(test_training_resumes_on_more_ranks),
        cmocka_unit_test(test_training_aborts_after_rank_is_killed),
        cmocka_unit_test(test_training_reports_stopped_rank),
        cmocka_unit_test(test_evaluation_rejects_ranks_with_different_settings),
    };
    return has_mpi() ? cmocka_run_group_tests(tests, train_on_one_rank, NULL) : SKIP_EXIT_STATUS;
}
