// The site ranking task: trains the ranker, calibrates its confidence, and writes the results.
#include "base/log.h"
#include "models/common/model_file.h"
#include "models/locator/site_model_file.h"
#include "trainer/locator/trained_requests.h"
#include "trainer/run.h"
#include "trainer/sites/site_eval_command.h"
#include "trainer/sites/site_examples.h"
#include "trainer/sites/site_results.h"
#include "trainer/sites/site_stage.h"

#include <math.h>

typedef struct {
    SiteRankerConfig ranker;
    RunSettings run;
    Schedule schedule;
    int max_requests, max_validation_requests;
    double variant_fraction, addition_ratio;
    char *block_model;
} SiteSettings;

static const ConfigField fields[] = {
    RUN_FIELDS(SiteSettings),
    SITE_RANKER_FIELDS,
    SCHEDULE_FIELDS_AT("ranker", offsetof(SiteSettings, schedule), "4", "16", "2e-3", "0"),
    {"requests", CONFIG_INT, offsetof(SiteSettings, max_requests), "0", 0, G_MAXINT, NULL},
    {"validation_requests", CONFIG_INT, offsetof(SiteSettings, max_validation_requests), "0", 0,
     G_MAXINT, NULL},
    {"variants", CONFIG_DOUBLE, offsetof(SiteSettings, variant_fraction), "0.75", 0, 1, NULL},
    {"additions", CONFIG_DOUBLE, offsetof(SiteSettings, addition_ratio), "0.15", 0, 10, NULL},
    {"blocks", CONFIG_STRING, offsetof(SiteSettings, block_model), MODEL_LITE, 0, 0, NULL},
    {0}};

static Status compute_fingerprint(json_t *fingerprint, void *site_settings, GData **) {
    const SiteSettings *settings = site_settings;
    g_autoptr(SiteCorpus) corpus = NULL;
    TRY(site_corpus_open(&corpus, settings->run.data));
    json_object_set_new(fingerprint, FINGERPRINT_DATA_HASH, json_string(corpus->hash));
    if (!g_str_equal(settings->block_model, NO_BLOCK_MODEL)) {
        uint64_t hash = 0;
        TRY(model_file_compute_hash(&hash, settings->block_model));
        json_object_set_new(fingerprint, "blocks",
                            json_sprintf("%016" G_GINT64_MODIFIER "x", (guint64)hash));
    }
    return STATUS_OK;
}

// Every setting has an effect.
static Status check_override(const void *, const char *, const char *const *) {
    return STATUS_OK;
}

static Status train_ranker(const SiteRanker *ranker, Tape *tape, const SiteCorpus *corpus,
                           const SiteSettings *settings, const Run *run) {
    g_auto(RunStage) stage = {0};
    TRY(run_stage_open(&stage, run, tape, "ranker", NULL, 0));
    parameters_initialize(ranker->parameters, random_fork(stage.context.random, UINT32_MAX));
    g_autoptr(GArray) training = NULL;
    g_autoptr(GArray) validation = NULL;
    TRY(site_examples_build(&training, corpus,
                            (SiteExampleOptions){SPLIT_TRAIN, settings->max_requests,
                                                 settings->variant_fraction, stage.context.random,
                                                 settings->addition_ratio}));
    TRY(site_examples_build(
        &validation, corpus,
        (SiteExampleOptions){SPLIT_VALIDATION, .max_requests = settings->max_validation_requests}));
    if (training->len == 0) {
        return error_input("%s has no site requests in the train split", settings->run.data);
    }
    log_info("%u examples train the site ranker, and %u validate it", training->len,
             validation->len);
    return site_stage_train(ranker, settings->schedule, training, validation, &stage.context);
}

// Fits the confidence to `outcomes` and to some noisy and unanswerable requests, and updates the
// confidences of `outcomes`.
static Status calibrate(GArray *outcomes, const SiteCorpus *corpus, SiteEvaluation evaluation) {
    static const struct {
        Wording wording;
        uint32_t divisor;
    } additions[] = {{WORDING_NOISY, 6}, {WORDING_UNRELATED, 24}};
    uint32_t project_count = 0;
    for (guint i = 0; i < outcomes->len; i++) {
        const SiteOutcome *outcome = &g_array_index(outcomes, SiteOutcome, i);
        project_count += i == 0 || outcome->project != outcome[-1].project;
    }
    guint count = outcomes->len;
    for (size_t i = 0; i < G_N_ELEMENTS(additions); i++) {
        evaluation.wording = additions[i].wording;
        evaluation.max_requests = 1 + count / MAX(project_count, 1) / additions[i].divisor;
        TRY(site_evaluation_run(outcomes, corpus, evaluation));
    }
    for (ConfidenceList list = 0; list < CONFIDENCE_LIST_COUNT; list++) {
        g_autofree ConfidenceSample *samples = g_new(ConfidenceSample, outcomes->len);
        size_t sample_count = 0;
        for (guint i = 0; i < outcomes->len; i++) {
            samples[sample_count] = g_array_index(outcomes, SiteOutcome, i).samples[list];
            sample_count += !isnan(samples[sample_count].label);
        }
        float weights[CONFIDENCE_INPUT_COUNT] = {0};
        confidence_fit(weights, samples, sample_count);
        device_upload(evaluation.tape->device, evaluation.ranker->confidence_weights[list]->values,
                      weights, sizeof weights);
        for (guint i = 0; i < count; i++) {
            SiteOutcome *outcome = &g_array_index(outcomes, SiteOutcome, i);
            outcome->confidences[list] = confidence_predict(weights, &outcome->samples[list]);
        }
    }
    g_array_set_size(outcomes, count);
    return STATUS_OK;
}

static Status train_sites(json_t **out, void *site_settings, const Run *run) {
    const SiteSettings *settings = site_settings;
    g_autoptr(SiteCorpus) corpus = NULL;
    g_autoptr(Tape) tape = tape_new(run->device);
    g_autoptr(SiteRanker) ranker = NULL;
    g_autoptr(Locator) block_model = NULL;
    TRY(site_corpus_open(&corpus, settings->run.data));
    TRY(site_ranker_new(&ranker, run->device, settings->ranker));
    TRY(site_block_model_read(&block_model, tape, settings->block_model));
    TRY(train_ranker(ranker, tape, corpus, settings, run));

    SiteEvaluation evaluation = {tape, ranker, block_model ? block_model->cascade : NULL,
                                 SPLIT_VALIDATION,
                                 .max_requests = settings->max_validation_requests};
    g_autoptr(GArray) outcomes = site_outcomes_new();
    g_autoptr(json_t) results = json_pack("{s:i}", "seed", settings->run.seed);
    TRY(site_evaluation_run(outcomes, corpus, evaluation));
    if (outcomes->len > 0) {
        TRY(calibrate(outcomes, corpus, evaluation));
        site_results_add(results, SPLIT_VALIDATION, outcomes, block_model);
    }
    g_autofree char *model_path = g_build_filename(settings->run.out, MODEL_FILE_NAME, NULL);
    g_auto(RequestHashes) hashes = request_hashes_new();
    for (uint32_t i = 0; i < corpus->count; i++) {
        TRY(trained_requests_add_dataset(&hashes, corpus->projects[i].dataset));
    }
    TRY(site_model_write(model_path, ranker, &hashes));
    *out = g_steal_pointer(&results);
    return STATUS_OK;
}

const Task task_sites = {.fields = fields,
                         .settings_size = sizeof(SiteSettings),
                         .run_offset = offsetof(SiteSettings, run),
                         .data_hint = "DIR, a dataset from 'rtlens mine' or a directory of them",
                         .compute_fingerprint = compute_fingerprint,
                         .check_override = check_override,
                         .train = train_sites,
                         .evaluate = sites_run_eval,
                         .metric = "mrr",
                         .metric_heading = "Site MRR"};
