// The settings of `task: noodle`.
#pragma once

#include "datasets/trojan_corpus/corpus.h"
#include "models/trojan/screener.h"
#include "trainer/task.h"

typedef struct {
    RunSettings run;
    char *name;
    char *clean_root;
    char **clean_train, **clean_held_out;
    int fold_count;          // of the random split; 0 disables it
    bool holds_out_families; // also run leave-one-family-out cross-validation
    double validation_fraction, calibration_fraction; // fractions of a training fold
    double confidence;
    int combiner;               // Combiner
    double missing_probability; // probability that a design loses a modality, to evaluate GAN
                                // imputation
    ScreenerConfig model_config;
    int augmented_count, noise_size, gan_hidden_size;
    char **weight_decays; // weight decay values to try for the candidate scorer
    Schedule encoder, gan, cnn, candidate_scorer;
} NoodleSettings;

extern const ConfigField noodle_fields[];

Status noodle_settings_check(const NoodleSettings *settings);
Status noodle_list_corpus(GPtrArray **designs, const NoodleSettings *settings);
