#include "trainer/locator/settings.h"

#include "base/file.h"
#include "models/common/model_file.h"
#include "models/text/pretrained.h"
#include "trainer/added_settings.h"
#include "trainer/locator/rankers.h"
#include "trainer/locator/requests.h"
#include "trainer/run_directory.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>

// clang-format off
#define FIELD(key, type, member, default_value, minimum, maximum) \
    {key, type, offsetof(TrainSettings, member), default_value, minimum, maximum, NULL}
#define SCHEDULE_FIELDS(name, component, ...) \
    FIELD(name ".seed", CONFIG_INT, stages[component].seed, "-1", SEED_FROM_RUN, G_MAXINT), \
    {name ".schedule", CONFIG_CHOICE, offsetof(TrainSettings, stages[component].schedule.decay), "linear", 0, 0, learning_rate_decay_names}, \
    FIELD(name ".beta1", CONFIG_DOUBLE, stages[component].schedule.beta_1, "0.9", 1e-9, 0.999999), \
    FIELD(name ".beta2", CONFIG_DOUBLE, stages[component].schedule.beta_2, "0.999", 1e-9, 0.999999), \
    FIELD(name ".accumulate", CONFIG_INT, stages[component].schedule.accumulation_count, "1", 1, 65536), \
    SCHEDULE_FIELDS_AT(name, offsetof(TrainSettings, stages[component].schedule), __VA_ARGS__)

const ConfigField train_fields[] = {
    RUN_FIELDS(TrainSettings),
    FIELD("more_data",          CONFIG_LIST, appended_data,      "[]", 0, 0),
    FIELD("splits",             CONFIG_LIST, splits,             "[validation, test]", 0, 0),
    FIELD("rankers",            CONFIG_LIST, rankers,            "[]", 0, 0),
    FIELD("anonymise",          CONFIG_BOOL, anonymize,          "false", 0, 0),
    FIELD("name",               CONFIG_STRING, name,               "", 0, 0),
    FIELD("trained",            CONFIG_STRING, trained,            "", 0, 0),
    FIELD("folds.count",        CONFIG_INT,  folds.count,        "0", 0, 1000),
    FIELD("folds.index",        CONFIG_INT,  folds.index,        "0", 0, 999),
    FIELD("held_back.share",    CONFIG_DOUBLE, holdout_fraction,    "0.2", 0, 0.9),
    FIELD("held_back.ips",      CONFIG_LIST, holdout_ips,      "[]", 0, 0),
    FIELD("text.model",         CONFIG_STRING, text_model, "sentence-transformers/all-MiniLM-L6-v2", 0, 0),
    FIELD("text.query_prompt",    CONFIG_STRING, query_prompt,    PROMPT_AUTO, 0, 0),
    FIELD("text.document_prompt", CONFIG_STRING, document_prompt, PROMPT_AUTO, 0, 0),
    FIELD("text.frozen_layers",   CONFIG_INT, frozen_layer_count, "0", 0, 47),
    FIELD("text.hard_negatives",  CONFIG_INT, stages[COMPONENT_TEXT].hard_negative_count, "0", 0, 64),
    FIELD("text.mini_batch",      CONFIG_INT, stages[COMPONENT_TEXT].mini_batch_size,     "0", 0, 16384),
    LOCATOR_CONFIG_FIELDS,
    SCHEDULE_FIELDS("text",   COMPONENT_TEXT,   "5",  "32", "2e-5", "0"),
    SCHEDULE_FIELDS("local",  COMPONENT_LOCAL,  "20", "64", "5e-4", "5"),
    SCHEDULE_FIELDS("glide",  COMPONENT_GLIDE,  "10", "8",  "5e-4", "4"),
    SCHEDULE_FIELDS("router", COMPONENT_ROUTER, "20", "16", "1e-3", "5"),
    SCHEDULE_FIELDS("ranker", COMPONENT_RANKER, "3",  "16", "2e-3", "0"),
    SCHEDULE_FIELDS("update", COMPONENT_LORA, "1",  "16", "5e-4", "0"),
    SCHEDULE_FIELDS("reranker", COMPONENT_RERANKER, "3", "32", "2e-3", "0"),
    FIELD("ranker.start",      CONFIG_STRING, ranker_start, "", 0, 0),
    FIELD("ranker.more_data",  CONFIG_LIST, more_data,    "[]", 0, 0),
    FIELD("ranker.wordings",   CONFIG_LIST, query_variants,     "[whole, subject, symptom]", 0, 0),
    FIELD("update.temperature", CONFIG_DOUBLE, stages[COMPONENT_LORA].loss_parameter, "0.05", 1e-4, 100),
    FIELD("update.negatives",  CONFIG_INT,  stages[COMPONENT_LORA].negative_count,      "2", 0, 64),
    FIELD("text.temperature",  CONFIG_DOUBLE, stages[COMPONENT_TEXT].loss_parameter,   "0.05", 1e-4, 100),
    FIELD("local.temperature", CONFIG_DOUBLE, stages[COMPONENT_LOCAL].loss_parameter,  "0.07", 1e-4, 100),
    FIELD("glide.temperature", CONFIG_DOUBLE, stages[COMPONENT_GLIDE].loss_parameter,  "0.07", 1e-4, 100),
    FIELD("glide.negatives",   CONFIG_INT,  stages[COMPONENT_GLIDE].negative_count,       "256", 0, 1e9),
    FIELD("router.margin",     CONFIG_DOUBLE, stages[COMPONENT_ROUTER].loss_parameter, "0.5", 0, 100),
    FIELD("router.negatives",  CONFIG_INT,  stages[COMPONENT_ROUTER].negative_count,      "64", 0, 1e9),
    {0}};
// clang-format on

// A pretrained encoder has its own dimensions, which are unknown until it is loaded.
static Status check_model_config(const TrainSettings *settings) {
    LocatorConfig config = settings->model_config;
    if (!g_str_equal(settings->text_model, TEXT_MODEL_RANDOM)) {
        LocatorConfig defaults;
        TRY(locator_config_parse(&defaults, ""));
        config.text = defaults.text;
    }
    if (config.text.vocabulary_size < 256) { // as tokenizer_learn_vocabulary requires
        return error_input("text.vocabulary must be at least 256, not %d",
                           config.text.vocabulary_size);
    }
    return locator_config_validate(&config);
}

static Status check_folds(const TrainSettings *settings) {
    Folds folds = settings->folds;
    if (folds.count == 1) {
        return error_input(
            "folds.count is 1; expected 2 or more, or 0 for the dataset's original splits");
    }
    if (folds.index >= MAX(folds.count, 1)) {
        return error_input("folds.index (%d) is 0-based and must be less than folds.count (%d)",
                           folds.index, folds.count);
    }
    if (folds.count > 0 && *settings->holdout_ips) {
        return error_input("held_back.ips cannot be combined with folds, since one fold would move "
                           "those IPs to the validation split; set held_back.ips=[]");
    }
    return STATUS_OK;
}

static Status get_cached_summary(const DatasetSummary **out, GData **data_cache, const char *path) {
    Dataset *dataset = g_datalist_get_data(data_cache, path);
    if (!dataset) {
        TRY(dataset_open(&dataset, path));
        g_datalist_set_data_full(data_cache, path, dataset, (GDestroyNotify)dataset_close);
    }
    *out = dataset_get_summary(dataset);
    return STATUS_OK;
}

// Also makes `paths` absolute.
static Status hash_datasets(char **joined_hashes, char **paths, GData **data_cache) {
    g_autoptr(GString) hashes = g_string_new(NULL);
    for (char **path = paths; *path; path++) {
        const DatasetSummary *summary = NULL;
        TRY(get_cached_summary(&summary, data_cache, *path));
        g_string_append_printf(hashes, "%s%s", hashes->len ? " " : "", summary->hash);
        g_autofree char *original_path = *path;
        *path = g_canonicalize_filename(original_path, NULL);
    }
    g_set_str(joined_hashes, hashes->str);
    return STATUS_OK;
}

// Datasets are identified by their content hash, not by their path.
static json_t *set_data_hashes(json_t *values, const TrainSettings *settings) {
    json_object_set_new(values, "ranker.more_data", json_string(settings->more_data_hash));
    return values;
}

// A model is also identified by its content hash, so that retraining it invalidates this run's
// results.
static Status hash_model(json_t *fingerprint, GData **data_cache, const char *key,
                         const char *path) {
    g_autofree char *cache_key =
        g_strconcat("the hash of ", path, NULL); // distinct from dataset keys
    if (!g_datalist_get_data(data_cache, cache_key)) {
        uint64_t hash = 0;
        TRY(model_file_compute_hash(&hash, path));
        g_datalist_set_data_full(data_cache, cache_key, g_strdup_printf("%016" PRIx64, hash),
                                 g_free);
    }
    json_object_set_new(fingerprint, key, json_string(g_datalist_get_data(data_cache, cache_key)));
    return STATUS_OK;
}

// The files of a local encoder that determine its embeddings, beside model.safetensors. Those that
// 0.1.0 did not read are hashed only for a new run.
static Status hash_encoder_files(json_t *fingerprint, const char *directory, GData **data_cache) {
    g_autofree char *escaped = g_regex_escape_string(directory, -1);
    g_autofree char *pattern =
        g_strconcat(escaped, "/{*.json,*.txt,*Pooling/config.json,model-*.safetensors}", NULL);
    glob_t files = {0};
    glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &files);
    Status status = STATUS_OK;
    g_autoptr(GPtrArray) paths =
        g_ptr_array_new_from_array((void **)files.gl_pathv, files.gl_pathc, NULL, NULL, NULL);
    g_ptr_array_sort_values(paths, (GCompareFunc)strcmp);
    g_autoptr(json_t) hashes = json_object();
    for (guint i = 0; i < paths->len && status == STATUS_OK; i++) {
        status = hash_model(hashes, data_cache, (const char *)paths->pdata[i] + strlen(directory),
                            paths->pdata[i]);
    }
    globfree(&files);
    g_autofree char *hash = run_compute_hash(hashes);
    json_object_set_new(fingerprint, "text.model's files", json_string(hash));
    return status;
}

// Whether `fingerprint` with the former default of text.max_tokens is that of a stored run of
// training version 1.
static bool continues_version_1_run(const json_t *fingerprint, const TrainSettings *settings) {
    g_autoptr(json_t) former = json_deep_copy(fingerprint);
    if (settings->model_config.text.max_tokens == 0) {
        json_object_set_new(former, "text.max_tokens", json_integer(PAPER_MAX_TOKENS));
    }
    g_autofree char *hash = run_compute_hash(former);
    g_autofree char *default_directory = g_build_filename("runs", hash, NULL);
    RunRecord record = {.directory = *settings->run.out ? settings->run.out : default_directory,
                        .fingerprint = former};
    return run_directory_read_training_version(&record) == 1;
}

// The default encoder keeps the paper's length, and so does a run that began when all encoders did.
static Status resolve_encoder_settings(json_t *fingerprint, TrainSettings *settings,
                                       GData **data_cache) {
    const char *model = settings->text_model;
    bool is_directory = g_file_test(model, G_FILE_TEST_IS_DIR);
    settings->reads_encoder_modules =
        !g_str_equal(model, TEXT_MODEL_RANDOM) &&
        (is_directory || !g_str_equal(model, PRETRAINED_DEFAULT_NAME)) &&
        !continues_version_1_run(fingerprint, settings);
    if (!settings->reads_encoder_modules && settings->model_config.text.max_tokens == 0) {
        settings->model_config.text.max_tokens = PAPER_MAX_TOKENS;
        json_object_set_new(fingerprint, "text.max_tokens", json_integer(PAPER_MAX_TOKENS));
    }
    return settings->reads_encoder_modules && is_directory && !pretrained_is_trained_model(model)
               ? hash_encoder_files(fingerprint, model, data_cache)
               : STATUS_OK;
}

static Status hash_models(json_t *fingerprint, const TrainSettings *settings, GData **data_cache) {
    g_autofree char *weights_path = model_file_resolve_path(settings->text_model);
    const char *trained = settings->trained;
    const char *start = settings->ranker_start;
    TRY(file_exists(weights_path) ? hash_model(fingerprint, data_cache, "text.model", weights_path)
                                  : STATUS_OK);
    TRY(*trained ? hash_model(fingerprint, data_cache, "trained", trained) : STATUS_OK);
    return *start ? hash_model(fingerprint, data_cache, "ranker.start", start) : STATUS_OK;
}

static bool has_training_split(const DatasetSummary *summary) {
    g_auto(RequestSet) training = request_set_from_splits(summary, 1U << SPLIT_TRAIN);
    return training.count > 0;
}

static Status check_training_split(const TrainSettings *settings, const DatasetSummary *summary,
                                   GData **data_cache) {
    bool is_cascade = settings->model_config.model == MODEL_FEATURE_RANKER;
    if (*settings->trained || (is_cascade && !train_settings_has_epochs(settings))) {
        return STATUS_OK;
    }
    for (char **path = settings->appended_data; *path && !has_training_split(summary); path++) {
        TRY(get_cached_summary(&summary, data_cache, *path));
    }
    for (char **path = settings->more_data; is_cascade && *path && !has_training_split(summary);
         path++) {
        TRY(get_cached_summary(&summary, data_cache, *path));
    }
    return has_training_split(summary)
               ? STATUS_OK
               : error_input("%s has no requests in the train split", settings->run.data);
}

Status train_settings_compute_fingerprint(json_t *fingerprint, void *train_settings,
                                          GData **data_cache) {
    TrainSettings *settings = train_settings;
    const DatasetSummary *summary = NULL;
    unsigned splits = 0;
    unsigned query_variants = 0;
    RankerSet rankers = 0;
    TRY(rankers_parse(&rankers, settings->rankers));
    TRY(check_folds(settings));
    TRY(splits_parse(&splits, settings->splits));
    TRY(query_variants_parse(&query_variants, settings->query_variants));
    TRY(hash_datasets(&settings->more_data_hash, settings->more_data, data_cache));
    g_autofree char *appended_hashes = NULL;
    TRY(hash_datasets(&appended_hashes, settings->appended_data, data_cache));
    if (*appended_hashes) {
        json_object_set_new(fingerprint, "more_data", json_string(appended_hashes));
    }
    TRY(hash_models(fingerprint, settings, data_cache));
    TRY(get_cached_summary(&summary, data_cache, settings->run.data));
    TRY(check_training_split(settings, summary, data_cache));
    TRY(folds_check(summary, settings->folds));
    json_object_set_new(set_data_hashes(fingerprint, settings), FINGERPRINT_DATA_HASH,
                        json_string(summary->hash));
    TRY(resolve_encoder_settings(fingerprint, settings, data_cache));
    return check_model_config(settings);
}

void train_settings_clear(TrainSettings *settings) {
    config_clear(settings, train_fields);
    g_free(settings->more_data_hash);
}

int train_settings_get_seed(const TrainSettings *settings, ModelComponent component) {
    int stage_seed = settings->stages[component].seed;
    return stage_seed == SEED_FROM_RUN ? settings->run.seed : stage_seed;
}

const char *train_settings_get_input_model(const TrainSettings *settings) {
    if (*settings->trained) {
        return settings->trained;
    }
    if (settings->model_config.model == MODEL_FEATURE_RANKER && *settings->ranker_start) {
        return settings->ranker_start;
    }
    bool has_encoder = locator_config_has_component(&settings->model_config, COMPONENT_TEXT) ||
                       locator_config_has_component(&settings->model_config, COMPONENT_LORA);
    return has_encoder && pretrained_is_trained_model(settings->text_model) ? settings->text_model
                                                                            : NULL;
}

bool train_settings_has_epochs(const TrainSettings *settings) {
    bool has_epochs = false;
    for (ModelComponent component = 0; component < COMPONENT_COUNT; component++) {
        has_epochs |= settings->stages[component].schedule.epoch_count > 0 &&
                      (locator_config_has_component(&settings->model_config, component) ||
                       (component >= COMPONENT_RANKER && *settings->ranker_start &&
                        settings->model_config.model == MODEL_FEATURE_RANKER));
    }
    return has_epochs && !*settings->trained;
}

bool train_settings_is_fine_tuning(const TrainSettings *settings, ModelComponent component) {
    return component == COMPONENT_TEXT ? !g_str_equal(settings->text_model, TEXT_MODEL_RANDOM)
                                       : component >= COMPONENT_RANKER && *settings->ranker_start;
}

json_t *train_settings_select_stage(const TrainSettings *settings, ModelComponent component) {
    g_autofree char *prefix = g_strconcat(model_component_names[component], ".", NULL);
    json_t *values =
        set_data_hashes(added_settings_omit_defaults(settings, train_fields), settings);
    for (const ConfigField *field = train_fields; field->key; field++) {
        bool is_fold = settings->folds.count > 0 && g_str_has_prefix(field->key, "folds.");
        bool is_holdout = component == COMPONENT_LORA && g_str_has_prefix(field->key, "held_back.");
        if (!is_fold && !is_holdout && !g_str_has_prefix(field->key, prefix) &&
            !g_str_equal(field->key, "precision")) {
            json_object_del(values, field->key);
        }
    }
    g_autofree char *seed_key = g_strconcat(prefix, "seed", NULL);
    json_object_set_new(values, seed_key,
                        json_integer(train_settings_get_seed(settings, component)));
    return values;
}

Status choices_parse(unsigned *mask, const char *key, char *const *names,
                     const char *const *choices) {
    const ConfigField field[] = {{key, CONFIG_CHOICE, 0, choices[0], 0, 0, choices}, {0}};
    for (*mask = 0; *names; names++) {
        int choice = 0;
        TRY(config_set_value(&choice, field, key, *names));
        *mask |= 1U << choice;
    }
    return STATUS_OK;
}

Status splits_parse(unsigned *splits, char *const *names) {
    return choices_parse(splits, "splits", names, split_names);
}

Status query_variants_parse(unsigned *query_variants, char *const *names) {
    return choices_parse(query_variants, "ranker.wordings", names, query_variant_names);
}
