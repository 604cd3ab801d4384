#include "trainer/netflow/settings.h"

#include "datasets/tabular/csv_directory.h"
#include "models/netflow/netflow_file.h"
#include "trainer/run_directory.h"

// clang-format off
#define FIELD(key, type, member, default_value, minimum, maximum) \
    {key, type, offsetof(NetflowSettings, member), default_value, minimum, maximum, NULL}
#define SCHEDULE_FIELDS(name, kind, ...) \
    SCHEDULE_FIELDS_WITH_MIN_BATCH(name, offsetof(NetflowSettings, networks[kind].schedule), 0, __VA_ARGS__)
#define LAYER_FIELDS(name, kind, HIDDEN) \
    FIELD(name ".hidden",  CONFIG_INT,  networks[kind].config.hidden_size,  HIDDEN, 1, NETFLOW_MAX_LAYER_WIDTH), \
    FIELD(name ".dropout", CONFIG_DOUBLE, networks[kind].config.dropout, "0",    0, 0.9)

const ConfigField netflow_config_fields[] = {
    RUN_FIELDS(NetflowSettings),
    FIELD("models", CONFIG_LIST, models,
          "[logistic, tree, forest, boosting, mlp, cnn, rnn, anomaly, hybrid]", 0, 0),
    FIELD("label.column",           CONFIG_STRING, label_column,           "", 0, 0),
    FIELD("label.benign",           CONFIG_LIST, benign_names,
          "[benign, normal, clean, legitimate, '0', 'false', 'no']", 0, 0),
    FIELD("label.merge",            CONFIG_BOOL, merge_labels,          "false", 0, 0),
    FIELD("features.keep",          CONFIG_LIST, kept_columns,                   "[]", 0, 0),
    FIELD("features.drop",          CONFIG_LIST, dropped_columns,                "[]", 0, 0),
    FIELD("features.top",           CONFIG_LIST, top_k_values,                   "[all]", 0, 0),
    FIELD("split.test",             CONFIG_DOUBLE, test_fraction,             "0.2", 0.001, 0.9),
    FIELD("split.validation",       CONFIG_DOUBLE, validation_fraction,       "0.15", 0, 0.9),
    FIELD("split.group",            CONFIG_STRING, group_column,           "", 0, 0),
    FIELD("split.allow_duplicates", CONFIG_BOOL, allows_duplicates,          "false", 0, 0),
    FIELD("tree.depth",             CONFIG_INT,  tree.max_depth,             "0", 0, 1e6),
    FIELD("tree.leaf_rows",         CONFIG_INT,  tree.min_leaf_rows,         "5", 1, 1e6),
    FIELD("forest.trees",           CONFIG_INT,  forest.tree_count,           "100", 1, 1e4),
    FIELD("forest.depth",           CONFIG_INT,  forest.max_depth,           "0", 0, 1e6),
    FIELD("forest.leaf_rows",       CONFIG_INT,  forest.min_leaf_rows,       "1", 1, 1e6),
    FIELD("forest.feature_share",   CONFIG_DOUBLE, forest.feature_fraction,   "0", 0, 1),
    FIELD("forest.extra_share",     CONFIG_DOUBLE, forest.extra_tree_fraction,     "0.5", 0, 1),
    FIELD("boosting.rounds",        CONFIG_INT,  boosting.round_count,        "0", 0, 1e4),
    FIELD("boosting.leaves",        CONFIG_INT,  boosting.max_leaves,        "63", 2, 4096),
    FIELD("boosting.leaf_rows",     CONFIG_INT,  boosting.min_leaf_rows,     "10", 1, 1e6),
    FIELD("boosting.bins",          CONFIG_INT,  boosting.max_bins,          "255", 2, 65535),
    FIELD("boosting.lr",            CONFIG_DOUBLE, boosting.lr,            "0", 0, 10),
    FIELD("boosting.feature_share", CONFIG_DOUBLE, boosting.feature_fraction, "0", 0, 1),
    FIELD("boosting.l2",            CONFIG_DOUBLE, boosting.l2,            "1", 0, 1e9),
    SCHEDULE_FIELDS("logistic", NETWORK_LINEAR, "20", "0", "3e-2", "0"),
    SCHEDULE_FIELDS("mlp",      NETWORK_MLP,    "20", "0", "1e-2", "0"),
    SCHEDULE_FIELDS("cnn",      NETWORK_CNN,    "10", "0", "1e-2", "0"),
    SCHEDULE_FIELDS("rnn",      NETWORK_RNN,    "10", "0", "2e-2", "0"),
    LAYER_FIELDS("mlp", NETWORK_MLP, "64"),
    LAYER_FIELDS("cnn", NETWORK_CNN, "64"),
    LAYER_FIELDS("rnn", NETWORK_RNN, "32"),
    FIELD("cnn.channels",         CONFIG_INT,  networks[NETWORK_CNN].config.channel_count, "32", 1, 256),
    FIELD("rnn.steps",            CONFIG_INT,  networks[NETWORK_RNN].config.step_count, "8", 1, NETFLOW_MAX_LAYER_WIDTH),
    FIELD("anomaly.trees",        CONFIG_INT,  isolation.tree_count, "100", 1, 1e4),
    FIELD("anomaly.rows",         CONFIG_INT,  isolation.rows_per_tree,  "256", 2, 1e6),
    FIELD("anomaly.false_alarms", CONFIG_DOUBLE, false_positive_rate,    "0.01", 1e-6, 0.5),
    {0}};
// clang-format on

int netflow_settings_parse_top_k(const char *text) {
    guint64 count = 0;
    g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &count, NULL);
    return g_ascii_strcasecmp(text, "all") == 0 ? G_MAXINT : (int)count;
}

// Sets `settings->is_enabled` from `settings->models`, and adds the number of enabled classifiers
// to `*classifier_count`.
static Status enable_models(int *classifier_count, NetflowSettings *settings) {
    for (char **name = settings->models; *name; name++) {
        NetflowKind kind = 0;
        if (netflow_kind_parse(&kind, *name) != STATUS_OK) {
            return error_input("models: %s", error_get_message());
        }
        settings->is_enabled[kind] = true;
    }
    settings->is_enabled[NETFLOW_ANOMALY] |= settings->is_enabled[NETFLOW_HYBRID];
    for (NetflowKind kind = 0; kind < NETFLOW_ANOMALY; kind++) {
        *classifier_count += settings->is_enabled[kind];
    }
    return *classifier_count > 0 ? STATUS_OK
                                 : error_input("models must name a classifier, such as forest");
}

static Status validate_settings(NetflowSettings *settings) {
    int classifier_count = 0;
    TRY(enable_models(&classifier_count, settings));
    for (char **top = settings->top_k_values; *top || top == settings->top_k_values; top++) {
        if (!*top || netflow_settings_parse_top_k(*top) == 0) {
            return error_input(
                "each entry of features.top must be a positive integer or 'all', not '%s'",
                *top ? *top : "");
        }
    }
    if (settings->validation_fraction == 0 && (classifier_count > 1 || settings->top_k_values[1])) {
        return error_input("split.validation=0 disables model selection, so models must name one "
                           "classifier and features.top one value");
    }
    return STATUS_OK;
}

// Release 0.1.0 wrote the automatic batch size as 128, and its fingerprints must still match. An
// exact 128 therefore needs a marker, except in a run of that release.
static void encode_batch_sizes(json_t *fingerprint, const NetflowSettings *settings) {
    g_autoptr(json_t) markers = json_object();
    for (const ConfigField *field = netflow_config_fields; field->key; field++) {
        if (!g_str_has_suffix(field->key, ".batch")) {
            continue;
        }
        json_t *size = json_object_get(fingerprint, field->key);
        if (json_integer_value(size) == NETFLOW_AUTO_BATCH_LIMIT) {
            g_autofree char *key = g_strconcat(field->key, " is exact", NULL);
            json_object_set_new(markers, key, json_true());
        } else if (json_integer_value(size) == 0) {
            json_integer_set(size, NETFLOW_AUTO_BATCH_LIMIT);
        }
    }
    g_autofree char *directory = run_directory_resolve_path(settings->run.out, fingerprint);
    RunRecord record = {.directory = directory, .fingerprint = fingerprint};
    if (run_directory_read_training_version(&record) > 1) {
        json_object_update(fingerprint, markers);
    }
}

Status netflow_settings_fingerprint(json_t *fingerprint, void *flow_settings, GData **hash_cache) {
    NetflowSettings *settings = flow_settings;
    TRY(validate_settings(settings));
    char *hash = g_datalist_get_data(hash_cache, settings->run.data);
    if (!hash) {
        TRY(csv_directory_compute_hash(&hash, settings->run.data));
        g_datalist_set_data_full(hash_cache, settings->run.data, hash, g_free);
    }
    json_object_set_new(fingerprint, FINGERPRINT_DATA_HASH, json_string(hash));
    encode_batch_sizes(fingerprint, settings);
    return STATUS_OK;
}
