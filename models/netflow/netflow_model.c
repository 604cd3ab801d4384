#include "models/netflow/netflow_model.h"

const char *const netflow_kind_names[] = {"logistic", "tree", "forest",  "boosting", "mlp",
                                          "cnn",      "rnn",  "anomaly", "hybrid",   NULL};

void netflow_submodel_clear(NetflowSubmodel *submodel) {
    g_clear_pointer(&submodel->forest, forest_free);
    g_clear_pointer(&submodel->booster, booster_free);
    g_clear_pointer(&submodel->network, feature_network_free);
}

NetflowModel *netflow_model_new(void) {
    NetflowModel *model = g_new0(NetflowModel, 1);
    model->features = features_new();
    model->known_categories = features_new();
    model->benign_depths = g_array_new(FALSE, FALSE, sizeof(float));
    return model;
}

void netflow_model_free(NetflowModel *model) {
    for (NetflowKind kind = 0; kind < NETFLOW_HYBRID; kind++) {
        netflow_submodel_clear(&model->submodels[kind]);
    }
    g_ptr_array_unref(model->features);
    g_ptr_array_unref(model->known_categories);
    g_array_unref(model->benign_depths);
    g_strfreev(model->class_names);
    g_free(model->label_column);
    g_free(model);
}

Status netflow_kind_parse(NetflowKind *kind, const char *name) {
    for (*kind = 0; *kind < NETFLOW_KIND_COUNT; ++*kind) {
        if (g_ascii_strcasecmp(name, netflow_kind_names[*kind]) == 0) {
            return STATUS_OK;
        }
    }
    g_autofree char *valid_names = g_strjoinv(", ", (char **)netflow_kind_names);
    return error_input("the model name must be one of %s, not '%s'", valid_names, name);
}

bool netflow_model_has_kind(const NetflowModel *model, NetflowKind kind) {
    const NetflowSubmodel *submodel = &model->submodels[MIN(kind, NETFLOW_ANOMALY)];
    return submodel->forest || submodel->booster || submodel->network;
}

int netflow_model_get_output_count(const NetflowModel *model, NetflowKind kind) {
    return kind == NETFLOW_ANOMALY ? 2 : (int)g_strv_length(model->class_names);
}

const char *netflow_model_get_output_name(const NetflowModel *model, NetflowKind kind, int output) {
    if (kind == NETFLOW_ANOMALY) {
        return output ? "anomalous" : "normal";
    }
    return model->class_names[output];
}

// Returns the fraction of the sorted benign `depths` that are at most `depth`: an empirical
// p-value.
static double compute_tail_fraction(const GArray *depths, float depth) {
    guint low = 0;
    for (guint high = depths->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(depths, float, middle) <= depth) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return (double)low / depths->len;
}

// With false-positive rate a and tail fraction p, the anomaly score is a / (a + p), which exceeds
// 0.5 exactly when p < a.
static void detect_anomalies(float *probabilities, const NetflowModel *model,
                             const Samples *samples) {
    g_autofree float *depths = g_new(float, samples->row_count);
    forest_predict(depths, model->submodels[NETFLOW_ANOMALY].forest, samples);
    for (int row = 0; row < samples->row_count; row++) {
        double tail_fraction = compute_tail_fraction(model->benign_depths, depths[row]);
        *probabilities++ = (float)(tail_fraction / (model->false_positive_rate + tail_fraction));
        *probabilities++ =
            (float)(model->false_positive_rate / (model->false_positive_rate + tail_fraction));
    }
}

// The hybrid model: multiplies p(benign) by the detector's p(normal), and distributes the removed
// mass over the other classes in proportion to their probabilities.
static void apply_anomaly_scores(float *probabilities, const NetflowModel *model,
                                 const Samples *samples) {
    constexpr float epsilon = 1e-9f; // avoids 0 / 0 when all non-benign probabilities are 0
    int class_count = netflow_model_get_output_count(model, NETFLOW_HYBRID);
    g_autofree float *anomalies = g_new(float, 2 * (size_t)samples->row_count);
    detect_anomalies(anomalies, model, samples);
    for (size_t row = 0; row < (size_t)samples->row_count; row++, probabilities += class_count) {
        float non_benign_sum = 0;
        for (int label = 1; label < class_count; label++) {
            non_benign_sum += probabilities[label] + epsilon;
        }
        probabilities[0] *= anomalies[2 * row];
        for (int label = 1; label < class_count; label++) {
            probabilities[label] =
                (probabilities[label] + epsilon) / non_benign_sum * (1 - probabilities[0]);
        }
    }
}

Status netflow_model_predict(float **probabilities, Tape *tape, const NetflowModel *model,
                             NetflowKind kind, const Samples *samples) {
    const NetflowSubmodel *submodel =
        &model->submodels[kind == NETFLOW_HYBRID ? model->best_kind : kind];
    g_autofree float *result =
        g_new(float, (size_t)samples->row_count *netflow_model_get_output_count(model, kind));
    if (kind == NETFLOW_ANOMALY) {
        detect_anomalies(result, model, samples);
    } else if (submodel->forest) {
        forest_predict(result, submodel->forest, samples);
    } else if (submodel->booster) {
        TRY(booster_predict(result, submodel->booster, samples));
    } else {
        TRY(feature_network_predict(result, tape, submodel->network, samples->values,
                                    samples->row_count));
    }
    if (kind == NETFLOW_HYBRID) {
        apply_anomaly_scores(result, model, samples);
    }
    *probabilities = g_steal_pointer(&result);
    return STATUS_OK;
}
