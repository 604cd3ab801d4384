#include "models/text/trained_encoder.h"

#include "base/file.h"
#include "models/common/model_file.h"

// The base of a LoRA adapter may itself be a trained model.
enum { MAX_BASE_DEPTH = 8 };

bool pretrained_is_trained_model(const char *model) {
    g_autoptr(GBytes) builtin = builtin_model_get_bytes(model);
    g_autofree char *config_path = g_build_filename(model, "config.json", NULL);
    g_autofree char *record_path = g_build_filename(model, "run.json", NULL);
    g_autofree char *weights_path = model_file_resolve_path(model);
    return builtin ||
           (!file_exists(config_path) && (file_exists(weights_path) || file_exists(record_path)) &&
            (!g_file_test(model, G_FILE_TEST_IS_DIR) || file_exists(record_path)));
}

static Status read_locator(Locator **out, Device *device, const char *model) {
    static thread_local int depth;
    if (depth == MAX_BASE_DEPTH) {
        return error_input("%s: its base encoders form a cycle, or a chain of more than %d", model,
                           MAX_BASE_DEPTH);
    }
    depth++;
    Status status = model_file_read_for_training(out, device, model);
    depth--;
    return status;
}

Status trained_encoder_read(Pretrained *pretrained, TextEncoderConfig *config, const char *model) {
    g_autoptr(Device) device = NULL;
    g_autoptr(Locator) locator = NULL;
    TRY(device_open(&device, DEVICE_CPU, 0));
    TRY(read_locator(&locator, device, model));
    const TextView *view = locator_get_text_view(locator);
    TextEncoder *encoder = view ? view->encoder : locator->text;
    if (!encoder) {
        return error_input("the model %s has no text encoder", model);
    }
    TRY(view ? lora_adapter_merge(encoder, &view->lora) : STATUS_OK);
    Parameters *parameters = encoder->parameters;
    pretrained->trained_values = g_new0(float, parameters->element_count);
    for (guint i = 0; i < parameters->list->len; i++) {
        const Parameter *parameter = parameters->list->pdata[i];
        device_download(device, pretrained->trained_values + parameter->offset,
                        parameter->tensor.values,
                        tensor_count_elements(&parameter->tensor) * sizeof(float));
    }
    g_autoptr(GBytes) builtin = builtin_model_get_bytes(model);
    pretrained->reference = builtin ? g_strdup(model) : g_canonicalize_filename(model, NULL);
    pretrained->directory = g_strdup(model);
    pretrained->vocabulary = g_strdup(encoder->vocabulary);
    pretrained->vocabulary_path = g_strdup(model);
    pretrained->trained_config = encoder->config;

    TextEncoderConfig requested = *config;
    *config = encoder->config;
    config->max_tokens = requested.max_tokens;
    config->dropout = requested.dropout;
    config->pooling = requested.pooling;
    for (TextRole role = 0; role < TEXT_ROLE_COUNT; role++) {
        config->prompts[role] = requested.prompts[role];
    }
    return STATUS_OK;
}
