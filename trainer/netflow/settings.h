// The config of a run that compares netflow classifiers.
#pragma once

#include "models/netflow/netflow_model.h"
#include "trainer/classifier/forest_fit.h"
#include "trainer/netflow/isolation_fit.h"
#include "trainer/task.h"

// A batch size of 0 selects at most this many rows, and fewer for a small table.
enum { NETFLOW_AUTO_BATCH_LIMIT = 128 };

typedef struct {
    FeatureNetworkConfig config; // only the layer sizes and dropout are set
    Schedule schedule;
} NetworkSettings;

typedef struct {
    RunSettings run;
    char **models;
    char *label_column;
    char **benign_names;
    bool merge_labels;
    char **kept_columns, **dropped_columns; // column names
    char **top_k_values;                    // feature counts to try
    double test_fraction, validation_fraction;
    char *group_column;
    bool allows_duplicates; // whether rows with equal features may be in different splits
    ForestSettings tree, forest;
    BoosterSettings boosting;
    NetworkSettings networks[NETWORK_RNN + 1];
    IsolationSettings isolation;
    double false_positive_rate;
    bool is_enabled[NETFLOW_KIND_COUNT]; // not a config key: derived from `models` by
                                         // netflow_settings_fingerprint
} NetflowSettings;

extern const ConfigField netflow_config_fields[];

// The Task callback that validates the settings and adds the data hash to `fingerprint`.
Status netflow_settings_fingerprint(json_t *fingerprint, void *flow_settings, GData **hash_cache);

// Parses an entry of features.top. Returns G_MAXINT for "all", and 0 if `text` is invalid.
int netflow_settings_parse_top_k(const char *text);
