// A run uses every override, and its scores are on requests that it did not train on.
#include "tests/support/runs.h"

#include "base/file.h"
#include "models/common/model_file.h"

#define CONFIG(name) (SOURCE_DIR "/configs/" name)
#define FLOWS_DATA ("data=" SOURCE_DIR "/examples/flows/labelled.csv")
#define TROJANS_DATA ("data=" SOURCE_DIR "/examples/trojans")
#define TEXT_MODEL "model=text", "text.epochs=1", "text.max_tokens=8", "rankers=[model]"

static double get_metric(const char *output, const char *split, const char *metric) {
    g_autoptr(json_t) results = json_loads(output, 0, NULL);
    const json_t *value = json_object_get(json_object_get(results, split), metric);
    assert_true(json_is_number(value));
    return json_number_value(value);
}

static const char *mine_example(const char *name, const char *setting) {
    process_result_free(run_process_ok(RTLENS, "mine", get_example_repository(), "--out",
                                       get_temp_path(name), setting));
    return make_override("data", get_temp_path(name));
}

TEST(test_override_without_effect_is_rejected) {
    const char *const cases[][3] = {
        {CONFIG("lite.yaml"), "glide.lr=1", "model=signals has no 'glide' stage"},
        {CONFIG("lite.yaml"), "text.max_tokens=9", "update.rank is 0"},
        {CONFIG("lite.yaml"), "held_back.share=0.5", "has a holdout"},
        {CONFIG("full.yaml"), "text.lr=1", "has no 'text' stage"},
        {CONFIG("smoke.yaml"), "ranker.start=lite", "model=rtlocating has no 'ranker' stage"},
        {CONFIG("adapt.yaml"), "ranker.hidden=128", "sets the architecture"},
        {CONFIG("adapt.yaml"), "update.lr=1", "update.epochs is 0"},
        {CONFIG("demo.yaml"), "text.layers=2", "has its own architecture"}};
    const char *const commands[] = {"train", "sweep"};
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result = run_process(
            RTLENS, commands[i % 2], cases[i / 2][0], make_override("data", get_example_dataset()),
            make_override("out", get_temp_path("ignored")), cases[i / 2][1]);
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, cases[i / 2][2]);
    }
    assert_false(file_exists(get_temp_path("ignored")));
    process_result_free(run_process_ok(RTLENS, "sweep", CONFIG("lite.yaml"), "--dry-run", "lr=1,2",
                                       make_override("data", get_example_dataset())));
}

TEST(test_text_model_trains_full_batches_without_holdout) {
    g_autoptr(ProcessResult) result =
        run_process_ok(TRAIN(RTLENS, "whole"), TEXT_MODEL, "text.batch=2048", "splits=[]");
    assert_contains(result->err, "and 0 are held back");
    assert_contains(result->err, "text: trained 1 steps");
}

TEST(test_train_in_interactive_slurm_step_is_one_rank) {
    process_result_free(run_process_ok("env", "SLURM_STEP_NUM_TASKS=4", "PMI_SIZE=4",
                                       "SLURM_PTY_PORT=1", TRAIN(RTLENS, "pty"), TEXT_MODEL,
                                       "splits=[]"));
}

static json_t *export_requests(const char *dataset, const char *split_option) {
    g_autoptr(ProcessResult) exported = run_process_ok(RTLENS, "export", dataset, split_option);
    return parse_json_lines(exported->out);
}

TEST(test_eval_excludes_trained_requests_of_run_and_copied_model) {
    process_result_free(run_process_ok(TRAIN(RTLENS, "by-ip"), TEXT_MODEL, "splits=[]"));
    const char *data = mine_example("by-time", "split.by=time");
    g_autoptr(json_t) trained = export_requests(get_example_dataset(), "--split=train");
    g_autoptr(json_t) requests = export_requests(get_temp_path("by-time"), "--split=test");
    size_t unseen_count = json_array_size(requests);
    for (size_t i = 0; i < json_array_size(requests); i++) {
        for (size_t j = 0; j < json_array_size(trained); j++) {
            unseen_count -= json_equal(json_object_get(json_array_get(requests, i), "id"),
                                       json_object_get(json_array_get(trained, j), "id"));
        }
    }
    assert_true(unseen_count > 0 && unseen_count < json_array_size(requests));
    const char *models[] = {get_temp_path("by-ip"), get_temp_path("copy.safetensors")};
    process_result_free(
        run_process_ok("cp", get_run_path("by-ip", "model.safetensors"), models[1]));
    for (size_t i = 0; i < G_N_ELEMENTS(models); i++) {
        g_autoptr(ProcessResult) result =
            run_process_ok(RTLENS, "eval", "--format=json", models[i], data);
        assert_contains(result->err, "was trained on");
        assert_null(strstr(result->err, "unknown"));
        assert_int_equal((size_t)get_metric(result->out, "test", "requests"), unseen_count);
    }
}

TEST(test_eval_reports_unknown_overlap_without_complete_hashes) {
    g_autoptr(Device) device = NULL;
    g_autoptr(Locator) locator = NULL;
    g_auto(RequestHashes) hashes = request_hashes_new();
    hashes.is_complete = false;
    assert_ok(device_open(&device, DEVICE_CPU, 0));
    assert_ok(model_file_read_for_training(&locator, device, "lite"));
    assert_ok(model_file_write(get_temp_path("unrecorded.safetensors"), locator, &hashes));
    g_autoptr(ProcessResult) result =
        run_process_ok(RTLENS, "eval", get_temp_path("unrecorded.safetensors"), "rankers=[model]",
                       make_override("data", get_example_dataset()));
    assert_contains(result->err, "overlap with this dataset is unknown");
}

TEST(test_adaptation_never_lowers_validation_mrr) {
    const char *data = make_override("data", get_example_dataset());
    g_autoptr(ProcessResult) start = run_process_ok(RTLENS, "eval", "--format=json", "lite", data,
                                                    "splits=[validation]", "rankers=[model]");
    g_autoptr(ProcessResult) adapted = run_process_ok(
        RTLENS, "train", "--format=json", CONFIG("adapt.yaml"), data, "ranker.start=lite",
        "ranker.wordings=subject", "ranker.epochs=1", "ranker.lr=1", "reranker.epochs=1",
        "reranker.lr=1", "splits=[validation]", make_override("out", get_temp_path("adapted")));
    assert_contains(adapted->err, "kept epoch 0");
    assert_true(get_metric(adapted->out, "validation", "mrr") >=
                get_metric(start->out, "validation", "mrr"));
}

TEST(test_dry_run_rejects_dataset_without_training_split) {
    g_autoptr(ProcessResult) result =
        run_process(RTLENS, "sweep", SMOKE_CONFIG, "--dry-run",
                    mine_example("test-only", "split.test_ips=[dma,gpio,intc,spi,timer,uart]"));
    assert_int_equal(result->exit_status, 2);
    assert_contains(result->err, "has no requests in the train split");
}

TEST(test_classifier_override_without_effect_is_rejected) {
    const char *const cases[][5] = {{CONFIG("paper/flows.yaml"), FLOWS_DATA, "models=forest",
                                     "mlp.lr=1", "models does not include mlp"},
                                    {CONFIG("trojans-demo.yaml"), TROJANS_DATA, "gan.points=0",
                                     "gan.lr=1", "gan.lr would have no effect"},
                                    {CONFIG("trojans-demo.yaml"), TROJANS_DATA, "seed=1",
                                     "encoder.patience=1", "not validated"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result =
            run_process(RTLENS, "train", cases[i][0], cases[i][1], cases[i][2], cases[i][3],
                        make_override("out", get_temp_path("classifier")));
        assert_int_equal(result->exit_status, 2);
        assert_contains(result->err, cases[i][4]);
    }
}

// The example has 408 training rows, so the default batch size shrinks to 12.
TEST(test_flow_network_trains_batches_of_requested_size) {
    const char *const cases[][2] = {{"logistic.batch=1024", "logistic: trained 1 steps"},
                                    {"logistic.batch=128", "logistic: trained 4 steps"},
                                    {"seed=1", "logistic: trained 34 steps"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ProcessResult) result =
            run_process_ok(RTLENS, "train", CONFIG("paper/flows.yaml"), FLOWS_DATA,
                           "models=logistic", "device=cpu", "features.top=all", "logistic.epochs=1",
                           cases[i][0], make_override("out", get_temp_path(cases[i][0])));
        assert_contains(result->err, cases[i][1]);
    }
}

TEST(test_flow_run_distinguishes_exact_from_automatic_batch) {
    const char *const sizes[] = {"logistic.batch=0", "logistic.batch=128"};
    for (int i = 0; i < 2; i++) {
        g_autoptr(ProcessResult) result =
            run_process(RTLENS, "train", CONFIG("paper/flows.yaml"), FLOWS_DATA, "models=logistic",
                        "device=cpu", "features.top=all", "logistic.epochs=1", sizes[i],
                        make_override("out", get_temp_path("batch")));
        assert_int_equal(result->exit_status, i ? 2 : 0);
    }
}

// Every row occurs on two hosts, and every second one on a third.
TEST(test_flow_split_separates_equal_rows) {
    g_autoptr(GString) table = g_string_new("host,bytes,packets,Label\n");
    for (int i = 0; i < 300; i++) {
        int flow = i % 120;
        g_string_append_printf(table, "h%d,%d.5,%d,%s\n", i % 11, flow * 37 % 101, flow % 7,
                               flow % 2 ? "benign" : "trojan");
    }
    for (int i = 0; i < 110; i++) {
        g_string_append_printf(table, "h%d,%d.25,1,%s\n", i % 11, i * 37 % 113,
                               i % 2 ? "benign" : "trojan");
    }
    const char *data = make_override("data", write_temp_file("copies.csv", table->str));
    const char *const settings[][2] = {{"features.drop=host", "seed=3"},
                                       {"split.group=host", "seed=2"},
                                       {"features.drop=host", "split.allow_duplicates=true"}};
    for (int i = 0; i < 3; i++) {
        g_autoptr(ProcessResult) result =
            run_process_ok(RTLENS, "train", "--format=json", CONFIG("paper/flows.yaml"), data,
                           "models=tree", "device=cpu", "features.top=all", settings[i][0],
                           settings[i][1], make_override("out", get_temp_path(settings[i][1])));
        assert_true(get_metric(result->out, "rows", "test") > 0);
        assert_int_equal(get_metric(result->out, "rows", "repeated_share") > 0, i == 2);
    }
}

// If the two requests masked each other's positive, the batch would have no negative and no loss.
TEST(test_requests_with_colliding_hashes_are_negatives) {
    assert_int_equal(g_str_hash("Aa"), g_str_hash("B@"));
    const char *lines = write_temp_file(
        "colliding.jsonl",
        "{\"id\": 1, \"request\": \"Aa\", \"split\": \"train\", \"commit\": \"e3ff7bc7e3f9\"}\n"
        "{\"id\": 2, \"request\": \"B@\", \"split\": \"train\", \"commit\": \"586cea296aab\"}\n");
    process_result_free(run_process_ok(RTLENS, "import", lines, "--repo", get_example_repository(),
                                       "--out", get_temp_path("colliding")));
    process_result_free(run_process_ok(TRAIN(RTLENS, "collision"), TEXT_MODEL, "splits=[]",
                                       make_override("data", get_temp_path("colliding"))));
    g_autofree char *text = NULL;
    assert_ok(file_read(&text, NULL, get_run_path("collision", "metrics.jsonl")));
    g_autoptr(json_t) metrics = parse_json_lines(text);
    assert_true(json_number_value(json_object_get(json_array_get(metrics, 0), "loss")) > 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_override_without_effect_is_rejected),
        cmocka_unit_test(test_classifier_override_without_effect_is_rejected),
        cmocka_unit_test(test_flow_network_trains_batches_of_requested_size),
        cmocka_unit_test(test_flow_run_distinguishes_exact_from_automatic_batch),
        cmocka_unit_test(test_flow_split_separates_equal_rows),
        cmocka_unit_test(test_requests_with_colliding_hashes_are_negatives),
        cmocka_unit_test(test_text_model_trains_full_batches_without_holdout),
        cmocka_unit_test(test_train_in_interactive_slurm_step_is_one_rank),
        cmocka_unit_test(test_eval_excludes_trained_requests_of_run_and_copied_model),
        cmocka_unit_test(test_eval_reports_unknown_overlap_without_complete_hashes),
        cmocka_unit_test(test_adaptation_never_lowers_validation_mrr),
        cmocka_unit_test(test_dry_run_rejects_dataset_without_training_split)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
