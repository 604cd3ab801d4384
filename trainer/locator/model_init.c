#include "trainer/locator/model_init.h"

#include "base/log.h"
#include "models/common/model_file.h"
#include "models/text/pretrained.h"

#include <string.h>
#include <xxhash.h>

static char *learn_vocabulary(const DatasetSummary *summary, int vocabulary_size) {
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (uint32_t i = 0; i < summary->request_count; i++) {
        if (summary->requests[i].split == SPLIT_TRAIN) {
            g_ptr_array_add(texts, (gpointer)summary->requests[i].text);
        }
    }
    return tokenizer_learn_vocabulary((const char *const *)texts->pdata, texts->len,
                                      vocabulary_size);
}

// The RNG streams for initialization are numbered after the streams of RTLocating's training
// stages.
static void initialize_component(const Locator *locator, ModelComponent component,
                                 const TrainSettings *settings) {
    if (locator_config_has_component(&locator->config, component)) {
        parameters_initialize(locator_get_parameters(locator, component),
                              random_fork((Random){train_settings_get_seed(settings, component)},
                                          COMPONENT_RANKER + component));
    }
}

uint64_t model_init_compute_digest(const Locator *locator, ModelComponent component) {
    const Parameters *parameters = locator_get_parameters(locator, component);
    g_autofree float *values = parameters_download(parameters, parameters->values);
    const char *context = component == COMPONENT_TEXT ? locator->text->vocabulary
                          : component == COMPONENT_LORA
                              ? locator_get_text_view(locator)->base_digest
                              : "";
    uint64_t digest = XXH3_64bits(context, strlen(context));
    g_autofree char *description = text_encoder_config_describe(&locator->config.text);
    if (*context && *description) {
        digest = XXH3_64bits_withSeed(description, strlen(description), digest);
    }
    return XXH3_64bits_withSeed(values, parameters->element_count * sizeof(float), digest);
}

static const char *intern_prompt(const char *prompt) {
    return g_strcmp0(prompt, PROMPT_AUTO) == 0 ? NULL : g_intern_string(prompt);
}

// Sets `config` from `settings`, and from the pretrained encoder *pretrained if there is one.
static Status resolve_config(LocatorConfig *config, Pretrained **pretrained,
                             const TrainSettings *settings) {
    *config = settings->model_config;
    TextEncoderConfig *text = &config->text;
    text->prompts[TEXT_QUERY] = intern_prompt(settings->query_prompt);
    text->prompts[TEXT_DOCUMENT] = intern_prompt(settings->document_prompt);
    bool is_pretrained = locator_config_has_component(config, COMPONENT_TEXT)
                             ? !g_str_equal(settings->text_model, TEXT_MODEL_RANDOM)
                             : locator_config_has_component(config, COMPONENT_LORA);
    TRY(is_pretrained ? pretrained_open(pretrained, text, settings->text_model) : STATUS_OK);
    if (is_pretrained && settings->reads_encoder_modules) {
        TRY(pretrained_read_modules(text, *pretrained));
        log_info(
            "text encoder: %s pooling, at most %d tokens, query prompt '%s', document prompt '%s'",
            pooling_names[MAX(text->pooling, POOLING_MEAN)], text->max_tokens,
            text->prompts[TEXT_QUERY] ? text->prompts[TEXT_QUERY] : "",
            text->prompts[TEXT_DOCUMENT] ? text->prompts[TEXT_DOCUMENT] : "");
    }
    text->max_tokens = text->max_tokens ? text->max_tokens : PAPER_MAX_TOKENS;
    return text_encoder_config_validate(text);
}

static Status build_cascade(Locator **out, const Experiment *experiment,
                            const TrainSettings *settings) {
    g_autoptr(Locator) locator = NULL;
    if (*settings->ranker_start) {
        TRY(model_file_read_for_training(&locator, experiment->device, settings->ranker_start));
        if (!locator->cascade) {
            return error_input("ranker.start: %s is not a feature ranker; expected a model trained "
                               "with model=signals",
                               settings->ranker_start);
        }
    } else {
        LocatorConfig config;
        g_autoptr(Pretrained) pretrained = NULL;
        TRY(resolve_config(&config, &pretrained, settings));
        TRY(locator_config_validate(&config));
        TRY(locator_new_cascade(&locator, experiment->device, &config, settings->text_model));
        for (ModelComponent component = COMPONENT_RANKER; component < COMPONENT_COUNT;
             component++) {
            initialize_component(locator, component, settings);
        }
    }
    locator->kinds |= experiment->summary->kinds;
    *out = g_steal_pointer(&locator);
    return STATUS_OK;
}

Status model_init_locator(Locator **out, const Experiment *experiment,
                          const TrainSettings *settings) {
    if (locator_config_has_component(&settings->model_config, COMPONENT_RANKER)) {
        return build_cascade(out, experiment, settings);
    }
    LocatorConfig config;
    g_autoptr(Pretrained) pretrained = NULL;
    TRY(resolve_config(&config, &pretrained, settings));
    g_autofree char *learned_vocabulary =
        pretrained ? NULL : learn_vocabulary(experiment->summary, config.text.vocabulary_size);

    g_autoptr(Locator) locator = NULL;
    TRY(locator_new(&locator, experiment->device, &config,
                    pretrained ? pretrained->vocabulary : learned_vocabulary,
                    pretrained ? pretrained->vocabulary_path : "the training requests"));
    locator->kinds = experiment->summary->kinds;
    TRY(text_encoder_freeze(locator->text, settings->frozen_layer_count));
    for (ModelComponent component = 0; component <= COMPONENT_ROUTER; component++) {
        if (component == COMPONENT_TEXT && pretrained) {
            TRY(pretrained_load_weights(locator->text, pretrained));
        } else {
            initialize_component(locator, component, settings);
        }
    }
    *out = g_steal_pointer(&locator);
    return STATUS_OK;
}
