// Pretrained encoders: what their files select, and which options are rejected.
#include "tests/support/support.h"

#include "base/file.h"
#include "models/text/pretrained.h"

// Returns a copy of the golden model `name` in which the JSON `patch` is merged into `file`, or
// replaces it if it is an array. A NULL `patch` removes the file.
static const char *patch_model(const char *name, const char *file, const char *patch) {
    static int copy_count;
    g_autofree char *source = g_strconcat(SOURCE_DIR "/tests/golden/", name, NULL);
    g_autofree char *copy_name = g_strdup_printf("model%d", copy_count++);
    const char *directory = get_temp_path(copy_name);
    process_result_free(run_process_ok("cp", "-R", source, directory));
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autoptr(json_t) content = json_load_file(path, 0, NULL);
    g_autoptr(json_t) changes = json_loads(patch, 0, NULL);
    assert_true(changes || !patch);
    remove(path);
    if (changes) {
        assert_ok(json_write_file(
            path, json_object_update_recursive(content, changes) == 0 ? content : changes));
    }
    return directory;
}

static Status read_config(TextEncoderConfig *config, const char *model) {
    g_autoptr(Pretrained) pretrained = NULL;
    TRY(pretrained_open(&pretrained, config, model));
    TRY(pretrained_read_modules(config, pretrained));
    g_autoptr(Tokenizer) tokenizer = NULL;
    return tokenizer_new(&tokenizer, pretrained->vocabulary, config->lower_case,
                         pretrained->vocabulary_path);
}

#define MODULE(type, path)                                                                         \
    "{\"type\": \"sentence_transformers.models." type "\", \"path\": \"" path "\"}"

TEST(test_pretrained_rejects_unimplemented_options_by_name) {
    static const char *const cases[][4] = {
        {"bert", "config.json", "{\"model_type\": \"mpnet\"}", "model_type 'mpnet'"},
        {"bert", "config.json", "{\"hidden_act\": \"relu\"}", "hidden_act \"relu\""},
        {"bert", "config.json", "{\"position_embedding_type\": \"alibi\"}", "alibi"},
        {"bert", "config.json", "{\"auto_map\": {\"AutoModel\": \"a.B\"}}", "auto_map"},
        {"roberta", "config.json", "{\"architectures\": [\"RobertaForSequenceClassification\"]}",
         "cross-encoder"},
        {"roberta", "tokenizer_config.json", "{\"add_prefix_space\": true}", "add_prefix_space"},
        {"bert", "modules.json", "[" MODULE("Transformer", "") "]", "cross-encoder"},
        {"bert", "modules.json",
         "[" MODULE("Transformer", "") "," MODULE("Pooling", "1_Pooling") "," MODULE("Dense",
                                                                                     "2") "]",
         "models.Dense"},
        {"bert", "1_Pooling/config.json", NULL, "has no 1_Pooling/config.json"},
        {"bert", "1_Pooling/config.json", "{\"pooling_mode\": [\"cls\", \"mean\"]}", "'cls,mean'"},
        {"bert", "1_Pooling/config.json", "{\"pooling_mode\": \"weightedmean\"}", "weightedmean"},
        {"bert", "1_Pooling/config.json", "{\"include_prompt\": false}", "include_prompt"},
        {"bert", "config_sentence_transformers.json", "{\"truncate_dim\": 8}", "truncate_dim"},
        {"bert", "config_sentence_transformers.json", "{\"model_type\": \"SparseEncoder\"}",
         "SparseEncoder"},
        {"bert", "tokenizer.json", "{\"model\": {\"type\": \"Unigram\"}}", "Unigram"},
        {"bert", "tokenizer.json", "{\"normalizer\": {\"strip_accents\": false}}", "strip_accents"},
        {"bert", "tokenizer.json", "{\"added_tokens\": [{\"content\": \"posedge\"}]}", "'posedge'"},
        {"bert", "tokenizer.json", "{\"post_processor\": null}", "post_processor"},
        {"bert", "tokenizer_config.json", "{\"truncation_side\": \"left\"}", "truncation_side"},
        {"bert", "model-00002-of-00002.safetensors", NULL, "has no model-00002-of-00002"},
        {"bert", "model.safetensors.index.json", "{\"weight_map\": {\"a\": \"../b\"}}",
         "entry of 'a'"},
        {"modernbert", "config.json", "{\"mlp_bias\": true}", "mlp_bias"},
        {"modernbert", "config.json",
         "{\"rope_parameters\": {\"full_attention\": {\"rope_type\": \"yarn\"}}}", "yarn"},
        {"modernbert", "config.json", "{\"layer_types\": [\"sliding_attention\"]}", "layer_types"},
        {"modernbert", "config_sentence_transformers.json", "{\"similarity_fn_name\": \"dot\"}",
         "\"dot\""},
        {"modernbert", "sentence_bert_config.json", "{\"do_lower_case\": true}", "do_lower_case"},
        {"modernbert", "tokenizer.json", "{\"normalizer\": {\"type\": \"NFKC\"}}", "NFKC"},
        {"modernbert", "tokenizer.json", "{\"model\": {\"byte_fallback\": true}}", "byte_fallback"},
        {"modernbert", "tokenizer.json", "{\"added_tokens\": [{\"id\": -1, \"content\": \"a\"}]}",
         "added_tokens"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        TextEncoderConfig config = {0};
        assert_int_equal(read_config(&config, patch_model(cases[i][0], cases[i][1], cases[i][2])),
                         STATUS_BAD_INPUT);
        assert_contains(error_get_message(), cases[i][3]);
    }
}

TEST(test_pretrained_modules_fill_only_unset_options) {
    const char *model =
        patch_model("modernbert", "sentence_bert_config.json", "{\"max_seq_length\": 17}");
    TextEncoderConfig own = {0};
    assert_ok(read_config(&own, model));
    assert_int_equal(own.max_tokens, 17);
    assert_int_equal(own.pooling, POOLING_CLS);
    assert_string_equal(own.prompts[TEXT_QUERY], "request: ");

    TextEncoderConfig config = {
        .max_tokens = 40, .pooling = POOLING_MEAN, .prompts[TEXT_QUERY] = ""};
    assert_ok(read_config(&config, model));
    assert_int_equal(config.max_tokens, 40);
    assert_int_equal(config.pooling, POOLING_MEAN);
    assert_string_equal(config.prompts[TEXT_QUERY], "");
    assert_string_equal(config.prompts[TEXT_DOCUMENT], "code: ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_pretrained_rejects_unimplemented_options_by_name),
        cmocka_unit_test(test_pretrained_modules_fill_only_unset_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
