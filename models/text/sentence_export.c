// The files use the key and module names of sentence-transformers 2, which later releases still
// read.
#include "models/text/sentence_export.h"

#include "base/file.h"
#include "base/output_directory.h"
#include "features/text/tokenizer_json.h"
#include "models/text/hf_config.h"

static json_t *make_module(int index, const char *path, const char *type) {
    return json_pack("{s:i, s:o, s:s, s:s+}", "idx", index, "name", json_sprintf("%d", index),
                     "path", path, "type", "sentence_transformers.models.", type);
}

// Returns an object that maps each JSON file's name to its content.
static json_t *build_json_files(const TextEncoder *encoder) {
    const TextEncoderConfig *config = &encoder->config;
    json_t *tokenizer = NULL;
    json_t *tokenizer_config = NULL;
    tokenizer_json_build(&tokenizer, &tokenizer_config, encoder->vocabulary, config->lower_case);
    json_object_set_new(tokenizer_config, "model_max_length", json_integer(config->max_tokens));
    json_t *modules = json_pack("[o, o]", make_module(0, "", "Transformer"),
                                make_module(1, "1_Pooling", "Pooling"));
    if (!encoder->skips_normalization) {
        json_array_append_new(modules, make_module(2, "2_Normalize", "Normalize"));
    }
    json_t *prompts = json_object();
    for (TextRole role = 0; role < TEXT_ROLE_COUNT; role++) {
        if (config->prompts[role] || role != TEXT_PLAIN) {
            json_object_set_new(
                prompts, text_role_names[role],
                json_make_string(config->prompts[role] ? config->prompts[role] : ""));
        }
    }
    json_t *options = json_pack("{s:s, s:o, s:s?, s:s}", "model_type", "SentenceTransformer",
                                "prompts", prompts, "default_prompt_name",
                                config->prompts[TEXT_PLAIN] ? text_role_names[TEXT_PLAIN] : NULL,
                                "similarity_fn_name", "cosine");
    json_t *pooling = json_pack(
        "{s:i, s:b, s:b, s:b, s:b}", "word_embedding_dimension", config->hidden_size,
        "pooling_mode_cls_token", config->pooling == POOLING_CLS, "pooling_mode_mean_tokens",
        config->pooling <= POOLING_MEAN, "pooling_mode_max_tokens", config->pooling == POOLING_MAX,
        "pooling_mode_lasttoken", config->pooling == POOLING_LAST);
    return json_pack("{s:o, s:o, s:{s:i, s:b}, s:o, s:o, s:o, s:o}", "modules.json", modules,
                     "config_sentence_transformers.json", options, "sentence_bert_config.json",
                     "max_seq_length", config->max_tokens, "do_lower_case", false,
                     "1_Pooling/config.json", pooling, "tokenizer.json", tokenizer,
                     "tokenizer_config.json", tokenizer_config, "config.json",
                     hf_config_build(config));
}

// BertModel has a pooler that embeddings do not use. Zeros keep transformers from reporting it as
// newly initialized.
static Status write_weights(const char *directory, const TextEncoder *encoder) {
    Parameters *parameters = encoder->parameters;
    for (guint i = 0; i < parameters->list->len; i++) {
        parameters_unmap(parameters, parameters->list->pdata[i]);
    }
    g_autoptr(GArray) tensors = g_array_new(FALSE, FALSE, sizeof(NamedTensor));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    parameters_list_tensors(tensors, names, parameters, parameters->values, "");
    int64_t size = encoder->config.hidden_size;
    g_autofree float *zeros = g_new0(float, (size_t)(size * size));
    const NamedTensor pooler[] = {{"pooler.dense.weight", {2, {size, size}}, zeros},
                                  {"pooler.dense.bias", {1, {size}}, zeros}};
    g_array_append_vals(tensors, pooler, encoder->config.architecture == ARCHITECTURE_BERT ? 2 : 0);
    g_autofree char *path = g_build_filename(directory, "model.safetensors", NULL);
    return safetensors_write(path, (const NamedTensor *)tensors->data, tensors->len,
                             (const char *[]){"format", "pt", NULL});
}

Status sentence_export_encoder(const char *directory, const char *model) {
    g_autoptr(Device) device = NULL;
    g_autoptr(TextEncoder) encoder = NULL;
    TRY(device_open(&device, DEVICE_CPU, 0));
    TRY(pretrained_load_encoder(&encoder, device, model, 0));
    g_autoptr(json_t) files = build_json_files(encoder);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, TRUE);
    g_ptr_array_add(names, "model.safetensors");
    const char *name = NULL;
    json_t *content = NULL;
    json_object_foreach(files, name, content) {
        g_ptr_array_add(names, (void *)name);
    }
    g_autoptr(OutputDirectory) output = NULL;
    TRY(output_directory_open(&output, directory));
    // Every export has the same files, so none is ever removed.
    TRY(output_directory_claim_files(output, "encoder", (const char *const *)names->pdata, "(?!)"));
    g_autofree char *pooling_directory = g_build_filename(directory, "1_Pooling", NULL);
    TRY(file_make_directory(pooling_directory));
    TRY(write_weights(directory, encoder));
    json_object_foreach(files, name, content) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        TRY(json_write_file(path, content));
    }
    return STATUS_OK;
}
