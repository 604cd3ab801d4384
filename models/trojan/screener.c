#include "models/trojan/screener.h"

#include <string.h>

const char *const method_names[] = {"graph",  "tabular", "early", "late",
                                    "noodle", "places",  "joint", NULL};

Span screener_get_columns(ScreenerConfig config, ScreenerMethod method) {
    uint32_t embedding_size = dataflow_encoder_get_output_size(config.graph);
    uint32_t first = method == METHOD_TABULAR ? embedding_size : 0;
    return (Span){first,
                  embedding_size + (method == METHOD_GRAPH ? 0 : BRANCH_FEATURE_COUNT) - first};
}

Status screener_new(Screener **out, Device *device, ScreenerConfig config) {
    g_autoptr(Screener) screener = g_new0(Screener, 1);
    screener->config = config;
    for (int method = 0; method < METHOD_COUNT; method++) {
        screener->calibrations[method] = calibration_new();
    }
    screener->change_calibration = calibration_new();
    TRY(dataflow_encoder_init(&screener->encoder, device, config.graph));
    for (int method = 0; method < CNN_COUNT; method++) {
        TRY(feature_network_new(
            &screener->cnns[method], device,
            (FeatureNetworkConfig){.kind = NETWORK_CNN,
                                   .input_size = (int)screener_get_columns(config, method).count,
                                   .class_count = CLASS_COUNT,
                                   .hidden_size = config.hidden_size,
                                   .channel_count = config.channel_count,
                                   .dropout = config.dropout}));
    }
    *out = g_steal_pointer(&screener);
    return STATUS_OK;
}

void screener_free(Screener *screener) {
    parameters_free(screener->encoder.parameters);
    for (int method = 0; method < CNN_COUNT; method++) {
        g_clear_pointer(&screener->cnns[method], feature_network_free);
    }
    for (int method = 0; method < METHOD_COUNT; method++) {
        calibration_clear(&screener->calibrations[method]);
    }
    calibration_clear(&screener->change_calibration);
    g_free(screener);
}

Status screener_compute_features(float *features, Tape *tape, const Screener *screener,
                                 const DataflowGraph *graph, const float *branch_features) {
    memcpy(features + dataflow_encoder_get_output_size(screener->config.graph), branch_features,
           BRANCH_FEATURE_COUNT * sizeof *features);
    tape_begin(tape, false);
    return tape_read(features, tape,
                     dataflow_encoder_forward(tape, &screener->encoder, &graph, 1, NULL));
}

Status screener_predict_probabilities(MethodProbabilities *probabilities, Tape *tape,
                                      const Screener *screener, const float *features) {
    for (int method = 0; method < CNN_COUNT; method++) {
        float class_probabilities[CLASS_COUNT];
        TRY(feature_network_predict(class_probabilities, tape, screener->cnns[method],
                                    features + screener_get_columns(screener->config, method).first,
                                    1));
        probabilities->by_method[method] = class_probabilities[CLASS_TROJAN];
    }
    probabilities->by_method[METHOD_LATE] =
        (probabilities->by_method[METHOD_GRAPH] + probabilities->by_method[METHOD_TABULAR]) / 2;
    probabilities->by_method[METHOD_NOODLE] = probabilities->by_method[screener->best_method];
    probabilities->by_method[METHOD_JOINT] =
        (probabilities->by_method[METHOD_NOODLE] + probabilities->by_method[METHOD_CANDIDATES]) / 2;
    return STATUS_OK;
}

double screener_compute_p_value(const Screener *screener, const MethodProbabilities *probabilities,
                                ScreenerMethod method, int label, Combiner combiner) {
    method = method == METHOD_NOODLE ? screener->best_method : method;
    if (method != METHOD_LATE) {
        return conformal_compute_p_value(&screener->calibrations[method], label,
                                         probabilities->by_method[method]);
    }
    double p_values[] = {
        screener_compute_p_value(screener, probabilities, METHOD_GRAPH, label, combiner),
        screener_compute_p_value(screener, probabilities, METHOD_TABULAR, label, combiner)};
    return conformal_combine_p_values(combiner, p_values, G_N_ELEMENTS(p_values));
}

int screener_get_min_calibration_count(const Screener *screener, ScreenerMethod method,
                                       Combiner combiner, double confidence) {
    if ((method == METHOD_NOODLE ? screener->best_method : method) != METHOD_LATE) {
        return conformal_get_min_calibration_count(confidence);
    }
    for (int count = 1;; count++) {
        double min_p_values[] = {1 / (count + 1.0), 1 / (count + 1.0)};
        if (!conformal_is_in_prediction_set(conformal_combine_p_values(combiner, min_p_values, 2),
                                            confidence)) {
            return count;
        }
    }
}

const Calibration *screener_get_candidate_calibration(const Screener *screener, ReviewMode mode) {
    return mode == REVIEW_CHANGE && screener->candidate_scorer.has_network
               ? &screener->change_calibration
               : &screener->calibrations[METHOD_CANDIDATES];
}

Verdict screener_compute_verdict(const Screener *screener, float logit, size_t candidate_count,
                                 ReviewMode mode, double confidence) {
    float probability = candidate_scorer_compute_probability(&screener->candidate_scorer, logit,
                                                             candidate_count, mode);
    Verdict verdict = {.probability = probability};
    for (int label = 0; label < CLASS_COUNT; label++) {
        verdict.p_values[label] = conformal_compute_p_value(
            screener_get_candidate_calibration(screener, mode), label, probability);
        verdict.in_prediction_set[label] =
            conformal_is_in_prediction_set(verdict.p_values[label], confidence);
    }
    return verdict;
}
