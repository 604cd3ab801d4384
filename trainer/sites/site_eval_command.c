#include "trainer/sites/site_eval_command.h"

#include "base/file.h"
#include "base/log.h"
#include "models/common/model_file.h"
#include "models/locator/site_model_file.h"
#include "trainer/locator/trained_requests.h"
#include "trainer/run_directory.h"
#include "trainer/sites/site_results.h"

typedef struct {
    char *data, *out, *block_model;
    int split, wording, max_requests, device;
} EvalSettings;

static const ConfigField fields[] = {
    {"data", CONFIG_STRING, offsetof(EvalSettings, data), "", 0, 0, NULL},
    {"out", CONFIG_STRING, offsetof(EvalSettings, out), "", 0, 0, NULL},
    {"blocks", CONFIG_STRING, offsetof(EvalSettings, block_model), MODEL_DEFAULT, 0, 0, NULL},
    {"split", CONFIG_CHOICE, offsetof(EvalSettings, split), "test", 0, 0, split_names},
    {"wording", CONFIG_CHOICE, offsetof(EvalSettings, wording), "whole", 0, 0, wording_names},
    {"requests", CONFIG_INT, offsetof(EvalSettings, max_requests), "0", 0, G_MAXINT, NULL},
    {"device", CONFIG_CHOICE, offsetof(EvalSettings, device), "auto", 0, 0, device_choice_names},
    {0}};

static void eval_settings_clear(EvalSettings *settings) {
    config_clear(settings, fields);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EvalSettings, eval_settings_clear)

Status site_block_model_read(Locator **out, Tape *tape, const char *name) {
    if (g_str_equal(name, NO_BLOCK_MODEL)) {
        return STATUS_OK;
    }
    TRY(model_file_read(out, tape, name, NULL));
    return (*out)->cascade
               ? STATUS_OK
               : error_input("blocks: %s is not a feature ranker; expected one, or " NO_BLOCK_MODEL,
                             name);
}

static Status write_outputs(const char *directory, const json_t *results, const GArray *outcomes) {
    g_autofree char *results_path = g_build_filename(directory, RESULTS_FILE_NAME, NULL);
    g_autofree char *predictions_path = g_build_filename(directory, "sites.jsonl", NULL);
    TRY(file_make_directory(directory));
    if (file_exists(predictions_path)) {
        return error_input("%s already exists; choose another out=DIR", predictions_path);
    }
    TRY(site_results_write_predictions(predictions_path, outcomes));
    return json_write_file(results_path, results);
}

Status sites_run_eval(json_t **results, const char *model_path, char *const *overrides) {
    g_auto(EvalSettings) settings = {0};
    TRY(config_load(&settings, fields, NULL, overrides));
    if (!*settings.data) {
        g_clear_pointer(&settings.data, g_free);
        TRY(run_directory_read_data_path(&settings.data, model_path));
    }
    TRY(*settings.out ? run_directory_check_unused(settings.out) : STATUS_OK);
    g_autoptr(SiteCorpus) corpus = NULL;
    g_autoptr(Device) device = NULL;
    TRY(site_corpus_open(&corpus, settings.data));
    TRY(device_open(&device, settings.device, 0));
    log_info("device: %s", device_get_name(device));
    g_autoptr(Tape) tape = tape_new(device);
    g_autoptr(SiteRanker) ranker = NULL;
    g_autoptr(Locator) block_model = NULL;
    TRY(site_model_read(&ranker, device, model_path));
    TRY(site_block_model_read(&block_model, tape, settings.block_model));
    g_autofree Dataset **datasets = g_new0(Dataset *, corpus->count + 1);
    for (uint32_t i = 0; i < corpus->count; i++) {
        datasets[i] = corpus->projects[i].dataset;
    }
    TRY(trained_requests_exclude(datasets, model_path, 1U << settings.split));
    TRY(block_model ? trained_requests_exclude(datasets, settings.block_model, 1U << settings.split)
                    : STATUS_OK);
    g_autoptr(GArray) outcomes = site_outcomes_new();
    TRY(site_evaluation_run(
        outcomes, corpus,
        (SiteEvaluation){tape, ranker, block_model ? block_model->cascade : NULL, settings.split,
                         settings.wording, settings.max_requests, *settings.out}));
    if (outcomes->len == 0) {
        return error_input("%s has no %s requests with the wording '%s'; choose others with "
                           "split=train|validation|test",
                           settings.data, split_names[settings.split],
                           wording_names[settings.wording]);
    }
    *results = json_pack("{s:s}", "task", "sites");
    site_results_add(*results, settings.split, outcomes, block_model);
    return *settings.out ? write_outputs(settings.out, *results, outcomes) : STATUS_OK;
}
