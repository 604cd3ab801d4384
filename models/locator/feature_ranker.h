// The feature ranker (learning to rank): a small GATv2 over blocks and their files, whose node
// features are match scores against the request. It has no vocabulary, so it transfers to new
// chips. One instance ranks a whole design; another, with word gates, reranks a shortlist.
#pragma once

#include "models/locator/word_gates.h"

enum { MAX_ENSEMBLE_SIZE = 16 };

// Ensemble members are initialized independently and trained together; their scores are averaged.
typedef struct {
    WordGates gates; // reranker only
    GraphNetwork network;
    Linear hidden;
    Tensor *output;
} EnsembleMember;

typedef struct {
    FeatureRankerConfig config;
    RankerInputKind input_kind;
    Parameters *parameters;
    EnsembleMember members[MAX_ENSEMBLE_SIZE];
    Tensor *confidence_weights; // fitted after training
} FeatureRanker;

// The weights are allocated but uninitialized.
Status feature_ranker_new(FeatureRanker **out, Device *device, FeatureRankerConfig config,
                          RankerInputKind input_kind);
void feature_ranker_free(FeatureRanker *ranker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FeatureRanker, feature_ranker_free)

// Returns one ensemble member's scores, [1, node_count].
Tensor *feature_ranker_forward(Tape *tape, const FeatureRanker *ranker, int member_index,
                               const RankerBatch *batch);

// Fills `scores` with each block's ensemble mean. For a shortlist, interpolates with the
// first-stage scores.
Status feature_ranker_score_blocks(float *scores, Tape *tape, const FeatureRanker *ranker,
                                   const RankerInput *input);

// Builds the adjacency of `input` once, for any number of inputs with the same edges. Thread-safe.
PackedGraph *feature_ranker_pack_graph(const FeatureRanker *ranker, const Device *device,
                                       uint32_t id, const RankerInput *input);
// Like feature_ranker_score_blocks, where `graph` is the adjacency of `input`, or NULL.
Status feature_ranker_score_on_graph(float *scores, Tape *tape, const FeatureRanker *ranker,
                                     const RankerInput *input, PackedGraph *graph);

// Sets `confidence` to the probability that the top k by `scores` contain a relevant block.
Status feature_ranker_predict_confidence(double *confidence, Tape *tape,
                                         const FeatureRanker *ranker, const RankerInput *input,
                                         const float *scores);
