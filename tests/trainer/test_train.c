// `rtlens train` and `rtlens eval` on the example dataset.
#include "tests/support/runs.h"

#include "base/file.h"

#include <math.h>

static const char *const stages[] = {"text", "local", "glide", "router"};

static double get_number(const json_t *array, size_t index) {
    assert_true(index < json_array_size(array));
    return json_number_value(json_array_get(array, index));
}

static double get_mrr(const json_t *results, const char *split) {
    const json_t *value = json_object_get(json_object_get(results, split), "mrr");
    assert_true(json_is_number(value));
    return json_number_value(value);
}

static int train_baseline(void **) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "plain")));
    return 0;
}

TEST(test_train_reduces_loss_in_every_stage) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "long"), "text.epochs=30", "local.epochs=30",
                                       "glide.epochs=20", "router.epochs=60", "router.lr=0.03",
                                       "local.patience=0", "glide.patience=0", "router.patience=0",
                                       "router.batch=64"));
    const double max_loss_ratios[] = {0.5, 0.8, 0.8,
                                      0.99}; // the router can only reweight weak views
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        g_autoptr(json_t) losses = read_run_curve("long", stages[i], "loss");
        double first = 0;
        double last = 0;
        for (size_t j = 0; j < 7; j++) {
            first += get_number(losses, j);
            last += get_number(losses, json_array_size(losses) - 1 - j);
        }
        if (!(last < max_loss_ratios[i] * first)) {
            fail_msg("%s: the loss went from %g to %g", stages[i], first / 7, last / 7);
        }
    }
}

TEST(test_train_early_stopping_keeps_best_epoch) {
    process_result_free(
        run_process_ok(TRAIN(RTLENS, "early-stop"), "glide.epochs=1000", "glide.patience=3"));
    g_autoptr(json_t) scores = read_run_curve("early-stop", "glide", "validation");
    size_t best = 0;
    for (size_t i = 0; i < json_array_size(scores); i++) {
        best = get_number(scores, i) > get_number(scores, best) ? i : best;
    }
    assert_int_equal(json_array_size(scores), best + 1 + 3);
    g_autoptr(json_t) results = read_run_json("early-stop", "results.json");
    const json_t *glide = json_object_get(json_object_get(results, "rankers"), "glide");
    assert_true(fabs(get_mrr(glide, "validation") - get_number(scores, best)) < 1e-8);
}

TEST(test_train_is_reproducible_from_saved_config) {
    process_result_free(run_process_ok(RTLENS, "train", get_run_path("plain", "config.yaml"),
                                       make_override("out", get_temp_path("again"))));
    process_result_free(run_process_ok(TRAIN(RTLENS, "reseeded"), "seed=1"));
    assert_true(run_files_equal("plain", "again", "model.safetensors"));
    assert_false(run_files_equal("plain", "reseeded", "model.safetensors"));
}

TEST(test_trec_files_reproduce_mrr) {
    g_autofree char *qrels = NULL;
    g_autofree char *ranking = NULL;
    assert_ok(file_read(&qrels, NULL, get_run_path("plain", "test.qrels")));
    assert_ok(file_read(&ranking, NULL, get_run_path("plain", "test.run")));
    g_autoptr(GHashTable) matched_requests =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(ranking), "\n", -1);
    double sum = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(*line, " ", -1);
        g_autofree char *qrels_line = g_strdup_printf("%s 0 %s 1\n", columns[0], columns[2]);
        if (strstr(qrels, qrels_line) && g_hash_table_add(matched_requests, g_strdup(columns[0]))) {
            sum += 1 / g_ascii_strtod(columns[3], NULL);
        }
    }
    g_autoptr(json_t) results = read_run_json("plain", "results.json");
    assert_true(fabs(sum / g_hash_table_size(matched_requests) - get_mrr(results, "test")) < 1e-8);
}

TEST(test_eval_matches_training_results) {
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "eval", get_temp_path("plain"),
                                                     "splits=validation,test", "--format", "json");
    g_autoptr(json_t) printed = parse_json_lines(result->out);
    g_autoptr(json_t) results = read_run_json("plain", "results.json");
    assert_true(json_equal(json_array_get(printed, 0), results));
}

// Without its package, the test IP has the same requests but different widths in its graphs.
TEST(test_train_ignores_test_split) {
    const char *const excluded[] = {"exclude=[]", "exclude=['*uart_pkg.sv']"};
    const char *const names[] = {"whole-test", "cut-test"};
    for (int i = 0; i < 2; i++) {
        g_autofree char *data = g_strconcat(get_temp_path(names[i]), "-data", NULL);
        process_result_free(run_process_ok(RTLENS, "mine", get_example_repository(), "--out", data,
                                           "split.by=ip", "split.validation_ips=[gpio]",
                                           "split.test_ips=[uart]", excluded[i]));
        process_result_free(run_process_ok(TRAIN(RTLENS, names[i]), make_override("data", data)));
    }
    assert_false(run_files_equal(names[0], names[1], "test.run"));
    assert_true(run_files_equal(names[0], names[1], "model.safetensors"));
}

TEST(test_stage_cache_trains_shared_stage_once) {
    const char *cache = make_override("stage_cache", get_temp_path("cache"));
    process_result_free(run_process_ok(TRAIN(RTLENS, "first"), cache));
    g_autoptr(ProcessResult) second =
        run_process_ok(TRAIN(RTLENS, "second"), cache, "glide.lr=1e-3");
    process_result_free(run_process_ok(TRAIN(RTLENS, "alone"), "glide.lr=1e-3"));
    assert_contains(second->err, "local: already trained");
    assert_contains(second->err, "glide: trained");
    assert_contains(second->err, "router: trained");
    assert_true(run_files_equal("second", "alone", "model.safetensors"));
}

TEST(test_train_never_overwrites_files) {
    g_autoptr(ProcessResult) same = run_process_ok(TRAIN(RTLENS, "plain"));
    assert_contains(same->err, "already finished");
    assert_contains(same->out, "bm25");

    write_temp_file("mine/config.yaml", "precious: true\n");
    g_autoptr(ProcessResult) changed = run_process(TRAIN(RTLENS, "plain"), "router.margin=0.25");
    g_autoptr(ProcessResult) foreign = run_process(TRAIN(RTLENS, "mine"));
    g_autoptr(ProcessResult) onto_run = run_process(RTLENS, "eval", get_temp_path("plain"),
                                                    make_override("out", get_temp_path("plain")));
    assert_true(changed->exit_status == 2 && foreign->exit_status == 2 &&
                onto_run->exit_status == 2);
    assert_contains(changed->err, "router.margin was 0.5, not 0.25");
    assert_contains(foreign->err, "already contains config.yaml");
}

TEST(test_train_reports_invalid_settings) {
    const char *const cases[][2] = {{"text.epoch=3", "text.epochs"},
                                    {"glide.heads=3", "glide.hidden (32) must be a multiple"},
                                    {"text.max_tokens=65", "exceeds text.positions (64)"},
                                    {"held_back.ips=[nothing]", "'nothing' is not a training IP"},
                                    {"splits=[dev]", "not 'dev'"},
                                    {"data=", "no dataset"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = run_process(TRAIN(RTLENS, "rejected"), cases[i][0]);
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, cases[i][1]);
    }
}

TEST(test_train_fails_on_divergence) {
    g_autoptr(ProcessResult) result = run_process(TRAIN(RTLENS, "diverged"), "text.lr=1e6",
                                                  "text.weight_decay=100", "text.epochs=10");
    assert_int_equal(result->exit_status, 1);
    assert_contains(result->err, "gradient norm is not finite");
    assert_false(file_exists(get_run_path("diverged", "model.safetensors")));
}

TEST(test_train_accepts_two_requests) {
    const char *repository = get_temp_path("tiny-repository");
    const char *data = get_temp_path("tiny-data");
    process_result_free(run_process_ok(
        "git", "clone", (SOURCE_DIR "/tests/inputs/renames/repo.bundle"), repository));
    process_result_free(run_process_ok(RTLENS, "mine", repository, "--out", data));
    process_result_free(run_process_ok(TRAIN(RTLENS, "tiny"), make_override("data", data)));
    assert_true(file_exists(get_run_path("tiny", "results.json")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_train_reduces_loss_in_every_stage),
        cmocka_unit_test(test_train_early_stopping_keeps_best_epoch),
        cmocka_unit_test(test_train_is_reproducible_from_saved_config),
        cmocka_unit_test(test_trec_files_reproduce_mrr),
        cmocka_unit_test(test_eval_matches_training_results),
        cmocka_unit_test(test_train_ignores_test_split),
        cmocka_unit_test(test_stage_cache_trains_shared_stage_once),
        cmocka_unit_test(test_train_never_overwrites_files),
        cmocka_unit_test(test_train_reports_invalid_settings),
        cmocka_unit_test(test_train_fails_on_divergence),
        cmocka_unit_test(test_train_accepts_two_requests),
    };
    return cmocka_run_group_tests(tests, train_baseline, NULL);
}
