#include "trainer/trojan/prediction.h"

#include "trojan/findings.h"

#include <math.h>

constexpr int MAX_RANKED_FINDINGS = 5;

const char *design_prediction_get_column_name(int column) {
    return column < METHOD_COUNT    ? method_names[column]
           : column == CONTROL_SIZE ? "size"
                                    : "tokens";
}

static int find_first_trojan_rank(const CandidateScorer *scorer, const LabeledDesign *design) {
    if (!design->is_infected || !design->analysis->clean_lines) {
        return 0;
    }
    g_autofree float *scores =
        candidate_scorer_score_all(scorer, design->analysis->candidates, REVIEW_DESIGN);
    g_autoptr(GArray) findings = findings_rank(
        design->analysis->circuit, design->analysis->candidates, scores, MAX_RANKED_FINDINGS);
    for (guint i = 0; i < findings->len; i++) {
        if (design_is_trojan_cell(design, g_array_index(findings, Finding, i).cell)) {
            return (int)i + 1;
        }
    }
    return 0;
}

DesignPrediction design_prediction_compute(const Screener *screener, const LabeledDesign *design,
                                           const MethodProbabilities *probabilities,
                                           Combiner combiner, double confidence) {
    DesignPrediction prediction = {.design = design,
                                   .probabilities = {[CONTROL_SIZE] = NAN, [CONTROL_TOKENS] = NAN},
                                   .trojan_rank =
                                       find_first_trojan_rank(&screener->candidate_scorer, design)};
    for (int method = 0; method < METHOD_COUNT; method++) {
        prediction.probabilities[method] = probabilities->by_method[method];
        for (int label = 0; label < CLASS_COUNT; label++) {
            double p_value =
                screener_compute_p_value(screener, probabilities, method, label, combiner);
            prediction.in_prediction_set[method][label] =
                conformal_is_in_prediction_set(p_value, confidence);
        }
    }
    return prediction;
}

json_t *design_prediction_to_json(const DesignPrediction *prediction) {
    json_t *object =
        json_pack("{s:o, s:b, s:i}", "design", json_make_string(prediction->design->name),
                  "infected", prediction->design->is_infected, "rank", prediction->trojan_rank);
    for (int column = 0; column < PREDICTION_COLUMN_COUNT; column++) {
        if (!isnan(prediction->probabilities[column])) {
            json_object_set_new(object, design_prediction_get_column_name(column),
                                json_make_number(prediction->probabilities[column]));
        }
    }
    return object;
}
