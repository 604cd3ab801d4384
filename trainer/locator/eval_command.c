#include "trainer/locator/eval_command.h"

#include "models/common/model_file.h"
#include "trainer/job.h"
#include "trainer/locator/results.h"
#include "trainer/locator/settings.h"
#include "trainer/locator/trained_requests.h"
#include "trainer/lock.h"
#include "trainer/run_directory.h"

typedef struct {
    char *data;
    char *out;
    char *name;
    char **splits;
    char **rankers;
    bool anonymize;
    int query_variant;
    bool int8;
    int device;
    double timeout_seconds;
} EvalSettings;

static const ConfigField eval_fields[] = {
    {"data", CONFIG_STRING, offsetof(EvalSettings, data), "", 0, 0, NULL},
    {"out", CONFIG_STRING, offsetof(EvalSettings, out), "", 0, 0, NULL},
    {"splits", CONFIG_LIST, offsetof(EvalSettings, splits), "[test]", 0, 0, NULL},
    {"name", CONFIG_STRING, offsetof(EvalSettings, name), "", 0, 0, NULL},
    {"rankers", CONFIG_LIST, offsetof(EvalSettings, rankers), "[]", 0, 0, NULL},
    {"anonymise", CONFIG_BOOL, offsetof(EvalSettings, anonymize), "false", 0, 0, NULL},
    {"wording", CONFIG_CHOICE, offsetof(EvalSettings, query_variant), "whole", 0, 0,
     query_variant_names},
    {"int8", CONFIG_BOOL, offsetof(EvalSettings, int8), "false", 0, 0, NULL},
    {"device", CONFIG_CHOICE, offsetof(EvalSettings, device), "auto", 0, 0, device_choice_names},
    {"deadline_seconds", CONFIG_DOUBLE, offsetof(EvalSettings, timeout_seconds), "600", 1, 1e9,
     NULL},
    {0}};

static void eval_settings_clear(EvalSettings *settings) {
    config_clear(settings, eval_fields);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EvalSettings, eval_settings_clear)

// A run that is evaluated on its training dataset uses the folds that it was trained with.
static Status restore_folds(Experiment *experiment, const char *model_path) {
    g_autoptr(json_t) fingerprint =
        run_directory_read_fingerprint(model_path, experiment->summary->hash);
    return folds_apply(experiment->dataset, folds_from_fingerprint(fingerprint));
}

// The results inherit the name and seed of the training run, so that a report aggregates seeds on
// any dataset.
static void set_name_and_seed(json_t *results, const char *model_path, const char *name_override) {
    g_autofree char *path = g_build_filename(model_path, RESULTS_FILE_NAME, NULL);
    g_autofree char *base_name = g_path_get_basename(model_path);
    g_autoptr(json_t) training_results = json_load_file(path, 0, NULL);
    const char *run_name = json_string_value(json_object_get(training_results, "name"));
    json_object_set_new(results, "name",
                        json_make_string(*name_override ? name_override
                                         : run_name     ? run_name
                                                        : base_name));
    json_object_set(results, "seed", json_object_get(training_results, "seed"));
}

static Status write_record(Job job, const EvalSettings *settings, const char *model_path,
                           const char *data_hash) {
    g_autoptr(json_t) fingerprint = run_settings_make_fingerprint(settings, eval_fields);
    json_object_set_new(fingerprint, "task", json_string("locating"));
    g_autofree char *data = g_canonicalize_filename(settings->data, NULL);
    RunRecord record = {settings->out, fingerprint, NULL, data, data_hash, 0};
    return run_directory_write_eval_record(record, model_path, job.group, job.device);
}

static Status evaluate_in_job(json_t **results, Job job, const EvalSettings *settings,
                              const char *model_path) {
    unsigned splits = 0;
    RankerSet rankers = 0;
    g_autoptr(Experiment) experiment = NULL;
    TRY(splits_parse(&splits, settings->splits));
    TRY(rankers_parse(&rankers, settings->rankers));
    TRY(experiment_open(&experiment, job.group, job.device, settings->data));
    TRY(restore_folds(experiment, model_path));
    TRY(trained_requests_exclude((Dataset *[]){experiment->dataset, NULL}, model_path, splits));
    experiment->anonymized = settings->anonymize;
    experiment_set_query_variant(experiment, (QueryVariant)settings->query_variant);
    TRY(model_file_read(&experiment->locator, experiment->tape, model_path, NULL));
    json_t *shared_settings = run_settings_make_fingerprint(settings, eval_fields);
    json_object_update_new(shared_settings,
                           json_pack("{s:s, s:o}", FINGERPRINT_DATA_HASH, experiment->summary->hash,
                                     "out", json_make_string(settings->out)));
    TRY(comm_check_consistent(job.group, shared_settings));
    TRY(experiment_check_weights_consistent(experiment));
    if (settings->int8 && experiment->locator->text) {
        text_encoder_quantize(experiment->locator->text);
    }
    g_auto(RequestSet) requests = request_set_from_splits(experiment->summary, splits);
    if (requests.count == 0) {
        g_autofree char *names = g_strjoinv(" or ", settings->splits);
        return error_input(
            "%s has no %s requests; choose others with splits=[train,validation,test]",
            settings->data, names);
    }

    const char *output_directory = *settings->out ? settings->out : NULL;
    g_autoptr(DirectoryLock) lock = NULL;
    if (output_directory) {
        TRY(lock_acquire(&lock, job.group, output_directory, LOCK_OR_FAIL));
        TRY(run_directory_check_unused(output_directory));
    }
    TRY(experiment_embed_sources(experiment, &requests));
    g_autoptr(json_t) eval_results = NULL;
    TRY(results_compute(&eval_results, experiment,
                        (ResultsOptions){splits, rankers, output_directory}));
    set_name_and_seed(eval_results, model_path, settings->name);
    if (comm_is_root(job.group)) {
        g_autofree char *path = g_build_filename(settings->out, RESULTS_FILE_NAME, NULL);
        TRY(output_directory ? write_record(job, settings, model_path, experiment->summary->hash)
                             : STATUS_OK);
        TRY(output_directory ? json_write_file(path, eval_results) : STATUS_OK);
        *results = g_steal_pointer(&eval_results);
    }
    return STATUS_OK;
}

Status locator_run_eval(json_t **results, const char *model_path, char *const *overrides) {
    *results = NULL;
    g_auto(EvalSettings) settings = {0};
    TRY(config_load(&settings, eval_fields, NULL, overrides));
    if (!*settings.data) {
        g_clear_pointer(&settings.data, g_free);
        TRY(run_directory_read_data_path(&settings.data, model_path));
    }
    Job job;
    Status status = job_start(&job, settings.device, PRECISION_AUTO, settings.timeout_seconds);
    if (status == STATUS_OK) {
        status = evaluate_in_job(results, job, &settings, model_path);
    }
    return job_finish(&job, status);
}
