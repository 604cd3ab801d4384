#include "trainer/trojan/settings.h"

constexpr int MAX_WEIGHT_DECAY = 9;

#define AT(member) offsetof(NoodleSettings, member)

// clang-format off
const ConfigField noodle_fields[] = {
    RUN_FIELDS(NoodleSettings),
    {"name",              CONFIG_STRING,   AT(name),                  "NOODLE", 0, 0, NULL},
    {"clean.root",        CONFIG_STRING,   AT(clean_root),            "", 0, 0, NULL},
    {"clean.train",       CONFIG_LIST,   AT(clean_train),           "[]", 0, 0, NULL},
    {"clean.held_out",    CONFIG_LIST,   AT(clean_held_out),        "[]", 0, 0, NULL},
    {"split.folds",       CONFIG_INT,    AT(fold_count),                 "5", 0, 100, NULL},
    {"split.families",    CONFIG_BOOL,   AT(holds_out_families),        "true", 0, 0, NULL},
    {"split.validation",  CONFIG_DOUBLE,   AT(validation_fraction),            "0.15", 0, 0.4, NULL},
    {"split.calibration", CONFIG_DOUBLE,   AT(calibration_fraction),           "0.25", 0, 0.5, NULL},
    {"confidence",        CONFIG_DOUBLE,   AT(confidence),            "0.9", 0.5, 0.9999, NULL},
    {"combine",           CONFIG_CHOICE, AT(combiner),              "max", 0, 0, combiner_names},
    {"missing",           CONFIG_DOUBLE,   AT(missing_probability),               "0", 0, 0.5, NULL},
    {"encoder.layers",    CONFIG_INT,    AT(model_config.graph.layer_count),    "2", 0, GRAPH_MAX_LAYERS, NULL},
    {"encoder.hidden",    CONFIG_INT,    AT(model_config.graph.hidden_size),    "16", 16, 512, NULL},
    {"encoder.heads",     CONFIG_INT,    AT(model_config.graph.head_count),     "1", 1, 32, NULL},
    {"encoder.edge_size", CONFIG_INT,    AT(model_config.graph.edge_size), "8", 2, 1024, NULL},
    {"encoder.dropout",   CONFIG_DOUBLE,   AT(model_config.graph.dropout),   "0", 0, 0.9, NULL},
    SCHEDULE_FIELDS_AT("encoder", AT(encoder), "60", "8", "1e-2", "0"),
    {"gan.points",        CONFIG_INT,    AT(augmented_count),                "500", 0, 1e6, NULL},
    {"gan.noise",         CONFIG_INT,    AT(noise_size),                 "16", 1, 1024, NULL},
    {"gan.hidden",        CONFIG_INT,    AT(gan_hidden_size),            "64", 1, 1024, NULL},
    SCHEDULE_FIELDS_AT("gan", AT(gan), "1000", "32", "2e-3", "0"),
    {"cnn.channels",      CONFIG_INT,    AT(model_config.channel_count),        "32", 1, 1024, NULL},
    {"cnn.hidden",        CONFIG_INT,    AT(model_config.hidden_size),          "64", 1, 1024, NULL},
    {"cnn.dropout",       CONFIG_DOUBLE,   AT(model_config.dropout),         "0.2", 0, 0.9, NULL},
    SCHEDULE_FIELDS_AT("cnn", AT(cnn), "40", "32", "1e-3", "0"),
    {"places.decays",     CONFIG_LIST,   AT(weight_decays),                "[8, 4, 2]", 0, 0, NULL},
    SCHEDULE_FIELD("places", AT(candidate_scorer), "epochs", epoch_count, CONFIG_INT,  "300", 0, 1e6),
    SCHEDULE_FIELD("places", AT(candidate_scorer), "lr",     learning_rate,     CONFIG_DOUBLE, "0.1", 0, 0.2),
    {0}};
// clang-format on

Status noodle_settings_check(const NoodleSettings *settings) {
    if (settings->fold_count == 1) {
        return error_input("split.folds is 1; expected 2 or more, or 0 for no random split");
    }
    if (!dataflow_encoder_supports_config(settings->model_config.graph)) {
        return error_input("encoder.hidden is %d; expected a multiple of 16 x encoder.heads (%d)",
                           settings->model_config.graph.hidden_size,
                           settings->model_config.graph.head_count);
    }
    if (settings->missing_probability > 0 && settings->augmented_count == 0) {
        return error_input("gan.points is 0; expected more than 0, since missing=%g requires the "
                           "GAN for imputation",
                           settings->missing_probability);
    }
    if (!settings->weight_decays[0]) {
        return error_input("places.decays is empty; expected numbers from 0 to %d",
                           MAX_WEIGHT_DECAY);
    }
    for (char **decay = settings->weight_decays; *decay; decay++) {
        char *end = NULL;
        double value = g_ascii_strtod(*decay, &end);
        bool is_valid = end != *decay && !*end && value >= 0 && value <= MAX_WEIGHT_DECAY;
        if (!is_valid) {
            return error_input("places.decays contains '%s'; expected numbers from 0 to %d", *decay,
                               MAX_WEIGHT_DECAY);
        }
    }
    return STATUS_OK;
}

Status noodle_list_corpus(GPtrArray **designs, const NoodleSettings *settings) {
    return corpus_list_designs(designs,
                               (CorpusSources){settings->run.data, settings->clean_root,
                                               settings->clean_train, settings->clean_held_out});
}
