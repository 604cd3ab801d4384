#include "trainer/locator/cascade_stages.h"

#include "base/log.h"
#include "datasets/shards/more_data.h"
#include "trainer/locator/lora_stage.h"
#include "trainer/locator/ranker_encoding.h"
#include "trainer/locator/ranker_stage.h"

void cascade_stages_clear(CascadeStages *stages) {
    g_clear_pointer(&stages->design_examples, ranker_examples_free);
    g_clear_pointer(&stages->shortlists, ranker_examples_free);
}

// Fills `holdout` with the commits, and the whole IPs, that the text encoder must not train on, so
// that the reranker learns from its cosine similarities on unseen requests.
static Status collect_holdout(GHashTable *holdout, const CascadeStages *stages) {
    const DatasetSummary *summary = stages->experiment->summary;
    g_auto(RequestSet) training_set = {0};
    g_auto(RequestSet) holdout_set = {0};
    TRY(requests_split_holdout(&training_set, &holdout_set, summary,
                               stages->settings->holdout_fraction, stages->settings->holdout_ips));
    for (uint32_t i = 0; i < holdout_set.count; i++) {
        g_hash_table_add(holdout, (gpointer)summary->requests[holdout_set.requests[i]].commit);
        g_hash_table_add(holdout, (gpointer)summary->requests[holdout_set.requests[i]].ip);
    }
    for (uint32_t i = 0; i < training_set.count; i++) {
        g_hash_table_remove(holdout, summary->requests[training_set.requests[i]].ip);
    }
    return STATUS_OK;
}

// `holdout` is NULL if the text encoder is not trained.
static Status add_dataset(RankerExamples *examples, Experiment *experiment, Dataset *dataset,
                          ExampleOptions options, GHashTable *holdout) {
    const DatasetSummary *summary = dataset_get_summary(dataset);
    g_autofree bool *trains_encoder = g_new0(bool, summary->request_count);
    for (uint32_t i = 0; holdout && i < summary->request_count; i++) {
        trains_encoder[i] = !g_hash_table_contains(holdout, summary->requests[i].commit) &&
                            !g_hash_table_contains(holdout, summary->requests[i].ip);
    }
    options.trains_encoder = trains_encoder;
    return ranker_encode_dataset(examples, experiment, dataset, options);
}

static Status add_datasets(RankerExamples *examples, const CascadeStages *stages,
                           ExampleOptions options, GHashTable *holdout) {
    Experiment *experiment = stages->experiment;
    TRY(add_dataset(examples, experiment, experiment->dataset, options, holdout));
    for (char **path = stages->settings->more_data; *path; path++) {
        g_autoptr(Dataset) dataset = NULL;
        TRY(more_data_open(&dataset, experiment->dataset, *path, options.split == SPLIT_TRAIN));
        TRY(add_dataset(examples, experiment, dataset, options, holdout));
        experiment->locator->kinds |= dataset_get_summary(dataset)->kinds;
    }
    return STATUS_OK;
}

static Status add_training_examples(RankerExamples *examples, const CascadeStages *stages,
                                    bool use_shortlists) {
    const TrainSettings *settings = stages->settings;
    ExampleOptions options = {.split = SPLIT_TRAIN, .use_shortlists = use_shortlists};
    TRY(query_variants_parse(&options.query_variants, settings->query_variants));
    ExampleCursor cursor = {stages->design_examples, 0};
    if (use_shortlists && ranker_examples_count(stages->design_examples) > 0) {
        options.design_inputs = &cursor;
    }
    g_autoptr(GHashTable) holdout = NULL;
    if (use_shortlists && stages->experiment->locator->cascade->text &&
        settings->stages[COMPONENT_LORA].schedule.epoch_count > 0) {
        holdout = g_hash_table_new(g_str_hash, g_str_equal);
        TRY(collect_holdout(holdout, stages));
    }
    TRY(add_datasets(examples, stages, options, holdout));
    if (ranker_examples_count(examples) == 0) {
        return error_input("the dataset has no requests in the train split");
    }
    return STATUS_OK;
}

// Leaves `examples` empty if the stage will run no steps.
static Status prepare_examples(RankerExamples **examples, const CascadeStages *stages,
                               ModelComponent component, const LoopContext *context) {
    bool finished = false;
    TRY(loop_has_finished(&finished, context));
    TRY(*examples ? STATUS_OK : ranker_examples_new(examples));
    bool will_train = !finished && stages->settings->stages[component].schedule.epoch_count > 0;
    return will_train && ranker_examples_count(*examples) == 0
               ? add_training_examples(*examples, stages, component != COMPONENT_RANKER)
               : STATUS_OK;
}

// The confidence model of the last ranker is fitted on the validation requests and on out-of-domain
// requests, which belong to another design.
static Status train_ranker(const CascadeStages *stages, ModelComponent component,
                           RankerExamples *training, const LoopContext *context) {
    Experiment *experiment = stages->experiment;
    const Cascade *cascade = experiment->locator->cascade;
    const FeatureRanker *ranker =
        component == COMPONENT_RERANKER ? cascade->reranker : cascade->ranker;
    bool is_last = component == COMPONENT_RERANKER || !cascade->reranker;
    ExampleOptions options = {.split = SPLIT_VALIDATION,
                              .query_variants = 1U << QUERY_VARIANT_WHOLE,
                              .use_shortlists = component == COMPONENT_RERANKER};
    g_autoptr(RankerExamples) validation = NULL;
    TRY(ranker_examples_new(&validation));
    bool finished = false;
    TRY(loop_has_finished(&finished, context));
    TRY(finished && !is_last ? STATUS_OK : add_datasets(validation, stages, options, NULL));
    if (ranker_examples_count(training) > 0) {
        log_info("%d examples train the %s, and %d validate it", ranker_examples_count(training),
                 model_component_names[component], ranker_examples_count(validation));
    }
    options.out_of_domain = true;
    TRY(is_last ? ranker_encode_dataset(validation, experiment, experiment->dataset, options)
                : STATUS_OK);
    if (ranker->input_kind.embedding_size > 0) {
        TRY(ranker_examples_add_text_features(training, experiment));
        TRY(ranker_examples_add_text_features(validation, experiment));
    }
    Stage stage = {.name = model_component_names[component],
                   .schedule = stages->settings->stages[component].schedule};
    TRY(ranker_stage_train(experiment, ranker, stage, training, validation, context));
    return is_last ? ranker_stage_fit_confidence(experiment, ranker, validation) : STATUS_OK;
}

Status cascade_stages_train(CascadeStages *stages, ModelComponent component,
                            const LoopContext *context) {
    Experiment *experiment = stages->experiment;
    RankerExamples **training =
        component == COMPONENT_RANKER ? &stages->design_examples : &stages->shortlists;
    TRY(prepare_examples(training, stages, component, context));
    if (ranker_examples_count(*training) > 0 && component != COMPONENT_RANKER) {
        g_clear_pointer(&stages->design_examples, ranker_examples_free);
    }
    if (component != COMPONENT_LORA) {
        return train_ranker(stages, component, *training, context);
    }
    TRY(lora_stage_train(experiment, &stages->settings->stages[component], *training, context));
    return text_view_finalize(experiment->locator->cascade->text, experiment->tape, NULL);
}
