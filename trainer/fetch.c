#include "trainer/fetch.h"

#include "models/common/model_file.h"
#include "models/text/pretrained.h"
#include "trainer/locator/settings.h"

Status fetch_encoder(char **directory, const char *model) {
    *directory = NULL;
    if (g_str_equal(model, TEXT_MODEL_RANDOM)) {
        return STATUS_OK;
    }
    g_autoptr(Pretrained) pretrained = NULL;
    TextEncoderConfig text_config = {0};
    TRY(pretrained_open(&pretrained, &text_config, model));
    if (!g_str_equal(model, PRETRAINED_DEFAULT_NAME)) { // whose modules training does not read
        TRY(pretrained_read_modules(&text_config, pretrained));
    }
    *directory = g_strdup(pretrained->directory);
    return STATUS_OK;
}

// Returns the trained model that the run evaluates or fine-tunes, or NULL.
static const char *get_trained_model(const TrainSettings *settings) {
    if (*settings->trained) {
        return settings->trained;
    }
    bool is_fine_tuning = locator_config_has_component(&settings->model_config, COMPONENT_RANKER) &&
                          *settings->ranker_start;
    return is_fine_tuning ? settings->ranker_start : NULL;
}

const char *fetch_get_source(const RunConfig *config) {
    if (config->task != &task_locating) {
        return NULL;
    }
    const TrainSettings *settings = config->settings;
    if (get_trained_model(settings)) {
        return get_trained_model(settings);
    }
    bool has_encoder = locator_config_has_component(&settings->model_config, COMPONENT_TEXT) ||
                       locator_config_has_component(&settings->model_config, COMPONENT_LORA);
    return has_encoder ? settings->text_model : NULL;
}

// A cascade model's file only refers to its base encoder; an RTLocating model's file contains it.
static Status fetch_base_encoder(char **directory, const char *model) {
    g_autoptr(Device) device = NULL;
    g_autoptr(Locator) locator = NULL;
    TRY(device_open(&device, DEVICE_CPU, 0));
    TRY(model_file_read_for_training(&locator, device, model));
    const TextView *view = locator_get_text_view(locator);
    return view ? fetch_encoder(directory, view->base) : STATUS_OK;
}

Status fetch_run_weights(char **directory, const RunConfig *config) {
    const char *source = fetch_get_source(config);
    *directory = NULL;
    if (!source) {
        return STATUS_OK;
    }
    return get_trained_model(config->settings) ? fetch_base_encoder(directory, source)
                                               : fetch_encoder(directory, source);
}
