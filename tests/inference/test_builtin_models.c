// The built-in models, and training with their configs. The example repository is not in their
// training data.
#include "tests/support/runs.h"

#include "base/file.h"

#include <unistd.h>

#define REQUEST "The watchdog should count every 1024 clocks instead of every 256"
#define TRAIN_WITH(config, name)                                                                   \
    RTLENS, "train", (SOURCE_DIR "/configs/" config),                                              \
        make_override("data", get_example_dataset()), make_override("out", get_temp_path(name))

#define OFFLINE "env", "HF_HUB_OFFLINE=1", make_override("HF_HUB_CACHE", get_temp_path("no-cache"))

static const char *const builtin_models[] = {"lite", "full"};

static int enter_example_repository(void **) {
    return chdir(get_example_repository());
}

// Takes ownership of `result`. Returns its single JSON line.
static json_t *parse_single_line(ProcessResult *result) {
    g_autoptr(json_t) lines = parse_json_lines(result->out);
    process_result_free(result);
    assert_int_equal(json_array_size(lines), 1);
    return json_incref(json_array_get(lines, 0));
}

static double get_mrr(const json_t *results, const char *ranker, const char *split) {
    const json_t *ranker_results =
        ranker ? json_object_get(json_object_get(results, "rankers"), ranker) : results;
    const json_t *value = json_object_get(json_object_get(ranker_results, split), "mrr");
    assert_true(json_is_number(value));
    return json_number_value(value);
}

TEST(test_builtin_explains_results_without_setup) {
    g_autoptr(ProcessResult) result = run_process_ok(RTLENS, "locate", "--top", "5", REQUEST);
    assert_true(g_str_has_prefix(result->out, "hw/ip/timer/rtl/timer_watchdog.sv:"));
    assert_contains(result->out, "slow_count");
    assert_contains(result->out, "matches ");
    assert_contains(result->out, ", sites ");
    assert_contains(result->out, "; read by ");

    assert_null(strchr(result->out, '\033'));
}

TEST(test_builtin_offline_error_suggests_lite) {
    g_autoptr(ProcessResult) full = run_process(OFFLINE, RTLENS, "locate", "--model=full", REQUEST);
    assert_int_not_equal(full->exit_status, 0);
    assert_contains(full->err, "rtlens fetch sentence-transformers/all-MiniLM-L6-v2");
    assert_contains(full->err, "--model lite");
    g_autoptr(ProcessResult) lite = run_process_ok(OFFLINE, RTLENS, "locate", REQUEST);
    assert_true(g_str_has_prefix(lite->out, "hw/ip/timer/rtl/timer_watchdog.sv:"));
    const char *semantic_term = "meaning";
    g_autoptr(ProcessResult) with_encoder =
        run_process_ok(RTLENS, "locate", "--model=full", REQUEST);
    assert_contains(with_encoder->out, semantic_term);
    assert_null(strstr(lite->out, semantic_term));
}

TEST(test_builtin_warns_only_on_unrelated_request) {
    const char *warning = "Nothing matches well";
    for (size_t i = 0; i < G_N_ELEMENTS(builtin_models); i++) {
        g_autoptr(ProcessResult) result = run_process_ok(
            RTLENS, "locate", "--model", builtin_models[i], "Brew stronger espresso");
        assert_contains(result->out, warning);
    }
    g_autoptr(ProcessResult) related = run_process_ok(RTLENS, "locate", "--top", "5", REQUEST);
    assert_null(strstr(related->out, warning));
}

TEST(test_builtin_output_is_invariant_to_cache_and_nfd) {
    g_autoptr(ProcessResult) first =
        run_process_ok(RTLENS, "locate", "--model=full", "Cafe\u0301: flush the FIFO");
    g_autoptr(ProcessResult) cached =
        run_process_ok(RTLENS, "locate", "--model=full", "Caf\u00e9: flush the FIFO");
    g_autoptr(ProcessResult) uncached =
        run_process_ok(RTLENS, "locate", "--model=full", "--no-cache", "Caf\u00e9: flush the FIFO");
    assert_string_equal(first->out, uncached->out);
    assert_string_equal(cached->out, uncached->out);
}

TEST(test_builtin_beats_bm25_on_unseen_design) {
    for (size_t i = 0; i < G_N_ELEMENTS(builtin_models); i++) {
        g_autoptr(json_t) results = parse_single_line(
            run_process_ok(RTLENS, "eval", builtin_models[i], "--format=json", "splits=train",
                           make_override("data", get_example_dataset())));
        assert_true(get_mrr(results, NULL, "train") > get_mrr(results, "bm25", "train") + 0.1);
        assert_true(get_mrr(results, NULL, "train") > get_mrr(results, "bm25_split", "train"));
    }
}

TEST(test_locate_reads_request_from_file_or_stdin) {
    const char *path = write_temp_file("request.txt", "\xEF\xBB\xBF" REQUEST "\r\n");
    g_autoptr(json_t) from_argument =
        parse_single_line(run_process_ok(RTLENS, "locate", "--format=json", REQUEST, "hw"));
    g_autoptr(json_t) from_file = parse_single_line(
        run_process_ok(RTLENS, "locate", "--format=json", "--request-file", path, "hw"));
    g_autoptr(json_t) piped = parse_single_line(
        run_process_ok("sh", "-c", "cat \"$1\" | \"$0\" locate --format=json - hw", RTLENS, path));
    assert_true(json_is_real(json_object_get(from_argument, "confidence")));
    assert_true(json_equal(from_argument, from_file) && json_equal(from_argument, piped));
}

TEST(test_locate_boosts_only_valid_citations) {
    g_autoptr(ProcessResult) cited =
        run_process_ok(RTLENS, "locate", "Wrong at ../x/timer_watchdog.sv:25");
    g_autoptr(ProcessResult) stale =
        run_process_ok(RTLENS, "locate", "Wrong at ../x/timer_watchdog.sv:2500");
    assert_contains(cited->out, "Whole blocks:\nhw/ip/timer/rtl/timer_watchdog.sv:23: ");
    const char *citation_term = ", cited +";
    const char *confidence_line = "The chance";
    assert_contains(cited->out, citation_term);
    assert_null(strstr(cited->out, confidence_line));
    assert_null(strstr(stale->out, citation_term));
    assert_contains(stale->out, confidence_line);
}

TEST(test_builtin_ranks_all_kinds_by_default) {
    g_autoptr(ProcessResult) all =
        run_process_ok(RTLENS, "locate", "--format=json", "--top=0", REQUEST);
    g_autoptr(ProcessResult) filtered =
        run_process_ok(RTLENS, "locate", "--format=json", "--top=0", "--kinds=typedef", REQUEST);
    assert_contains(all->out, "\"kind\":\"instance\"");
    const char *assign_kind = "\"kind\":\"assign\",\"module\"";
    assert_contains(all->out, assign_kind);
    assert_contains(filtered->out, "\"kind\":\"typedef\"");
    assert_null(strstr(filtered->out, assign_kind));
    assert_contains(filtered->out, "\"confidence\":null");
}

TEST(test_ranker_trains_from_scratch) {
    g_autoptr(json_t) results = parse_single_line(
        run_process_ok(TRAIN_WITH("lite.yaml", "fresh"), "ranker.epochs=8", "--format=json"));
    g_autoptr(json_t) reevaluated = parse_single_line(run_process_ok(
        RTLENS, "eval", get_temp_path("fresh"), "splits=validation,test", "--format=json"));
    assert_true(get_mrr(results, NULL, "test") > get_mrr(results, "bm25", "test"));
    assert_true(json_equal(results, reevaluated));
}

TEST(test_lora_model_loads_only_with_its_base) {
    const char *base = get_temp_path("base");
    process_result_free(run_process_ok("cp", "-r", (SOURCE_DIR "/tests/golden/roberta"), base));
    g_autoptr(json_t) results =
        parse_single_line(run_process_ok(TRAIN(RTLENS, "text"), FEATURE_RANKER_MODEL,
                                         make_override("text.model", base), "--format=json"));
    g_autoptr(json_t) reevaluated =
        parse_single_line(run_process_ok(RTLENS, "eval", get_temp_path("text"), "--format=json"));
    assert_true(json_equal(json_object_get(results, "test"), json_object_get(reevaluated, "test")));

    process_result_free(run_process_ok("sh", "-c", "sed -i '$d' \"$0\"/merges.txt", base));
    g_autoptr(ProcessResult) retokenized =
        run_process(RTLENS, "locate", "--model", get_temp_path("text"), REQUEST);
    assert_int_equal(retokenized->exit_status, 2);
    assert_contains(retokenized->err, "does not match the model's vocabulary_digest");

    g_autofree char *path = g_build_filename(base, "model.safetensors", NULL);
    g_autofree char *weights = NULL;
    size_t size = 0;
    assert_ok(file_read(&weights, &size, path));
    for (size_t i = size / 2 / 4 * 4; i < size; i += 4) {
        weights[i] ^= 1; // flip the least significant bit of each float
    }
    assert_true(g_file_set_contents(path, weights, (gssize)size, NULL));
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "locate", "--model", get_temp_path("text"), REQUEST);
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "do not match the model's base_digest");
}

TEST(test_fine_tuning_starts_from_builtin_weights) {
    g_autoptr(json_t) builtin_results = parse_single_line(run_process_ok(
        RTLENS, "eval", "full", "--format=json", make_override("data", get_example_dataset())));
    g_autoptr(json_t) zero_epoch_results =
        parse_single_line(run_process_ok(TRAIN_WITH("adapt.yaml", "unmoved"), "ranker.epochs=0",
                                         "reranker.epochs=0", "--format=json"));
    process_result_free(run_process_ok(TRAIN_WITH("adapt.yaml", "adapted")));
    assert_true(json_equal(json_object_get(builtin_results, "test"),
                           json_object_get(zero_epoch_results, "test")));
    assert_false(run_files_equal("unmoved", "adapted", "test.run"));
}

TEST(test_run_rejects_changed_trained_model) {
    const char *model = get_temp_path("changing.safetensors");
    process_result_free(
        run_process_ok("cp", (SOURCE_DIR "/models/weights/lite/model.safetensors"), model));
    process_result_free(
        run_process_ok(TRAIN_WITH("lite.yaml", "measured"), make_override("trained", model)));
    process_result_free(run_process_ok(TRAIN_WITH("lite.yaml", "measured"), "trained=lite"));
    process_result_free(
        run_process_ok("cp", (SOURCE_DIR "/models/weights/full/model.safetensors"), model));
    g_autoptr(ProcessResult) result =
        run_process(TRAIN_WITH("lite.yaml", "measured"), make_override("trained", model));
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "in which trained was");
}

TEST(test_training_rejects_test_set_leakage) {
    const char *leaky = get_temp_path("leaky");
    process_result_free(
        run_process_ok(RTLENS, "mine", ".", "--out", leaky, "split.by=time", "split.test_share=0"));
    g_autoptr(ProcessResult) result =
        run_process(TRAIN_WITH("lite.yaml", "leak"), make_override("ranker.more_data", leaky));
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "holds it out");
    assert_false(file_exists(get_run_path("leak", "model.safetensors")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_builtin_explains_results_without_setup),
        cmocka_unit_test(test_builtin_offline_error_suggests_lite),
        cmocka_unit_test(test_builtin_output_is_invariant_to_cache_and_nfd),
        cmocka_unit_test(test_lora_model_loads_only_with_its_base),
        cmocka_unit_test(test_builtin_warns_only_on_unrelated_request),
        cmocka_unit_test(test_builtin_beats_bm25_on_unseen_design),
        cmocka_unit_test(test_locate_reads_request_from_file_or_stdin),
        cmocka_unit_test(test_locate_boosts_only_valid_citations),
        cmocka_unit_test(test_builtin_ranks_all_kinds_by_default),
        cmocka_unit_test(test_ranker_trains_from_scratch),
        cmocka_unit_test(test_fine_tuning_starts_from_builtin_weights),
        cmocka_unit_test(test_run_rejects_changed_trained_model),
        cmocka_unit_test(test_training_rejects_test_set_leakage),
    };
    return cmocka_run_group_tests(tests, enter_example_repository, NULL);
}
