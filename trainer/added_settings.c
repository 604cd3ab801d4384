#include "trainer/added_settings.h"

// Patterns for g_pattern_match_simple. A run of 0.1.0 must resume unchanged under each default.
static const char *const added_keys[] = {
    "*.accumulate",
    "*.beta?",
    "*.schedule",
    "text.*_prompt",
    "text.*_rope_theta",
    "text.architecture",
    "text.frozen_layers",
    "text.global_interval",
    "text.hard_negatives",
    "text.local_window",
    "text.mini_batch",
    "text.pooling",
    "more_data",
    "glide.edges",
    "glide.skip",
    "text.context",
    "split.allow_duplicates",
};

static bool is_added_key(const char *key) {
    for (size_t i = 0; i < G_N_ELEMENTS(added_keys); i++) {
        if (g_pattern_match_simple(added_keys[i], key)) {
            return true;
        }
    }
    return false;
}

static bool is_default_value(const ConfigField *field, const json_t *value) {
    ConfigField single_field[] = {*field, {0}};
    single_field[0].offset = 0;
    union {
        double number;
        void *pointer;
    } storage = {0}; // fits a value of any ConfigType
    Status status = config_load(&storage, single_field, NULL, NULL);
    g_assert(status == STATUS_OK);
    json_t *defaults = config_to_json(&storage, single_field);
    bool is_default = json_equal(value, json_object_get(defaults, field->key));
    json_decref(defaults);
    config_clear(&storage, single_field);
    return is_default;
}

json_t *added_settings_omit_defaults(const void *settings, const ConfigField *fields) {
    json_t *values = config_to_json(settings, fields);
    for (; fields->key; fields++) {
        if (is_added_key(fields->key) &&
            is_default_value(fields, json_object_get(values, fields->key))) {
            json_object_del(values, fields->key);
        }
    }
    return values;
}
