#include "models/common/locator_config.h"

#include "base/json.h"

#include <stdlib.h>

const char *const model_kind_names[] = {"rtlocating", "signals", "text", NULL};
const char *const text_architecture_names[] = {"bert", "modernbert", NULL};
const char *const pooling_names[] = {"auto", "mean", "cls", "max", "lasttoken", NULL};
const char *const text_role_names[] = {"plain", "query", "document", NULL};
const char *const excluded_view_names[] = {"none", "text", "local", "glide", NULL};
const char *const edge_rule_names[] = {"define_use", "mention", NULL};
const char *const model_component_names[] = {"text",   "local",  "glide",    "router",
                                             "ranker", "update", "reranker", NULL};

static const ConfigField fields[] = {LOCATOR_CONFIG_FIELDS, {0}};

bool locator_config_has_component(const LocatorConfig *config, ModelComponent component) {
    if (config->model != MODEL_FEATURE_RANKER) {
        return config->model == MODEL_TEXT ? component == COMPONENT_TEXT
                                           : component <= COMPONENT_ROUTER;
    }
    bool has_reranker = config->reranker.ensemble_size > 0;
    return component == COMPONENT_RANKER || (component == COMPONENT_RERANKER && has_reranker) ||
           (component == COMPONENT_LORA && has_reranker && config->lora_rank > 0);
}

static Status validate_graph_config(GraphNetworkConfig graph, const char *name) {
    if (graph.hidden_size % (16 * graph.head_count) != 0) {
        return error_input("%s.hidden (%d) must be a multiple of 16 x %s.heads (%d)", name,
                           graph.hidden_size, name, graph.head_count);
    }
    return STATUS_OK;
}

Status locator_config_validate(const LocatorConfig *config) {
    TextEncoderConfig text = config->text;
    if (text.hidden_size != 16 * text.head_count && text.hidden_size != 32 * text.head_count &&
        text.hidden_size != 64 * text.head_count) {
        return error_input("text.hidden (%d) must be 16, 32 or 64 times text.heads (%d)",
                           text.hidden_size, text.head_count);
    }
    if (text.architecture == ARCHITECTURE_MODERNBERT && text.ffn_size % 8 != 0) {
        return error_input("text.feed_forward (%d) must be a multiple of 8 in ModernBERT",
                           text.ffn_size);
    }
    if (text.max_tokens == 1) {
        return error_input("text.max_tokens is 1; expected 2 or more, or 0 for the encoder's own");
    }
    if (text.max_tokens > text.max_positions) {
        return error_input("text.max_tokens (%d) exceeds text.positions (%d)", text.max_tokens,
                           text.max_positions);
    }
    TRY(validate_graph_config(config->ranker.graph, "ranker"));
    TRY(validate_graph_config(config->reranker.graph, "reranker"));
    TRY(validate_graph_config(config->local.graph, "local"));
    return validate_graph_config(config->glide.graph, "glide");
}

char *locator_config_to_string(const LocatorConfig *config) {
    g_autoptr(json_t) values = config_to_json(config, fields);
    GString *text = g_string_new(NULL);
    for (const ConfigField *field = fields; field->key; field++) {
        const json_t *value = json_object_get(values, field->key);
        char *number = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        g_string_append_printf(text, "%s%s=%s", text->len ? "\n" : "", field->key,
                               json_is_string(value) ? json_string_value(value) : number);
        free(number);
    }
    return g_string_free(text, FALSE);
}

Status locator_config_parse(LocatorConfig *config, const char *text) {
    g_auto(GStrv) assignments = g_strsplit(text, "\n", -1);
    *config = (LocatorConfig){0};
    TRY(config_load(config, fields, NULL, assignments)); // no field owns memory
    config->text.max_tokens = config->text.max_tokens
                                  ? config->text.max_tokens
                                  : MIN(PAPER_MAX_TOKENS, config->text.max_positions);
    return locator_config_validate(config);
}

char *text_encoder_config_describe(const TextEncoderConfig *text) {
    GString *description = g_string_new(NULL);
    if (text->architecture == ARCHITECTURE_MODERNBERT) {
        g_string_append_printf(description, "modernbert %d %d %a %a\n", text->global_interval,
                               text->local_window, text->global_rope_theta, text->local_rope_theta);
    }
    if (text->pooling > POOLING_MEAN) {
        g_string_append_printf(description, "%s\n", pooling_names[text->pooling]);
    }
    for (TextRole role = TEXT_QUERY; role < TEXT_ROLE_COUNT; role++) {
        if (text->prompts[role] && *text->prompts[role]) {
            g_string_append_printf(description, "%s %s\n", text_role_names[role],
                                   text->prompts[role]);
        }
    }
    return g_string_free(description, FALSE);
}

// Round-trips through the string form so that the fields' ranges are checked too.
Status text_encoder_config_validate(const TextEncoderConfig *text) {
    LocatorConfig config;
    TRY(locator_config_parse(&config, ""));
    config.text = *text;
    g_autofree char *serialized = locator_config_to_string(&config);
    return locator_config_parse(&config, serialized);
}
