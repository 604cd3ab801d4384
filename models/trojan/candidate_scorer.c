#include "models/trojan/candidate_scorer.h"

#include <math.h>
#include <string.h>

constexpr float SMALL_CANDIDATE_COUNT = 8; // below it, size hardly counts

static double compute_linear_logit(const CandidateScorer *scorer, const float *features) {
    double logit = scorer->bias;
    for (int i = 0; i < CANDIDATE_FEATURE_COUNT; i++) {
        logit += (double)scorer->weights[i] * features[i];
    }
    return logit;
}

static float compute_sigmoid(double logit) {
    return (float)(1 / (1 + exp(-logit)));
}

float candidate_scorer_compute_score(const CandidateScorer *scorer, const float *features) {
    return compute_sigmoid(compute_linear_logit(scorer, features));
}

float candidate_scorer_compute_max_score(const CandidateScorer *scorer,
                                         const GArray *feature_rows) {
    float max_score = 0;
    for (size_t i = 0; i < feature_rows->len; i++) {
        max_score = fmaxf(max_score,
                          candidate_scorer_compute_score(scorer, (const float *)feature_rows->data +
                                                                     i * CANDIDATE_FEATURE_COUNT));
    }
    return max_score;
}

void score_network_make_inputs(float *inputs, const TrojanCandidate *candidate, ReviewMode mode) {
    memset(inputs, 0, SCORER_INPUT_SIZE * sizeof *inputs);
    if (candidate) {
        candidate_compute_network_features(inputs, candidate, mode);
    }
    inputs[(int)NETWORK_FEATURE_COUNT + (int)mode] = 1;
}

float score_network_compute_logit(const ScoreNetwork *network, const float *inputs) {
    float sums[SCORER_HIDDEN_SIZE] = {0};
    for (int i = 0; i < SCORER_INPUT_SIZE; i++) {
        for (int unit = 0; unit < SCORER_HIDDEN_SIZE; unit++) {
            sums[unit] += network->hidden_weights[i][unit] * inputs[i];
        }
    }
    float logit = 0;
    for (int unit = 0; unit < SCORER_HIDDEN_SIZE; unit++) {
        logit += network->output_weights[unit] * tanhf(sums[unit] + network->hidden_biases[unit]);
    }
    return logit;
}

float score_network_compute_size_penalty(const ScoreNetwork *network, size_t candidate_count) {
    return network->size_weight * log1pf((float)candidate_count / SMALL_CANDIDATE_COUNT);
}

float *candidate_scorer_compute_logits(const CandidateScorer *scorer, const GArray *candidates,
                                       ReviewMode mode) {
    float *logits = g_new(float, candidates->len + 1);
    for (guint i = 0; i <= candidates->len; i++) {
        const TrojanCandidate *candidate =
            i < candidates->len ? &g_array_index(candidates, TrojanCandidate, i) : NULL;
        float inputs[SCORER_INPUT_SIZE] = {0};
        if (scorer->has_network) {
            score_network_make_inputs(inputs, candidate, mode);
        } else if (candidate) {
            candidate_compute_features(inputs, candidate);
        }
        logits[i] = scorer->has_network ? score_network_compute_logit(&scorer->network, inputs)
                                        : (float)compute_linear_logit(scorer, inputs);
    }
    return logits;
}

float candidate_scorer_compute_probability(const CandidateScorer *scorer, float logit,
                                           size_t candidate_count, ReviewMode mode) {
    const ScoreNetwork *network = &scorer->network;
    return compute_sigmoid(scorer->has_network
                               ? logit + network->biases[mode] -
                                     score_network_compute_size_penalty(network, candidate_count)
                               : logit);
}

float *candidate_scorer_score_all(const CandidateScorer *scorer, const GArray *candidates,
                                  ReviewMode mode) {
    float *scores = candidate_scorer_compute_logits(scorer, candidates, mode);
    for (guint i = 0; i <= candidates->len; i++) {
        scores[i] = candidate_scorer_compute_probability(scorer, scores[i], candidates->len, mode);
    }
    return scores;
}

float candidate_scorer_score_design(const CandidateScorer *scorer, const GArray *candidates) {
    g_autofree float *scores = candidate_scorer_score_all(scorer, candidates, REVIEW_DESIGN);
    float max_score = 0;
    for (guint i = 0; i <= candidates->len; i++) {
        max_score = fmaxf(max_score, scores[i]);
    }
    return max_score;
}
