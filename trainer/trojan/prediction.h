// A screener's prediction for one held-out labeled design.
#pragma once

#include "base/json.h"
#include "models/trojan/screener.h"
#include "trainer/trojan/design_analysis.h"

#define DESIGN_PREDICTIONS_FILE_NAME "predictions.jsonl"

enum { CONTROL_SIZE = METHOD_COUNT, CONTROL_TOKENS, PREDICTION_COLUMN_COUNT };
const char *design_prediction_get_column_name(int column); // a method's name, "size" or "tokens"

typedef struct {
    const LabeledDesign *design;
    float probabilities[PREDICTION_COLUMN_COUNT]; // a control's entry is NaN until it is computed
    bool in_prediction_set[METHOD_COUNT][CLASS_COUNT]; // the conformal prediction sets
    int trojan_rank; // 1-based rank of the first Trojan line among the top five findings, or 0
} DesignPrediction;

DesignPrediction design_prediction_compute(const Screener *screener, const LabeledDesign *design,
                                           const MethodProbabilities *probabilities,
                                           Combiner combiner, double confidence);

// Returns {"design", "infected", "rank"} and each column's probability.
json_t *design_prediction_to_json(const DesignPrediction *prediction);
