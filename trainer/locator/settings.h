// The config of a locator training run.
#pragma once

#include "models/locator/locator.h"
#include "trainer/locator/folds.h"
#include "trainer/task.h"

enum { SEED_FROM_RUN = -1 };

typedef struct {
    Schedule schedule;
    double loss_parameter;   // softmax temperature, or the router's margin
    int seed;                // SEED_FROM_RUN uses the run's seed
    int negative_count;      // negatives sampled per request; 0 uses all
    int hard_negative_count; // per pair, in the text stage
    int mini_batch_size;     // texts that the text stage encodes at once; 0 for the whole batch
} StageSettings;

typedef struct {
    LocatorConfig
        model_config; // must be the first field: the model's config fields use its offsets
    RunSettings run;
    char *name;
    char *trained;
    char **splits;
    char **rankers;
    bool anonymize;
    Folds folds;
    double holdout_fraction;
    char **holdout_ips;
    char *text_model;
    char *query_prompt, *document_prompt;
    int frozen_layer_count;
    char *ranker_start;
    char **appended_data; // the key more_data
    char **more_data;     // the key ranker.more_data
    char **query_variants;
    char *more_data_hash;       // not a config key: set by train_settings_compute_fingerprint
    bool reads_encoder_modules; // likewise: whether to follow the encoder's sentence-transformers
                                // files
    StageSettings stages[COMPONENT_COUNT];
} TrainSettings;

#define TEXT_MODEL_RANDOM "random"
#define PROMPT_AUTO "auto"

extern const ConfigField train_fields[];

void train_settings_clear(TrainSettings *settings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrainSettings, train_settings_clear)

// The task's fingerprint callback.
Status train_settings_compute_fingerprint(json_t *fingerprint, void *train_settings,
                                          GData **data_cache);
int train_settings_get_seed(const TrainSettings *settings, ModelComponent component);
// Returns the finished model that the run evaluates or fine-tunes, or NULL.
const char *train_settings_get_input_model(const TrainSettings *settings);
// Returns whether any stage of the model has epochs to train.
bool train_settings_has_epochs(const TrainSettings *settings);
// Returns whether `component` starts from trained weights instead of random ones.
bool train_settings_is_fine_tuning(const TrainSettings *settings, ModelComponent component);
// Returns the settings that determine the weights of one stage, given the stages before it.
json_t *train_settings_select_stage(const TrainSettings *settings, ModelComponent component);

// Sets bit (1 << choice index) in *mask for each of `names`, the values of the config key `key`.
Status choices_parse(unsigned *mask, const char *key, char *const *names,
                     const char *const *choices);
Status splits_parse(unsigned *splits, char *const *names);
Status query_variants_parse(unsigned *query_variants, char *const *names);
