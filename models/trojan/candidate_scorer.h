// Scores a Trojan candidate from its features, and a design by its highest-scoring candidate.
#pragma once

#include "trojan/candidate_features.h"
#include "trojan/network_features.h"

constexpr double TROJAN_FLAG_THRESHOLD = 0.5; // minimum probability at which a design is flagged

// The network's inputs are the features, then the ReviewMode as a one-hot vector.
enum {
    SCORER_INPUT_SIZE = (int)NETWORK_FEATURE_COUNT + (int)REVIEW_MODE_COUNT,
    SCORER_HIDDEN_SIZE = 16
};

// One tanh layer. All weights are nonnegative, so more evidence never lowers a score.
typedef struct {
    float hidden_weights[SCORER_INPUT_SIZE][SCORER_HIDDEN_SIZE];
    float hidden_biases[SCORER_HIDDEN_SIZE];
    float output_weights[SCORER_HIDDEN_SIZE];
    float biases[REVIEW_MODE_COUNT]; // added to the logit of a design's top candidate
    float size_weight;               // see score_network_compute_size_penalty
} ScoreNetwork;

typedef struct {
    float weights[CANDIDATE_FEATURE_COUNT]; // of a logistic regression, which `task: noodle` trains
    float bias;
    bool has_network; // if true, `network` gives the scores of `places`
    ScoreNetwork network;
} CandidateScorer;

// Returns the regression's probability for a design whose top candidate has `features`.
float candidate_scorer_compute_score(const CandidateScorer *scorer, const float *features);
// Returns the maximum score over `feature_rows`, an array of float[CANDIDATE_FEATURE_COUNT].
float candidate_scorer_compute_max_score(const CandidateScorer *scorer, const GArray *feature_rows);

// `inputs` is [SCORER_INPUT_SIZE]. A NULL `candidate` stands for a design that has none.
void score_network_make_inputs(float *inputs, const TrojanCandidate *candidate, ReviewMode mode);
float score_network_compute_logit(const ScoreNetwork *network, const float *inputs);
// Returns what a design's logit loses, since the maximum of more candidates is higher by chance.
float score_network_compute_size_penalty(const ScoreNetwork *network, size_t candidate_count);

// Returns one logit per TrojanCandidate, followed by the logit of a design that has none. The
// caller frees the array.
float *candidate_scorer_compute_logits(const CandidateScorer *scorer, const GArray *candidates,
                                       ReviewMode mode);
// Returns the probability of a design or module with `candidate_count` candidates, whose highest
// logit is `logit`.
float candidate_scorer_compute_probability(const CandidateScorer *scorer, float logit,
                                           size_t candidate_count, ReviewMode mode);
// Returns the probability of the design if each logit of candidate_scorer_compute_logits were its
// highest. The caller frees the array.
float *candidate_scorer_score_all(const CandidateScorer *scorer, const GArray *candidates,
                                  ReviewMode mode);
float candidate_scorer_score_design(const CandidateScorer *scorer, const GArray *candidates);
