#include "trainer/trojan/eval_command.h"

#include "base/config/config.h"
#include "base/file.h"
#include "base/log.h"
#include "trainer/run_directory.h"
#include "trainer/trojan/metrics.h"

typedef struct {
    char *data, *out;
    double confidence;
    int combiner, device;
} EvalSettings;

static const ConfigField fields[] = {
    {"data", CONFIG_STRING, offsetof(EvalSettings, data), "", 0, 0, NULL},
    {"out", CONFIG_STRING, offsetof(EvalSettings, out), "", 0, 0, NULL},
    {"confidence", CONFIG_DOUBLE, offsetof(EvalSettings, confidence), "0.9", 0.5, 0.9999, NULL},
    {"combine", CONFIG_CHOICE, offsetof(EvalSettings, combiner), "max", 0, 0, combiner_names},
    {"device", CONFIG_CHOICE, offsetof(EvalSettings, device), "auto", 0, 0, device_choice_names},
    {0}};

static void settings_clear(EvalSettings *settings) {
    config_clear(settings, fields);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EvalSettings, settings_clear)

// A run's data hash also covers its extra clean IPs, so the directory is compared too.
static bool was_trained_on(const char *run_directory, const char *data, const char *hash) {
    g_autoptr(json_t) record = run_directory_read_record(run_directory);
    g_autofree char *data_directory = g_canonicalize_filename(data, NULL);
    return g_strcmp0(json_string_value(json_object_get(record, "data_hash")), hash) == 0 ||
           g_strcmp0(json_string_value(json_object_get(record, "data")), data_directory) == 0;
}

static Status predict_designs(GArray *predictions, Device *device, const Screener *screener,
                              const GPtrArray *designs, const EvalSettings *settings) {
    g_autoptr(Tape) tape = tape_new(device);
    g_autofree float *features =
        g_new(float, screener_get_columns(screener->config, METHOD_EARLY).count);
    for (guint i = 0; i < designs->len; i++) {
        const LabeledDesign *design = designs->pdata[i];
        MethodProbabilities probabilities = {0};
        probabilities.by_method[METHOD_CANDIDATES] = candidate_scorer_compute_max_score(
            &screener->candidate_scorer, design->analysis->candidate_features);
        TRY(screener_compute_features(features, tape, screener, &design->analysis->graph,
                                      design->analysis->branch_features));
        TRY(screener_predict_probabilities(&probabilities, tape, screener, features));
        probabilities.by_method[METHOD_CANDIDATES] = candidate_scorer_score_design(
            &screener->candidate_scorer, design->analysis->candidates);
        DesignPrediction prediction = design_prediction_compute(
            screener, design, &probabilities, settings->combiner, settings->confidence);
        array_push(predictions, &prediction);
    }
    return STATUS_OK;
}

static Status write_results(const char *directory, const json_t *results,
                            const GArray *predictions) {
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < predictions->len; i++) {
        g_autoptr(json_t) line =
            design_prediction_to_json(&g_array_index(predictions, DesignPrediction, i));
        json_append_line(lines, line);
    }
    g_autofree char *predictions_path =
        g_build_filename(directory, DESIGN_PREDICTIONS_FILE_NAME, NULL);
    g_autofree char *results_path = g_build_filename(directory, RESULTS_FILE_NAME, NULL);
    TRY(file_make_directory(directory));
    TRY(file_write(predictions_path, lines->str, lines->len));
    return json_write_file(results_path, results);
}

Status evaluate_screener(json_t **results, const char *run_directory, char *const *overrides) {
    g_auto(EvalSettings) settings = {0};
    TRY(config_load(&settings, fields, NULL, overrides));
    if (!*settings.data) {
        return error_input("data is not set: add data=DIR, with clean_data/ and ht_data/ of "
                           "designs that the run was not trained on");
    }
    TRY(*settings.out ? run_directory_check_unused(settings.out) : STATUS_OK);
    g_autoptr(Device) device = NULL;
    g_autoptr(Screener) screener = NULL;
    TRY(device_open(&device, settings.device, 0));
    log_info("device: %s", device_get_name(device));
    TRY(screener_open(&screener, device, run_directory));

    g_autoptr(GPtrArray) designs = NULL;
    g_autofree char *hash = NULL;
    TRY(corpus_list_designs(&designs, (CorpusSources){.set_directory = settings.data, .root = ""}));
    TRY(corpus_compute_hash(&hash, designs));
    if (was_trained_on(run_directory, settings.data, hash)) {
        log_warning("%s was trained on %s, so these metrics are optimistic", run_directory,
                    settings.data);
    }
    g_autoptr(GPtrArray) analyses = NULL;
    TRY(design_analyze_all(&analyses, designs));
    g_autoptr(GArray) predictions = ARRAY_NEW(DesignPrediction);
    TRY(predict_designs(predictions, device, screener, designs, &settings));
    *results = json_pack("{s:i, s:s, s:s, s:f, s:s, s:o}", "version", SCREENER_METRICS_VERSION,
                         "task", "noodle", "data_hash", hash, "confidence", settings.confidence,
                         "combine", combiner_names[settings.combiner], "assessed",
                         screener_compute_metrics(predictions, true));
    return *settings.out ? write_results(settings.out, *results, predictions) : STATUS_OK;
}
