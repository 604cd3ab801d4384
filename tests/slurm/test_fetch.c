// Which models `rtlens fetch` looks up in the cache. tests/net/test_hf_hub.c tests the downloads.
#include "tests/support/example.h"
#include "tests/support/support.h"

#define COMMIT "1110a243fdf4706b3f48f1d95db1a4f5529b4d41" // the default encoder is pinned to it

// Writes a model to the cache, and returns the expected output line with its directory.
static char *cache_model(const char *name, const char *type) {
    g_autofree char *config = g_strdup_printf(
        "{\"model_type\": \"%s\", \"num_hidden_layers\": 1, \"hidden_size\": 8,"
        " \"num_attention_heads\": 2, \"intermediate_size\": 8, \"vocab_size\": 8,"
        " \"max_position_embeddings\": 8, \"type_vocab_size\": 2, \"layer_norm_eps\": 1e-12}",
        type);
    const char *const files[][2] = {{"refs/main", COMMIT},
                                    {"snapshots/" COMMIT "/config.json", config},
                                    {"snapshots/" COMMIT "/tokenizer_config.json", "{}"},
                                    {"snapshots/" COMMIT "/vocab.txt", ""},
                                    {".no_exist/" COMMIT "/modules.json", ""},
                                    {"snapshots/" COMMIT "/model.safetensors", ""}};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_strdup_printf("hub/models--%s/%s", name, files[i][0]);
        write_temp_file(path, files[i][1]);
    }
    return g_strdup_printf("%s/models--%s/snapshots/" COMMIT "\n", get_temp_path("hub"), name);
}

static void assert_prints(ProcessResult *result, const char *expected) {
    assert_string_equal(result->out, expected);
    process_result_free(result);
}

static void assert_rejected(ProcessResult *result, int expected_status, const char *cause) {
    assert_contains(result->err, cause);
    assert_int_equal(result->exit_status, expected_status);
    assert_prints(result, "");
}

TEST(test_fetch_selects_models_by_name_or_config) {
    g_autofree char *default_model = cache_model("sentence-transformers--all-MiniLM-L6-v2", "bert");
    g_autofree char *one = cache_model("lab--one", "bert");
    g_autofree char *two = cache_model("lab--two", "bert");
    g_autofree char *both = g_strconcat(one, two, NULL);
    const char *config = write_temp_file("run.yaml", "text: {model: lab/one}\n");
    assert_prints(run_process_ok(RTLENS, "fetch"), default_model);
    assert_prints(run_process_ok((RTLENS), "fetch", "lab/one", "lab/two"), both);
    assert_prints(run_process_ok(RTLENS, "fetch", config), one);
    assert_prints(run_process_ok((RTLENS), "fetch", config, "text.model=lab/two"), two);
    assert_prints(run_process_ok(RTLENS, "fetch", SMOKE_CONFIG), "");
}

TEST(test_fetch_pins_default_encoder) {
    g_autofree char *pinned = cache_model("sentence-transformers--all-MiniLM-L6-v2", "bert");
    write_temp_file("hub/models--sentence-transformers--all-MiniLM-L6-v2/refs/main",
                    "2222222222222222222222222222222222222222");
    assert_prints(run_process_ok(RTLENS, "fetch"), pinned);
    assert_rejected(run_process(RTLENS, "fetch", "sentence-transformers/all-MiniLM-L6-v2@main"), 1,
                    "not fully cached");
}

TEST(test_fetch_resolves_base_encoder) {
    const char *adapt = SOURCE_DIR "/configs/adapt.yaml";
    const char *empty = make_override("HF_HUB_CACHE", get_temp_path("empty"));
    assert_rejected(run_process("env", empty, RTLENS, "fetch", adapt), 1, "all-MiniLM-L6-v2");
    assert_rejected(run_process("env", empty, RTLENS, "fetch", SMOKE_CONFIG, "trained=full"), 1,
                    "all-MiniLM-L6-v2");
    assert_prints(run_process_ok("env", empty, RTLENS, "fetch", adapt, "ranker.start=lite"), "");
}

TEST(test_fetch_rejects_unusable_model) {
    g_free(cache_model("lab--partial", "bert"));
    assert_int_equal(
        remove(get_temp_path("hub/models--lab--partial/.no_exist/" COMMIT "/modules.json")), 0);
    assert_rejected(run_process(RTLENS, "fetch", "lab/partial"), 1,
                    "whether lab/partial has modules.json");
    g_free(cache_model("lab--other", "gpt2"));
    assert_rejected(run_process(RTLENS, "fetch", "lab/other"), 2, "unsupported model_type 'gpt2'");
    assert_rejected(run_process(RTLENS, "fetch", "lab/absent"), 1, "HF_HUB_OFFLINE");
    assert_rejected(run_process(RTLENS, "fetch", "configs/absent.yaml"), 2, "configs/absent.yaml");
    assert_rejected(run_process(RTLENS, "fetch", SMOKE_CONFIG, "text.modle=a"), 2, "text.model");
}

int main(void) {
    g_setenv("HF_HUB_CACHE", get_temp_path("hub"), TRUE);
    g_setenv("HF_HUB_OFFLINE", "1", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fetch_selects_models_by_name_or_config),
        cmocka_unit_test(test_fetch_pins_default_encoder),
        cmocka_unit_test(test_fetch_resolves_base_encoder),
        cmocka_unit_test(test_fetch_rejects_unusable_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
