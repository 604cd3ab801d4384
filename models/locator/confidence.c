#include "models/locator/confidence.h"

#include "features/ranker/ranking_features.h"

#include <math.h>
#include <string.h>

enum { INPUT_TOP_LOG_ODDS, INPUT_BIAS, INPUT_STEMS, INPUT_BIGRAMS, INPUT_LENGTH };
static constexpr int EPOCH_COUNT = 2000;

static constexpr double l2_penalty = 0.5;

ConfidenceSample confidence_make_sample(const float *scores, const uint32_t *order,
                                        uint32_t block_count, const uint8_t *features) {
    ConfidenceSample sample = {.inputs[INPUT_BIAS] = 1};
    float *inputs = sample.inputs;
    double masses[2] = {0}; // unnormalized softmax mass of the top k, and of the rest
    for (uint32_t rank = 0; rank < block_count; rank++) {
        masses[rank >= CONFIDENCE_TOP_K] += exp((double)scores[order[rank]] - scores[order[0]]);
        if (rank < CONFIDENCE_TOP_K) {
            MatchScore match_score = ranking_features_get_match_score(features, order[rank]);
            inputs[INPUT_STEMS] = MAX(inputs[INPUT_STEMS], match_score.stems);
            inputs[INPUT_BIGRAMS] = MAX(inputs[INPUT_BIGRAMS], match_score.bigrams);
            inputs[INPUT_LENGTH] = match_score.request_length;
        }
    }
    inputs[INPUT_STEMS] =
        logf(inputs[INPUT_STEMS] + 0.02f); // the logarithm separates no match from a weak match
    inputs[INPUT_TOP_LOG_ODDS] = (float)MIN(log(masses[0] / masses[1]), 5.0);
    return sample;
}

double confidence_predict(const float *weights, const ConfidenceSample *sample) {
    double logit = sample->inputs[INPUT_TOP_LOG_ODDS];
    for (int i = 0; i < CONFIDENCE_INPUT_COUNT; i++) {
        logit += (double)weights[i] * sample->inputs[i];
    }
    return 1 / (1 + exp(-logit));
}

// Coordinate descent. Each sample's second derivative is at most x^2 / 4, so no step overshoots.
void confidence_fit(float *weights, const ConfidenceSample *samples, size_t count) {
    float initial_weights[CONFIDENCE_INPUT_COUNT];
    memcpy(initial_weights, weights, sizeof initial_weights);
    for (int step = 0; step < EPOCH_COUNT * CONFIDENCE_INPUT_COUNT; step++) {
        int i = step % CONFIDENCE_INPUT_COUNT;
        double gradient = l2_penalty * (weights[i] - initial_weights[i]);
        double curvature = l2_penalty;
        for (size_t j = 0; j < count; j++) {
            double x = samples[j].inputs[i];
            gradient += (confidence_predict(weights, &samples[j]) - samples[j].label) * x;
            curvature += x * x / 4;
        }
        weights[i] -= (float)(gradient / curvature);
    }
}
