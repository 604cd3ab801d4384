#include "models/text/hf_config.h"

#include "features/text/json_options.h"

#include <string.h>

enum { MAX_POSITIONS = 8192 };

static Status read_bert_config(TextEncoderConfig *config, json_t *json, const char *path) {
    TRY(json_options_check(json,
                           "{\"hidden_act\": \"gelu\", \"position_embedding_type\": \"absolute\", "
                           "\"is_decoder\": false}",
                           path, ""));
    json_error_t error;
    config->architecture = ARCHITECTURE_BERT;
    config->token_type_count = 2;
    config->norm_epsilon = 1e-12;
    return json_unpack_ex(json, &error, 0, "{s?i, s?F}", "type_vocab_size",
                          &config->token_type_count, "layer_norm_eps", &config->norm_epsilon) == 0
               ? STATUS_OK
               : error_input("%s: %s", path, error.text);
}

// RoBERTa's position IDs start at pad_token_id + 1.
static Status skip_padding_positions(Pretrained *pretrained, TextEncoderConfig *config,
                                     json_t *json, const char *path) {
    int pad_token_id = 1;
    json_unpack(json, "{s?i}", "pad_token_id", &pad_token_id);
    if (pad_token_id < 0 || pad_token_id >= config->max_positions) {
        return error_input(
            "%s: pad_token_id is %d; expected 0 <= pad_token_id < max_position_embeddings (%d)",
            path, pad_token_id, config->max_positions);
    }
    pretrained->first_position = pad_token_id + 1;
    config->max_positions -= pretrained->first_position;
    return STATUS_OK;
}

static Status read_layer_types(TextEncoderConfig *config, const json_t *types, const char *path) {
    int count = (int)json_array_size(types);
    int interval = 1;
    while (interval < count &&
           g_strcmp0(json_string_value(json_array_get(types, interval)), "full_attention") != 0) {
        interval++;
    }
    for (int i = 0; i < config->layer_count; i++) {
        const char *expected = i % interval == 0 ? "full_attention" : "sliding_attention";
        if (g_strcmp0(json_string_value(json_array_get(types, i)), expected) != 0) {
            return error_input("%s: unsupported layer_types: layer %d is not %s; expected "
                               "full_attention at a fixed interval from layer 0",
                               path, i, expected);
        }
    }
    config->global_interval = interval;
    return STATUS_OK;
}

// transformers 5 keeps each layer type's theta in rope_parameters.
static Status read_rope_theta(double *theta, const json_t *json, const char *layer_type,
                              const char *old_key, const char *path) {
    const json_t *parameters =
        json_object_get(json_object_get(json, "rope_parameters"), layer_type);
    const json_t *value = json_object_get(parameters, "rope_theta");
    value = value ? value : json_object_get(json, old_key);
    *theta = json_is_number(value) ? json_number_value(value) : *theta;
    return json_options_check(
        parameters,
        "{\"rope_type\": \"default\", \"type\": \"default\", \"partial_rotary_factor\": 1.0}", path,
        "rope_parameters.");
}

static Status read_modernbert_config(TextEncoderConfig *config, json_t *json, const char *path) {
    TRY(json_options_check(
        json,
        "{\"hidden_activation\": \"gelu\", \"attention_bias\": false, \"mlp_bias\": false, "
        "\"norm_bias\": false, \"rope_scaling\": null, \"is_causal\": false}",
        path, ""));
    int local_attention = 128;
    json_error_t error;
    config->architecture = ARCHITECTURE_MODERNBERT;
    config->token_type_count = 1;
    config->norm_epsilon = 1e-5;
    if (json_unpack_ex(json, &error, 0, "{s?F, s?i, s?i}", "norm_eps", &config->norm_epsilon,
                       "local_attention", &local_attention, "global_attn_every_n_layers",
                       &config->global_interval) != 0) {
        return error_input("%s: %s", path, error.text);
    }
    config->local_window = local_attention / 2;
    config->max_positions = MIN(config->max_positions, MAX_POSITIONS);
    const json_t *layer_types = json_object_get(json, "layer_types");
    TRY(json_is_array(layer_types) ? read_layer_types(config, layer_types, path) : STATUS_OK);
    TRY(read_rope_theta(&config->global_rope_theta, json, "full_attention", "global_rope_theta",
                        path));
    if (json_is_null(json_object_get(json, "local_rope_theta"))) {
        config->local_rope_theta = config->global_rope_theta;
    }
    return read_rope_theta(&config->local_rope_theta, json, "sliding_attention", "local_rope_theta",
                           path);
}

Status hf_config_read(Pretrained *pretrained, TextEncoderConfig *config, const char *path) {
    static const char *const prefixes[][2] = {
        {"bert", "bert."}, {"roberta", "roberta."}, {"modernbert", "model."}};
    g_autoptr(json_t) json = NULL;
    TRY(json_read_file(&json, path));
    const char *type = json_options_get_string(json, "model_type");
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        pretrained->name_prefix =
            g_str_equal(type, prefixes[i][0]) ? prefixes[i][1] : pretrained->name_prefix;
    }
    if (!pretrained->name_prefix) {
        return error_input(
            "%s: unsupported model_type '%s'; expected 'bert', 'roberta' or 'modernbert'", path,
            type);
    }
    // auto_map names the model's own Python code, which may compute anything.
    TRY(json_options_check(
        json, "{\"auto_map\": null, \"quantization_config\": null, \"pruned_heads\": {}}", path,
        ""));
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{s:i, s:i, s:i, s:i, s:i, s:i}", "num_hidden_layers",
                       &config->layer_count, "hidden_size", &config->hidden_size,
                       "num_attention_heads", &config->head_count, "intermediate_size",
                       &config->ffn_size, "vocab_size", &config->vocabulary_size,
                       "max_position_embeddings", &config->max_positions) != 0) {
        return error_input("%s: %s", path, error.text);
    }
    config->global_interval = 3;
    config->local_window = 64;
    config->global_rope_theta = 160000;
    config->local_rope_theta = 10000;
    if (g_str_equal(type, "modernbert")) {
        return read_modernbert_config(config, json, path);
    }
    TRY(read_bert_config(config, json, path));
    return g_str_equal(type, "roberta") ? skip_padding_positions(pretrained, config, json, path)
                                        : STATUS_OK;
}

// A RoBERTa without its padding positions is a BERT. Without a pad_token_id, every token's
// embedding can be trained further.
json_t *hf_config_build(const TextEncoderConfig *config) {
    json_t *json =
        config->architecture == ARCHITECTURE_MODERNBERT
            ? json_pack("{s:[s], s:f, s:i, s:i, s:f, s:f, s:n, s:n, s:n, s:n}", "architectures",
                        "ModernBertModel", "norm_eps", config->norm_epsilon,
                        "global_attn_every_n_layers", config->global_interval, "local_attention",
                        2 * config->local_window, "global_rope_theta", config->global_rope_theta,
                        "local_rope_theta", config->local_rope_theta, "bos_token_id",
                        "eos_token_id", "cls_token_id", "sep_token_id")
            : json_pack("{s:[s], s:f, s:i, s:s}", "architectures", "BertModel", "layer_norm_eps",
                        config->norm_epsilon, "type_vocab_size", config->token_type_count,
                        "hidden_act", "gelu");
    json_object_update_new(
        json,
        json_pack("{s:s, s:i, s:i, s:i, s:i, s:i, s:i, s:n, s:s}", "model_type",
                  text_architecture_names[config->architecture], "num_hidden_layers",
                  config->layer_count, "hidden_size", config->hidden_size, "num_attention_heads",
                  config->head_count, "intermediate_size", config->ffn_size, "vocab_size",
                  config->vocabulary_size, "max_position_embeddings", config->max_positions,
                  "pad_token_id", "torch_dtype", "float32"));
    return json;
}
