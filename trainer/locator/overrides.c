#include "trainer/locator/overrides.h"

#include "models/common/model_file.h"
#include "trainer/locator/settings.h"

#include <string.h>

// The keys that apply to any text encoder, pretrained or not.
#define ENCODER_KEYS                                                                               \
    "text.model text.max_tokens text.dropout text.pooling text.query_prompt text.document_prompt"

static bool is_listed(const char *key, const char *space_separated_keys) {
    g_auto(GStrv) keys = g_strsplit(space_separated_keys, " ", -1);
    return g_strv_contains((const char *const *)keys, key);
}

static bool is_architecture_key(const char *key) {
    static const ConfigField fields[] = {LOCATOR_CONFIG_FIELDS, {0}};
    const ConfigField *field = fields;
    while (field->key && !g_str_equal(field->key, key)) {
        field++;
    }
    return field->key || is_listed(key, ENCODER_KEYS);
}

// Returns the component whose section contains `key`, or COMPONENT_COUNT.
static ModelComponent find_component(const char *key) {
    g_autofree char *section = g_strndup(key, strcspn(key, "."));
    ModelComponent component = 0;
    while (component < COMPONENT_COUNT && !g_str_equal(section, model_component_names[component])) {
        component++;
    }
    return component;
}

static Status check_holdout_key(const TrainSettings *settings, const LocatorConfig *config,
                                const char *key) {
    if (!locator_config_has_component(config, COMPONENT_ROUTER) &&
        !(locator_config_has_component(config, COMPONENT_LORA) &&
          settings->stages[COMPONENT_LORA].schedule.epoch_count > 0)) {
        return error_input("only a model that trains a router or a LoRA adapter has a holdout");
    }
    return g_str_equal(key, "held_back.share") && *settings->holdout_ips
               ? error_input("held_back.ips selects the holdout")
               : STATUS_OK;
}

static Status check_component_exists(const LocatorConfig *config, ModelComponent component,
                                     const char *key) {
    // These keys belong to another component than their section's.
    if (is_listed(key, ENCODER_KEYS) && config->model == MODEL_FEATURE_RANKER) {
        component = COMPONENT_LORA;
    } else if (g_str_equal(key, "reranker.members") ||
               (g_str_equal(key, "update.rank") && config->lora_rank == 0)) {
        component = COMPONENT_RANKER;
    }
    if (locator_config_has_component(config, component)) {
        return STATUS_OK;
    }
    if (config->model == MODEL_FEATURE_RANKER && component > COMPONENT_RANKER) {
        return error_input("the model has no '%s' stage, since %s is 0",
                           model_component_names[component],
                           config->reranker.ensemble_size ? "update.rank" : "reranker.members");
    }
    return error_input("model=%s has no '%s' stage", model_kind_names[config->model],
                       model_component_names[component]);
}

// A command line that itself sets a stage's epochs to 0 may keep the stage's other overrides.
static Status check_schedule_key(const TrainSettings *settings, ModelComponent component,
                                 const char *key, const char *const *override_keys) {
    g_autofree char *epochs_key = g_strconcat(model_component_names[component], ".epochs", NULL);
    if (g_str_equal(key, "update.patience")) {
        return error_input("the 'update' stage is not validated");
    }
    return settings->stages[component].schedule.epoch_count == 0 &&
                   !g_strv_contains(override_keys, epochs_key) &&
                   is_listed(strchr(key, '.') + 1,
                             "batch lr warmup weight_decay clip patience "
                             "temperature margin negatives schedule beta1 beta2 accumulate "
                             "frozen_layers hard_negatives mini_batch")
               ? error_input("%s is 0", epochs_key)
               : STATUS_OK;
}

Status overrides_check_used(const void *train_settings, const char *key,
                            const char *const *override_keys) {
    const TrainSettings *settings = train_settings;
    ModelComponent component = find_component(key);
    bool is_holdout_key = g_str_has_prefix(key, "held_back.");
    bool is_training_key = component < COMPONENT_COUNT || is_holdout_key;
    if (*settings->trained && (is_training_key || is_listed(key, "model more_data"))) {
        return error_input("trained=%s evaluates a finished model", settings->trained);
    }
    if (!is_training_key) {
        return STATUS_OK;
    }
    LocatorConfig config = settings->model_config;
    if (config.model == MODEL_FEATURE_RANKER && *settings->ranker_start) {
        if (is_architecture_key(key)) {
            return error_input("ranker.start=%s sets the architecture", settings->ranker_start);
        }
        TRY(model_file_read_config(&config, settings->ranker_start));
    }
    if (is_holdout_key) {
        return check_holdout_key(settings, &config, key);
    }
    TRY(check_component_exists(&config, component, key));
    if (component == COMPONENT_TEXT && is_architecture_key(key) &&
        !is_listed(key, ENCODER_KEYS " text.context") &&
        !g_str_equal(settings->text_model, TEXT_MODEL_RANDOM)) {
        return error_input("text.model=%s has its own architecture", settings->text_model);
    }
    if (config.text.architecture != ARCHITECTURE_MODERNBERT &&
        is_listed(key, "text.global_interval text.local_window text.global_rope_theta "
                       "text.local_rope_theta")) {
        return error_input("text.architecture is not modernbert");
    }
    return check_schedule_key(settings, component, key, override_keys);
}
