// The locating task: trains a model's stages, then evaluates the model.
#include "features/ranker/ranking_features.h"
#include "models/common/model_file.h"
#include "trainer/locator/adaptation.h"
#include "trainer/locator/cascade_stages.h"
#include "trainer/locator/eval_command.h"
#include "trainer/locator/model_init.h"
#include "trainer/locator/overrides.h"
#include "trainer/locator/results.h"
#include "trainer/locator/stages.h"
#include "trainer/locator/trained_requests.h"
#include "trainer/run.h"
#include "trainer/run_directory.h"

typedef struct {
    const TrainSettings *settings;
    Experiment *experiment;
    const Examples *examples; // NULL for a cascade model
    const Run *run;
    CascadeStages *cascade_stages;
} TrainContext;

// A stage key covers the stage's settings and all of its inputs, so runs that agree on those share
// the stage. The text stage reads no graphs, so mining again with different graphs does not
// invalidate it.
static char *compute_stage_key(const TrainContext *context, ModelComponent component,
                               const char *previous_key) {
    const Examples *examples = context->examples;
    g_autoptr(json_t) inputs = NULL;
    const Locator *locator = context->experiment->locator;
    if (!examples) {
        const TextEncoderConfig *text_config = &locator->config.text;
        inputs = json_pack("[I, i, s, s?, i, f, i]",
                           (json_int_t)model_init_compute_digest(locator, component),
                           RANKING_FEATURES_VERSION, context->experiment->summary->hash,
                           previous_key, component == COMPONENT_LORA ? text_config->max_tokens : 0,
                           component == COMPONENT_LORA ? text_config->dropout : 0.0,
                           component == COMPONENT_LORA ? locator->config.shortlist_size : 0);
    } else if (component == COMPONENT_TEXT) {
        inputs = json_pack("[I, I]", (json_int_t)model_init_compute_digest(locator, component),
                           (json_int_t)examples->text_digest);
        if (context->settings->model_config.text.max_tokens == 0) {
            json_array_append_new(inputs, json_integer(locator->config.text.max_tokens));
        }
        if (context->settings->stages[component].hard_negative_count > 0) { // any block may be one
            json_array_append_new(inputs, json_string(context->experiment->summary->hash));
        }
    } else {
        inputs = json_pack("[s, s]", previous_key, context->experiment->summary->hash);
    }
    g_autoptr(json_t) key =
        json_pack("[i, o, O]", context->run->training_version,
                  train_settings_select_stage(context->settings, component), inputs);
    return run_compute_hash(key);
}

// The later stages read all of an encoder's embeddings.
static Status embed_for_training(Experiment *experiment, ModelComponent component,
                                 const char *directory) {
    if (component == COMPONENT_TEXT &&
        locator_config_has_component(&experiment->locator->config, COMPONENT_LOCAL)) {
        TRY(experiment_embed_cached(experiment, SOURCE_REQUESTS, NULL, directory));
        return experiment_embed_cached(experiment, SOURCE_TEXTS, NULL, directory);
    }
    return component == COMPONENT_LOCAL
               ? experiment_embed_cached(experiment, SOURCE_DFGS, NULL, directory)
               : STATUS_OK;
}

static Status run_stage(const TrainContext *context, ModelComponent component, const char *key) {
    const TrainSettings *settings = context->settings;
    Experiment *experiment = context->experiment;
    g_auto(RunStage) stage = {0};
    TRY(run_stage_open(&stage, context->run, experiment->tape, model_component_names[component],
                       key, component));
    stage.context.random =
        random_fork((Random){train_settings_get_seed(settings, component)}, component);
    stage.context.is_fine_tuning = train_settings_is_fine_tuning(settings, component);
    stage.context.has_backward_in_forward = settings->stages[component].mini_batch_size > 0;
    if (experiment->locator->cascade) {
        return cascade_stages_train(context->cascade_stages, component, &stage.context);
    }
    TRY(stage_train(experiment, context->examples, component, &settings->stages[component],
                    &stage.context));
    return embed_for_training(experiment, component, stage.directory);
}

// Computes the embeddings that training did not produce. Text embeddings are expensive, so they are
// cached in the text stage's directory for other runs that share the stage.
static Status embed_for_evaluation(const TrainContext *context, const char *text_key,
                                   const RequestSet *requests) {
    Experiment *experiment = context->experiment;
    bool has_local = locator_config_has_component(&experiment->locator->config, COMPONENT_LOCAL);
    if (has_local && !experiment->anonymized) {
        return STATUS_OK;
    }
    g_auto(RunStage) stage = {0};
    TRY(run_stage_open(&stage, context->run, experiment->tape,
                       model_component_names[COMPONENT_TEXT], text_key, COMPONENT_TEXT));
    TRY(experiment_embed_cached(experiment, SOURCE_TEXTS, requests, stage.directory));
    return has_local
               ? experiment_embed_temporary(experiment, SOURCE_DFGS, requests)
               : experiment_embed_cached(experiment, SOURCE_REQUESTS, requests, stage.directory);
}

static Status write_model(const Experiment *experiment, const TrainSettings *settings) {
    g_auto(RequestHashes) hashes = request_hashes_new();
    TRY(trained_requests_collect(&hashes, experiment->dataset, settings));
    g_autofree char *path = g_build_filename(settings->run.out, MODEL_FILE_NAME, NULL);
    return model_file_write(path, experiment->locator, &hashes);
}

// This function and read_trained_model leave the model ready for evaluation on `requests`.
static Status train_model(Experiment *experiment, const TrainSettings *settings, const Run *run,
                          const RequestSet *requests) {
    g_autoptr(Examples) examples = NULL;
    g_auto(CascadeStages) cascade_stages = {.experiment = experiment, .settings = settings};
    TrainContext context = {settings, experiment, NULL, run, &cascade_stages};
    TRY(model_init_locator(&experiment->locator, experiment, settings));
    TRY(experiment_check_weights_consistent(experiment));
    TRY(experiment_apply_text_context(experiment));
    if (!experiment->locator->cascade) {
        // The holdout is the router's, but training version 1 withheld it from model=text too.
        bool has_holdout = settings->model_config.model != MODEL_TEXT || run->training_version == 1;
        TRY(examples_read(&examples, experiment, has_holdout ? settings->holdout_fraction : 0,
                          has_holdout ? settings->holdout_ips : (char *[]){NULL}));
    }
    context.examples = examples;
    g_autofree char *key = NULL;
    g_autofree char *text_key = NULL;
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        if (locator_config_has_component(&experiment->locator->config, component)) {
            g_autofree char *previous_key = key;
            key = compute_stage_key(&context, component, previous_key);
            text_key = component == COMPONENT_TEXT ? g_strdup(key) : text_key;
            TRY(run_stage(&context, component, key));
        }
        if (g_strcmp0(run->last_stage, model_component_names[component]) == 0) {
            return STATUS_OK;
        }
    }
    if (experiment->locator->cascade && *settings->ranker_start) {
        TRY(adaptation_keep_better_model(experiment, settings->ranker_start));
    }
    TRY(comm_is_root(run->group) ? write_model(experiment, settings) : STATUS_OK);
    experiment->anonymized = settings->anonymize;
    return text_key ? embed_for_evaluation(&context, text_key, requests) : STATUS_OK;
}

static Status read_trained_model(Experiment *experiment, const TrainSettings *settings,
                                 const RequestSet *requests) {
    TRY(model_file_read(&experiment->locator, experiment->tape, settings->trained, NULL));
    TRY(experiment_check_weights_consistent(experiment));
    experiment->anonymized = settings->anonymize;
    return experiment_embed_sources(experiment, requests);
}

static Status train_and_evaluate(json_t **results, void *train_settings, const Run *run) {
    TrainSettings *settings = train_settings;
    g_autoptr(Experiment) experiment = NULL;
    TRY(experiment_open(&experiment, run->group, run->device, settings->run.data));
    if (!g_str_equal(experiment->summary->hash, run->data_hash)) {
        return error_input("%s changed while the run was starting: its hash is %s, expected %s",
                           settings->run.data, experiment->summary->hash, run->data_hash);
    }
    TRY(folds_apply(experiment->dataset, settings->folds));
    ResultsOptions options = {.directory = settings->run.out};
    TRY(splits_parse(&options.splits, settings->splits));
    TRY(rankers_parse(&options.rankers, settings->rankers));
    // Fine-tuning validates even if `splits` does not name that split.
    const char *earlier_model = train_settings_get_input_model(settings);
    unsigned held_out_splits =
        (options.splits & ~(1U << SPLIT_TRAIN)) | (*settings->trained ? 0 : 1U << SPLIT_VALIDATION);
    TRY(earlier_model ? trained_requests_exclude((Dataset *[]){experiment->dataset, NULL},
                                                 earlier_model, held_out_splits)
                      : STATUS_OK);
    TRY(*settings->trained ? STATUS_OK
                           : experiment_append_datasets(experiment, settings->appended_data));
    g_auto(RequestSet) requests = request_set_from_splits(experiment->summary, options.splits);
    TRY(*settings->trained ? read_trained_model(experiment, settings, &requests)
                           : train_model(experiment, settings, run, &requests));
    if (run->last_stage) {
        return STATUS_OK;
    }
    TRY(results_compute(results, experiment, options));
    // Runs that differ only in more_data are evaluated on the same requests.
    json_object_set_new(*results, "data_hash", json_string(run->data_hash));
    json_object_set_new(*results, "name", json_make_string(settings->name));
    json_object_set_new(*results, "seed", json_integer(settings->run.seed));
    return STATUS_OK;
}

static void clear_settings(void *settings) {
    train_settings_clear(settings);
}

const Task task_locating = {.fields = train_fields,
                            .settings_size = sizeof(TrainSettings),
                            .run_offset = offsetof(TrainSettings, run),
                            .clear = clear_settings,
                            .data_hint = "DIR, with a DIR that 'rtlens mine' wrote",
                            .uses_ranks = true,
                            .compute_fingerprint = train_settings_compute_fingerprint,
                            .check_override = overrides_check_used,
                            .train = train_and_evaluate,
                            .evaluate = locator_run_eval,

                            .metric = "mrr",
                            .metric_heading = "MRR"};
