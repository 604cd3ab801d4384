#include "trainer/netflow/compare.h"

#include "base/log.h"
#include "trainer/classifier/network_fit.h"
#include "trainer/netflow/boosting_trainer.h"
#include "trainer/netflow/model_selection.h"
#include "trainer/netflow/results.h"
#include "trainer/run_directory.h"
#include "trainer/stop.h"

enum {
    MAX_CALIBRATION_ROWS = 20000
}; // benign flows used to calibrate the anomaly detector's threshold

typedef struct {
    NetflowModel *model;
    Tape *tape;
    const NetflowData *data;
    const NetflowSettings *settings;
    const Run *run;
    double *gains;                       // feature importances of the last tree model trained
    float *predictions[NETFLOW_ANOMALY]; // on the validation set
    BoostingTrainer *boosting;
} ModelComparison;

static void comparison_clear(ModelComparison *comparison) {
    g_clear_pointer(&comparison->boosting, boosting_trainer_free);
    g_free(comparison->gains);
    for (NetflowKind kind = 0; kind < NETFLOW_ANOMALY; kind++) {
        g_free(comparison->predictions[kind]);
    }
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ModelComparison, comparison_clear)

static Random make_model_rng(const ModelComparison *comparison, NetflowKind kind) {
    return random_fork((Random){comparison->settings->run.seed}, kind);
}

static bool is_tree_model(NetflowKind kind) {
    return kind == NETFLOW_TREE || kind == NETFLOW_FOREST || kind == NETFLOW_BOOSTING;
}

static Status fit_trees(const ModelComparison *comparison, NetflowKind kind,
                        const Samples *samples) {
    NetflowSubmodel *submodel = &comparison->model->submodels[kind];
    netflow_submodel_clear(submodel);
    TRY(stop_check(comparison->run->group));
    if (kind == NETFLOW_BOOSTING) {
        // Boosters arrive in the order of `sample_sets` in netflow_compare_models.
        TRY(boosting_trainer_wait_next(&submodel->booster, comparison->boosting,
                                       comparison->run->group));
        return booster_get_feature_gains(comparison->gains, submodel->booster);
    }
    ForestSettings settings = comparison->settings->forest;
    settings.use_bootstrap = true;
    if (kind == NETFLOW_TREE) {
        settings = comparison->settings->tree;
        settings.tree_count = 1;
        settings.feature_fraction = 1;
    }
    submodel->forest =
        forest_fit(comparison->gains, samples, &settings, make_model_rng(comparison, kind));
    return STATUS_OK;
}

// Release 0.1.0 kept counters and timestamps as features, so its checkpoints do not fit a network
// without them. Returns NULL, which selects the run's own key, if there are none.
static char *compute_stage_key(const ModelComparison *comparison) {
    json_t *counters = json_object_get(comparison->data->dropped, DROPPED_AS_COUNTERS);
    g_autoptr(json_t) inputs = json_pack("[O, O?]", comparison->run->fingerprint, counters);
    return counters ? run_compute_hash(inputs) : NULL;
}

static Status fit_network(const ModelComparison *comparison, NetflowKind kind) {
    const NetflowData *data = comparison->data;
    NetworkKind network_kind =
        kind == NETFLOW_LOGISTIC ? NETWORK_LINEAR : NETWORK_MLP + (kind - NETFLOW_MLP);
    const NetworkSettings *settings = &comparison->settings->networks[network_kind];
    FeatureNetworkConfig config = {.kind = network_kind,
                                   .input_size = data->train_subset.column_count,
                                   .class_count = data->train_subset.class_count,
                                   .hidden_size = MAX(settings->config.hidden_size, 1),
                                   .channel_count = MAX(settings->config.channel_count, 1),
                                   .step_count = MAX(settings->config.step_count, 1),
                                   .dropout = settings->config.dropout,
                                   .use_signed_log = true};
    NetflowSubmodel *submodel = &comparison->model->submodels[kind];
    NetworkFitOptions options = {netflow_kind_names[kind], &data->train_subset, &data->validation,
                                 settings->schedule};
    // The automatic batch size shrinks for a small dataset, which would otherwise give too few
    // steps. Training version 1 shrank any batch size.
    int batch_size =
        options.schedule.batch_size ? options.schedule.batch_size : NETFLOW_AUTO_BATCH_LIMIT;
    if (options.schedule.batch_size == 0 || comparison->run->training_version == 1) {
        options.schedule.batch_size =
            CLAMP(data->train_subset.row_count / 32, MIN(8, batch_size), batch_size);
    }
    g_auto(RunStage) stage = {0};
    TRY(feature_network_new(&submodel->network, comparison->run->device, config));
    g_autofree char *key = compute_stage_key(comparison);
    TRY(run_stage_open(&stage, comparison->run, comparison->tape, options.name, key, kind));
    return network_fit(submodel->network, &options, &stage.context);
}

static int compare_floats(gconstpointer left, gconstpointer right) {
    return (*(const float *)left > *(const float *)right) -
           (*(const float *)left < *(const float *)right);
}

static void fit_anomaly_detector(const ModelComparison *comparison) {
    NetflowModel *model = comparison->model;
    const Samples *training = &comparison->data->training;
    g_autofree int32_t *benign_rows = g_new(int32_t, training->row_count);
    int benign_count = 0;
    for (int row = 0; model->has_benign && row < training->row_count; row++) {
        benign_rows[benign_count] = row;
        benign_count += training->classes[row] == 0;
    }
    if (benign_count == 0) {
        log_warning(
            "no training row is benign, so there is no anomaly detector or hybrid; name the "
            "class with label.benign=NAME");
        return;
    }
    Random random = make_model_rng(comparison, NETFLOW_ANOMALY);
    random_shuffle(&random, benign_rows, benign_count);
    g_auto(Samples) benign =
        samples_select_rows(training, benign_rows,
                            MIN(benign_count, MAX(MAX_CALIBRATION_ROWS,
                                                  comparison->settings->isolation.rows_per_tree)));
    Forest *forest = isolation_forest_fit(&benign, comparison->settings->isolation, random);
    model->submodels[NETFLOW_ANOMALY].forest = forest;
    g_array_set_size(model->benign_depths, benign.row_count);
    forest_predict((float *)model->benign_depths->data, forest, &benign);
    g_array_sort(model->benign_depths, compare_floats);
}

static void record_importance(json_t *features, NetflowKind kind, const double *gains) {
    double total = 0;
    for (size_t i = 0; i < json_array_size(features); i++) {
        total += gains[i];
    }
    for (size_t i = 0; i < json_array_size(features); i++) {
        json_object_set_new(json_array_get(features, i), netflow_kind_names[kind],
                            json_make_number(total > 0 ? gains[i] / total : 0));
    }
}

static Status train_classifier(json_t *results, json_t *entry, ModelComparison *comparison,
                               NetflowKind kind) {
    const NetflowData *data = comparison->data;
    int64_t start_time = g_get_monotonic_time();
    TRY(is_tree_model(kind) ? fit_trees(comparison, kind, &data->train_subset)
                            : fit_network(comparison, kind));
    if (data->validation.row_count > 0) {
        float **probabilities = &comparison->predictions[kind];
        TRY(netflow_model_predict(probabilities, comparison->tape, comparison->model, kind,
                                  &data->validation));
        json_object_set_new(entry, "validation",
                            netflow_results_compute_summary(*probabilities, &data->validation));
        TRY(is_tree_model(kind) ? fit_trees(comparison, kind, &data->training) : STATUS_OK);
    }
    if (is_tree_model(kind)) {
        record_importance(json_object_get(results, "features"), kind, comparison->gains);
    }
    if (kind == NETFLOW_TREE || kind == NETFLOW_FOREST) {
        log_info("%s: trained in %.1f s", netflow_kind_names[kind],
                 (double)(g_get_monotonic_time() - start_time) / G_USEC_PER_SEC);
    }
    return STATUS_OK;
}

Status netflow_compare_models(json_t *results, NetflowModel *model, Tape *tape,
                              const NetflowData *data, const NetflowSettings *settings,
                              const Run *run) {
    // Boosting is last, to give its background thread the most time.
    static const NetflowKind order[] = {NETFLOW_LOGISTIC, NETFLOW_MLP,  NETFLOW_CNN,
                                        NETFLOW_RNN,      NETFLOW_TREE, NETFLOW_FOREST,
                                        NETFLOW_BOOSTING};
    static_assert(G_N_ELEMENTS(order) == NETFLOW_ANOMALY);
    g_auto(ModelComparison) comparison = {
        model, tape, data, settings, run, .gains = g_new0(double, model->features->len)};
    if (settings->is_enabled[NETFLOW_BOOSTING]) {
        const Samples *sample_sets[] = {
            &data->train_subset, data->validation.row_count > 0 ? &data->training : NULL, NULL};
        comparison.boosting =
            boosting_trainer_start(sample_sets, settings->boosting, settings->run.seed);
    }
    json_t *entries = json_object();
    json_object_set_new(results, "models", entries);
    for (NetflowKind kind = 0; kind < NETFLOW_ANOMALY; kind++) {
        if (settings->is_enabled[kind]) {
            json_object_set_new(entries, netflow_kind_names[kind], json_object());
            model->best_kind = kind;
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        json_t *entry = json_object_get(entries, netflow_kind_names[order[i]]);
        TRY(entry ? train_classifier(results, entry, &comparison, order[i]) : STATUS_OK);
    }
    if (data->validation.row_count > 0) {
        model->best_kind = netflow_select_best_model(comparison.predictions, &data->validation);
    }
    model->false_positive_rate = settings->false_positive_rate;
    if (settings->is_enabled[NETFLOW_ANOMALY]) {
        fit_anomaly_detector(&comparison);
    }
    return STATUS_OK;
}
