#include "trainer/netflow/results.h"

#include "trainer/classifier/metrics.h"

enum { RESULTS_VERSION = 1, ROC_POINTS = 50 };

json_t *netflow_results_new(const NetflowModel *model, const char *data_hash) {
    json_t *classes = json_array();
    for (char **name = model->class_names; *name; name++) {
        json_array_append_new(classes, json_make_string(*name));
    }
    return json_pack("{s:i, s:s, s:s, s:o}", "version", RESULTS_VERSION, "task", "flows",
                     "data_hash", data_hash, "classes", classes);
}

json_t *netflow_results_compute_summary(const float *probabilities, const Samples *samples) {
    json_t *metrics = metrics_compute_all(predictions_from_samples(probabilities, samples));
    json_object_del(metrics, "confusion");
    return metrics;
}

// Sums the non-benign probabilities, because 1 - p(benign) would round small values to ties.
static json_t *compute_detection_metrics(const float *probabilities, int output_count,
                                         const Samples *samples) {
    g_auto(Samples) merged = samples_new(samples->row_count, 2, 2);
    for (int row = 0; row < samples->row_count; row++) {
        merged.classes[row] = samples->classes[row] > 0;
        for (int output = 0; output < output_count; output++) {
            samples_get_row(&merged, row)[output > 0] += *probabilities++;
        }
    }
    Predictions predictions = predictions_from_samples(merged.values, &merged);
    json_t *metrics = metrics_compute_all(predictions);
    json_object_set_new(metrics, "roc", metrics_compute_roc(predictions, 1, ROC_POINTS));
    return metrics;
}

static json_t *get_or_create_object(json_t *object, const char *key) {
    if (!json_object_get(object, key)) {
        json_object_set_new(object, key, json_object());
    }
    return json_object_get(object, key);
}

Status netflow_results_add_test_metrics(json_t *results, Tape *tape, const NetflowModel *model,
                                        const Samples *samples, bool detection_only) {
    json_t *entries = get_or_create_object(results, "models");
    for (NetflowKind kind = 0; kind < NETFLOW_KIND_COUNT; kind++) {
        if (!netflow_model_has_kind(model, kind)) {
            continue;
        }
        json_t *entry = get_or_create_object(entries, netflow_kind_names[kind]);
        int output_count = netflow_model_get_output_count(model, kind);
        g_autofree float *probabilities = NULL;
        TRY(netflow_model_predict(&probabilities, tape, model, kind, samples));
        if (!detection_only && output_count == samples->class_count) {
            json_object_set_new(
                entry, "test",
                metrics_compute_all(predictions_from_samples(probabilities, samples)));
        }
        if (model->has_benign || output_count == 2) {
            json_object_set_new(entry, "detection",
                                compute_detection_metrics(probabilities, output_count, samples));
        }
    }
    json_t *best = json_object_get(entries, netflow_kind_names[model->best_kind]);
    json_object_set_new(results, "best", json_string(netflow_kind_names[model->best_kind]));
    json_object_update(results, best);
    json_object_del(results, "detection");
    return STATUS_OK;
}

static int compare_importance(gconstpointer left, gconstpointer right, gpointer key) {
    double first = json_number_value(json_object_get(left, key));
    double second = json_number_value(json_object_get(right, key));
    return (first < second) - (first > second);
}

GPtrArray *netflow_results_rank_features(const char **key, const json_t *results) {
    const json_t *features = json_object_get(results, "features");
    const char *keys[] = {json_string_value(json_object_get(results, "best")), "forest",
                          "boosting"};
    *key = "anova";
    for (size_t i = G_N_ELEMENTS(keys); i-- > 0;) {
        *key = json_object_get(json_array_get(features, 0), keys[i]) ? keys[i] : *key;
    }
    GPtrArray *ranked = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(features); i++) {
        g_ptr_array_add(ranked, json_array_get(features, i));
    }
    g_ptr_array_sort_values_with_data(ranked, compare_importance, (gpointer)*key);
    return ranked;
}
