// `task: noodle`: cross-validates a screener on a random split and by leave-one-family-out, then
// trains the final model.
#include "base/file.h"
#include "base/log.h"
#include "models/common/model_file.h"
#include "trainer/run.h"
#include "trainer/trojan/controls.h"
#include "trainer/trojan/eval_command.h"
#include "trainer/trojan/fit.h"
#include "trainer/trojan/metrics.h"

enum { STREAM_FOLDS, STREAM_RANDOM, STREAM_FAMILIES, STREAM_FINAL };

typedef struct {
    const NoodleSettings *settings;
    LoopContext context;
    const GPtrArray *designs, *extra_designs;
    GString *prediction_lines; // one JSON line per held-out design
    json_t *results;
} CrossValidation;

static void log_prediction(CrossValidation *cross_validation, const char *split_name, guint fold,
                           const DesignPrediction *prediction) {
    g_autoptr(json_t) line = json_pack("{s:s, s:i}", "split", split_name, "fold", (int)fold);
    json_object_update_new(line, design_prediction_to_json(prediction));
    json_append_line(cross_validation->prediction_lines, line);
}

static json_t *make_fit_summary(const TrainedScreener *trained) {
    const Screener *screener = trained->screener;
    GArray *const *scores = screener->calibrations[METHOD_CANDIDATES].scores;
    json_t *validation = json_object();
    for (int method = 0; method < METHOD_NOODLE; method++) {
        json_object_set_new(validation, method_names[method],
                            json_make_number(trained->validation_brier[method]));
    }
    return json_pack("{s:s, s:f, s:o, s:{s:i, s:i}}", "winner", method_names[screener->best_method],
                     "decay", trained->weight_decay, "validation", validation, "calibration",
                     "clean", (int)scores[CLASS_CLEAN]->len, "trojan",
                     (int)scores[CLASS_TROJAN]->len);
}

// Trains on all `splits` except the one at `index`, and appends the predictions for that one.
static Status evaluate_fold(json_t **fold, GArray *predictions, CrossValidation *cross_validation,
                            const GPtrArray *splits, guint index, const LoopContext *context) {
    const NoodleSettings *settings = cross_validation->settings;
    g_autoptr(GPtrArray) training_designs = split_merge_except(splits, index);
    g_auto(TrainedScreener) trained = {0};
    TRY(fit_screener(&trained,
                     (FitInputs){training_designs, cross_validation->extra_designs, false},
                     settings, context));
    const GPtrArray *test_designs = splits->pdata[index];
    for (guint i = 0; i < test_designs->len; i++) {
        MethodProbabilities probabilities;
        TRY(trained_screener_predict_design(&probabilities, &trained, test_designs->pdata[i],
                                            settings, context->tape));
        DesignPrediction prediction =
            design_prediction_compute(trained.screener, test_designs->pdata[i], &probabilities,
                                      settings->combiner, settings->confidence);
        array_push(predictions, &prediction);
    }
    TRY(controls_predict_designs(predictions, training_designs, context));
    *fold = make_fit_summary(&trained);
    return STATUS_OK;
}

static Status cross_validate(CrossValidation *cross_validation, const char *split_name,
                             const GPtrArray *splits, uint64_t stream) {
    g_autoptr(GArray) all_predictions = ARRAY_NEW(DesignPrediction);
    g_autoptr(json_t) folds = json_array();
    LoopContext context = fit_fork_context(&cross_validation->context, stream);
    Progress progress = progress_start(split_name, 0, splits->len);
    for (guint i = 0; i < splits->len; i++) {
        g_autoptr(GArray) predictions = ARRAY_NEW(DesignPrediction);
        json_t *fold = NULL;
        LoopContext fold_context = fit_fork_context(&context, i);
        TRY(evaluate_fold(&fold, predictions, cross_validation, splits, i, &fold_context));
        if (stream == STREAM_FAMILIES) {
            json_object_set_new(fold, "family",
                                json_make_string(split_get_family(splits->pdata[i])));
            json_object_update_new(fold, screener_compute_metrics(predictions, false));
        }
        json_array_append_new(folds, fold);
        for (guint j = 0; j < predictions->len; j++) {
            log_prediction(cross_validation, split_name, i,
                           &g_array_index(predictions, DesignPrediction, j));
        }
        g_array_append_vals(all_predictions, predictions->data, predictions->len);
        progress_update(&progress, i + 1, NULL);
    }
    progress_finish(&progress);
    json_t *metrics = screener_compute_metrics(all_predictions, true);
    json_object_set(metrics, "folds", folds);
    json_object_set_new(cross_validation->results, split_name, metrics);
    return STATUS_OK;
}

static Status evaluate_splits(CrossValidation *cross_validation) {
    const NoodleSettings *settings = cross_validation->settings;
    guint infected_count = split_count_infected(cross_validation->designs);
    if ((guint)settings->fold_count >
        MIN(infected_count, cross_validation->designs->len - infected_count)) {
        return error_input(
            "split.folds is %d; expected at most %u, the size of the smallest class in %s",
            settings->fold_count,
            MIN(infected_count, cross_validation->designs->len - infected_count),
            settings->run.data);
    }
    if (settings->fold_count > 0) {
        g_autofree double *fractions = g_new(double, settings->fold_count);
        for (int i = 0; i < settings->fold_count; i++) {
            fractions[i] = 1.0 / settings->fold_count;
        }
        g_autoptr(GPtrArray) splits =
            split_by_fractions(cross_validation->designs, fractions, settings->fold_count,
                               random_fork(cross_validation->context.random, STREAM_FOLDS));
        TRY(cross_validate(cross_validation, "random", splits, STREAM_RANDOM));
    }
    g_autoptr(GPtrArray) families = split_by_family(cross_validation->designs);
    if (settings->holds_out_families && families->len < 2) {
        log_warning("split.families is skipped: the data has 1 Trojan family; expected 2 or more");
    }
    return settings->holds_out_families && families->len > 1
               ? cross_validate(cross_validation, "families", families, STREAM_FAMILIES)
               : STATUS_OK;
}

// Reports the false positives: held-out clean IPs with a probability of at least
// TROJAN_FLAG_THRESHOLD.
static json_t *find_false_positives(const CandidateScorer *scorer, const GPtrArray *held_out) {
    json_t *flagged = json_object();
    for (guint i = 0; i < held_out->len; i++) {
        const LabeledDesign *design = held_out->pdata[i];
        float probability =
            candidate_scorer_compute_max_score(scorer, design->analysis->candidate_features);
        g_autofree char *name = g_utf8_make_valid(design->name, -1);
        if (probability >= TROJAN_FLAG_THRESHOLD) {
            json_object_set_new(flagged, name, json_make_number(probability));
        }
    }
    return json_pack("{s:i, s:o}", "count", (int)held_out->len, "flagged", flagged);
}

static Status train_final_model(CrossValidation *cross_validation, const Run *run,
                                const GPtrArray *held_out) {
    g_auto(TrainedScreener) trained = {0};
    LoopContext context = fit_fork_context(&cross_validation->context, STREAM_FINAL);
    context.log = run->log;
    TRY(fit_screener(&trained,
                     (FitInputs){cross_validation->designs, cross_validation->extra_designs, true},
                     cross_validation->settings, &context));
    const CandidateScorer *scorer = &trained.screener->candidate_scorer;
    json_t *model = make_fit_summary(&trained);
    json_t *weights = json_pack("{s:f}", "bias", (double)scorer->bias);
    for (int i = 0; i < CANDIDATE_FEATURE_COUNT; i++) {
        json_object_set_new(weights, candidate_feature_names[i],
                            json_make_number(scorer->weights[i]));
    }
    json_object_set_new(model, "weights", weights);
    json_object_set_new(cross_validation->results, "model", model);
    json_object_set_new(cross_validation->results, "held_out",
                        find_false_positives(scorer, held_out));
    json_object_set_new(
        cross_validation->results, "validation",
        json_pack("{s:o}", "brier",
                  json_make_number(trained.validation_brier[trained.screener->best_method])));
    g_autofree char *path = g_build_filename(run->settings->out, MODEL_FILE_NAME, NULL);
    return screener_write(path, trained.screener);
}

// Adds the "test" metrics that sweeps display: NOODLE on the random split.
static void add_test_metrics(json_t *results) {
    json_t *methods = json_object_get(json_object_get(results, "random"), "methods");
    json_t *noodle_metrics = json_object_get(methods, method_names[METHOD_NOODLE]);
    if (noodle_metrics) {
        json_object_set_new(results, "test",
                            json_pack("{s:O, s:O}", "brier",
                                      json_object_get(noodle_metrics, "brier"), "auc",
                                      json_object_get(noodle_metrics, "auc")));
    }
}

static Status train_noodle(json_t **out, void *task_settings, const Run *run) {
    const NoodleSettings *settings = task_settings;
    g_autoptr(GPtrArray) corpus = NULL;
    TRY(noodle_list_corpus(&corpus, settings));
    g_autoptr(GPtrArray) analyses = NULL;
    TRY(design_analyze_all(&analyses, corpus));
    g_autoptr(GPtrArray) designs = split_select_role(corpus, DESIGN_TROJAN_SET);
    g_autoptr(GPtrArray) extra_designs = split_select_role(corpus, DESIGN_EXTRA);
    g_autoptr(GPtrArray) held_out = split_select_role(corpus, DESIGN_HELD_OUT);
    log_info("%u designs, %u of them infected; %u extra clean IPs, and %u held out", designs->len,
             split_count_infected(designs), extra_designs->len, held_out->len);
    if (!*settings->clean_root && (settings->clean_train[0] || settings->clean_held_out[0])) {
        log_warning("clean.train and clean.held_out are ignored: add clean.root=DIR to use them");
    }

    g_autoptr(Tape) tape = tape_new(run->device);
    g_autoptr(GString) prediction_lines = g_string_new(NULL);
    g_autoptr(json_t) results =
        json_pack("{s:i, s:o, s:f, s:i, s:s, s:i}", "version", SCREENER_METRICS_VERSION, "name",
                  json_make_string(settings->name), "confidence", settings->confidence,
                  "least_calibration", conformal_get_min_calibration_count(settings->confidence),
                  "combine", combiner_names[settings->combiner], "extra", (int)extra_designs->len);
    LoopContext context = {tape, run->group, .random = {settings->run.seed},
                           .checkpoint_seconds = settings->run.checkpoint_seconds};
    CrossValidation cross_validation = {settings,      context,          designs,
                                        extra_designs, prediction_lines, results};
    TRY(evaluate_splits(&cross_validation));
    TRY(train_final_model(&cross_validation, run, held_out));
    add_test_metrics(results);
    g_autofree char *path = g_build_filename(settings->run.out, DESIGN_PREDICTIONS_FILE_NAME, NULL);
    TRY(file_write(path, prediction_lines->str, prediction_lines->len));
    *out = g_steal_pointer(&results);
    return STATUS_OK;
}

static Status compute_fingerprint(json_t *fingerprint, void *settings, GData **) {
    g_autoptr(GPtrArray) corpus = NULL;
    g_autofree char *hash = NULL;
    TRY(noodle_settings_check(settings));
    TRY(noodle_list_corpus(&corpus, settings));
    TRY(corpus_compute_hash(&hash, corpus));
    json_object_del(fingerprint, "clean.root");
    json_object_set_new(fingerprint, FINGERPRINT_DATA_HASH, json_string(hash));
    return STATUS_OK;
}

static Status check_override(const void *noodle_settings, const char *key, const char *const *) {
    const NoodleSettings *settings = noodle_settings;
    if (g_str_equal(key, "encoder.patience") || g_str_equal(key, "gan.patience")) {
        return error_input("that stage is not validated");
    }
    return settings->augmented_count == 0 && g_str_has_prefix(key, "gan.") &&
                   !g_str_equal(key, "gan.points")
               ? error_input("gan.points is 0")
               : STATUS_OK;
}

const Task task_noodle = {.fields = noodle_fields,
                          .settings_size = sizeof(NoodleSettings),
                          .run_offset = offsetof(NoodleSettings, run),
                          .data_hint = "DIR, with clean_data/ and ht_data/ in it",
                          .compute_fingerprint = compute_fingerprint,
                          .check_override = check_override,
                          .train = train_noodle,
                          .evaluate = evaluate_screener,

                          .metric = "brier",
                          .metric_heading = "Brier"};
