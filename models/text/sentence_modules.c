// Reads how sentence-transformers would run a model: modules.json and the files that it implies.
#include "features/text/bert_pretokenizer.h"
#include "features/text/json_options.h"
#include "models/text/pretrained.h"

#include <string.h>

typedef struct {
    json_t *json; // NULL if the model has no such file
    char *path;
} ModelFile;

static void model_json_clear(ModelFile *file) {
    json_decref(file->json);
    g_free(file->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ModelFile, model_json_clear)

static Status read_model_json(ModelFile *file, const Pretrained *pretrained, const char *name) {
    return pretrained_read_optional_json(&file->json, &file->path, pretrained, name);
}

static void read_length_limit(TextEncoderConfig *own, const json_t *json, const char *key) {
    double limit = json_number_value(json_object_get(json, key));
    own->max_tokens = limit >= 2 ? (int)MIN(limit, own->max_positions) : own->max_tokens;
}

static bool has_prompt(const TextEncoderConfig *config) {
    bool result = false;
    for (TextRole role = 0; role < TEXT_ROLE_COUNT; role++) {
        result |= config->prompts[role] && *config->prompts[role];
    }
    return result;
}

// tokenizer_json_read has checked a tokenizer.json; the other formats keep their options here.
static Status check_vocabulary_options(const ModelFile *file, bool lower_case) {
    static const char *const classes[] = {"",
                                          "BertTokenizer",
                                          "BertTokenizerFast",
                                          "RobertaTokenizer",
                                          "RobertaTokenizerFast",
                                          "PreTrainedTokenizerFast",
                                          NULL};
    static const char *const roberta_tokens[] = {"<s>", "</s>", "<pad>", "<unk>", "<mask>", NULL};
    const char *name = json_options_get_string(file->json, "tokenizer_class");
    if (!g_strv_contains(classes, name)) {
        return error_input("%s: unsupported tokenizer_class '%s'", file->path, name);
    }
    const char *id = NULL;
    json_t *token = NULL;
    json_object_foreach(json_object_get(file->json, "added_tokens_decoder"), id, token) {
        const char *content = json_options_get_string(token, "content");
        if (!g_strv_contains(bert_special_tokens, content) &&
            !g_strv_contains(roberta_tokens, content) &&
            !json_is_true(json_object_get(token, "special"))) {
            return error_input("%s: unsupported added token '%s'", file->path, content);
        }
    }
    TRY(json_options_check(file->json,
                           lower_case ? "{\"strip_accents\": true}" : "{\"strip_accents\": false}",
                           file->path, ""));
    return json_options_check(file->json,
                              "{\"tokenize_chinese_chars\": true, \"do_basic_tokenize\": true, "
                              "\"add_prefix_space\": false}",
                              file->path, "");
}

static Status read_tokenizer_config(TextEncoderConfig *own, const Pretrained *pretrained) {
    g_auto(ModelFile) file = {0};
    TRY(read_model_json(&file, pretrained, "tokenizer_config.json"));
    read_length_limit(own, file.json, "model_max_length");
    TRY(json_options_check(file.json, "{\"truncation_side\": \"right\"}", file.path, ""));
    return g_str_has_suffix(pretrained->vocabulary_path, "tokenizer.json")
               ? STATUS_OK
               : check_vocabulary_options(&file, own->lower_case);
}

static Status read_transformer_module(TextEncoderConfig *own, const Pretrained *pretrained) {
    g_auto(ModelFile) file = {0};
    TRY(read_model_json(&file, pretrained, "sentence_bert_config.json"));
    read_length_limit(own, file.json, "max_seq_length");
    TRY(own->lower_case
            ? STATUS_OK
            : json_options_check(file.json, "{\"do_lower_case\": false}", file.path, ""));
    return json_options_check(file.json,
                              "{\"transformer_task\": \"feature-extraction\", \"query_length\": "
                              "null, \"document_length\": null, \"processing_kwargs\": {}}",
                              file.path, "");
}

static Status read_model_options(TextEncoderConfig *own, const Pretrained *pretrained) {
    g_auto(ModelFile) file = {0};
    TRY(read_model_json(&file, pretrained, "config_sentence_transformers.json"));
    TRY(json_options_check(file.json,
                           "{\"model_type\": \"SentenceTransformer\", \"truncate_dim\": null}",
                           file.path, ""));
    if (pretrained->skips_normalization) { // otherwise every similarity ranks as the cosine does
        TRY(json_options_check(file.json, "{\"similarity_fn_name\": \"cosine\"}", file.path, ""));
    }
    const json_t *prompts = json_object_get(file.json, "prompts");
    const char *const names[TEXT_ROLE_COUNT][3] = {
        [TEXT_PLAIN] = {json_string_value(json_object_get(file.json, "default_prompt_name"))},
        [TEXT_QUERY] = {"query"},
        [TEXT_DOCUMENT] = {"document", "passage", "corpus"}};
    for (TextRole role = 0; role < TEXT_ROLE_COUNT; role++) {
        for (int i = 0; i < 3 && names[role][i] && !own->prompts[role]; i++) {
            const char *prompt = json_options_get_string(prompts, names[role][i]);
            own->prompts[role] = *prompt ? g_intern_string(prompt) : NULL;
        }
    }
    // A model with only a default prompt, such as an instruction, has it on every text.
    if (!own->prompts[TEXT_QUERY] && !own->prompts[TEXT_DOCUMENT]) {
        own->prompts[TEXT_QUERY] = own->prompts[TEXT_DOCUMENT] = own->prompts[TEXT_PLAIN];
    }
    return STATUS_OK;
}

// Returns the names of the modes, comma-separated, from the current or the older keys.
static GString *list_pooling_modes(json_t *json) {
    GString *modes = g_string_new(json_options_get_string(json, "pooling_mode"));
    size_t index = 0;
    json_t *value = NULL;
    json_array_foreach(json_object_get(json, "pooling_mode"), index, value) {
        g_string_append_printf(modes, "%s%s", index ? "," : "",
                               json_is_string(value) ? json_string_value(value) : "?");
    }
    const char *key = NULL;
    json_object_foreach(json, key, value) {
        if (!json_object_get(json, "pooling_mode") && g_str_has_prefix(key, "pooling_mode_") &&
            json_is_true(value)) {
            g_string_append_printf(modes, "%s%s", modes->len ? "," : "",
                                   key + strlen("pooling_mode_"));
        }
    }
    return modes;
}

static Status read_pooling_module(TextEncoderConfig *own, bool uses_prompts,
                                  const Pretrained *pretrained, const char *directory) {
    static const char *const old_names[] = {[POOLING_MEAN] = "mean_tokens",
                                            [POOLING_CLS] = "cls_token",
                                            [POOLING_MAX] = "max_tokens",
                                            [POOLING_LAST] = "lasttoken"};
    g_autofree char *name = g_build_filename(directory, "config.json", NULL);
    g_auto(ModelFile) file = {0};
    TRY(strstr(directory, "..") ? STATUS_OK : read_model_json(&file, pretrained, name));
    if (!file.json) {
        return error_input("%s has no %s, which its modules.json lists", pretrained->directory,
                           name);
    }
    TRY(uses_prompts ? json_options_check(file.json, "{\"include_prompt\": true}", file.path, "")
                     : STATUS_OK);
    g_autoptr(GString) modes = list_pooling_modes(file.json);
    for (Pooling pooling = POOLING_MEAN; pooling <= POOLING_LAST; pooling++) {
        if (!modes->len || g_str_equal(modes->str, pooling_names[pooling]) ||
            g_str_equal(modes->str, old_names[pooling])) {
            own->pooling = pooling;
            return STATUS_OK;
        }
    }
    return error_input(
        "%s: unsupported pooling_mode '%s'; expected one of mean, cls, max and lasttoken",
        file.path, modes->str);
}

static Status check_module_types(const ModelFile *modules) {
    static const char *const expected[] = {".Transformer", ".Pooling", ".Normalize"};
    size_t index = 0;
    json_t *module = NULL;
    json_array_foreach(modules->json, index, module) {
        const char *type = json_options_get_string(module, "type");
        if (index >= G_N_ELEMENTS(expected) || !g_str_has_prefix(type, "sentence_transformers.") ||
            !g_str_has_suffix(type, expected[index])) {
            return error_input(
                "%s: unsupported module %s; expected Transformer, Pooling and optionally Normalize",
                modules->path, type);
        }
    }
    return json_array_size(modules->json) >= 2
               ? json_options_check(json_array_get(modules->json, 0), "{\"path\": \"\"}",
                                    modules->path, "Transformer.")
               : error_input("%s has no Pooling module, so the model is a cross-encoder or another "
                             "kind than a bi-encoder",
                             modules->path);
}

static Status reject_cross_encoder(const Pretrained *pretrained) {
    g_auto(ModelFile) file = {0};
    TRY(read_model_json(&file, pretrained, "config.json"));
    const char *name =
        json_string_value(json_array_get(json_object_get(file.json, "architectures"), 0));
    return name && g_str_has_suffix(name, "ForSequenceClassification")
               ? error_input("%s: %s is a cross-encoder or classifier, which was not trained to "
                             "embed texts; expected a bi-encoder",
                             file.path, name)
               : STATUS_OK;
}

static Status read_own_settings(TextEncoderConfig *own, Pretrained *pretrained,
                                bool has_requested_prompt) {
    g_auto(ModelFile) modules = {0};
    TRY(read_model_json(&modules, pretrained, "modules.json"));
    TRY(modules.json ? check_module_types(&modules) : reject_cross_encoder(pretrained));
    TRY(read_tokenizer_config(own, pretrained));
    pretrained->skips_normalization = json_array_size(modules.json) < 3;
    if (!modules.json) {
        return STATUS_OK;
    }
    TRY(read_transformer_module(own, pretrained));
    TRY(read_model_options(own, pretrained));
    return read_pooling_module(own, has_requested_prompt || has_prompt(own), pretrained,
                               json_options_get_string(json_array_get(modules.json, 1), "path"));
}

Status pretrained_read_modules(TextEncoderConfig *config, Pretrained *pretrained) {
    TextEncoderConfig own = {.max_positions = config->max_positions,
                             .max_tokens = config->max_positions,
                             .lower_case = config->lower_case};
    if (pretrained->trained_values) {
        own = pretrained->trained_config;
    } else {
        TRY(read_own_settings(&own, pretrained, has_prompt(config)));
    }
    config->max_tokens = config->max_tokens ? config->max_tokens : own.max_tokens;
    config->pooling = config->pooling == POOLING_AUTO ? own.pooling : config->pooling;
    for (TextRole role = 0; role < TEXT_ROLE_COUNT; role++) {
        config->prompts[role] = config->prompts[role] ? config->prompts[role] : own.prompts[role];
    }
    return STATUS_OK;
}
