// Two-stage ranking: a feature ranker scores the whole design, and a reranker rescores the top k,
// optionally with a text encoder.
#pragma once

#include "features/ranker/inverted_index.h"
#include "models/locator/feature_ranker.h"
#include "models/locator/text_view.h"

typedef struct {
    FeatureRanker *ranker;
    FeatureRanker *reranker; // may be NULL
    TextView *text;          // may be NULL
    int shortlist_size;      // k
} Cascade;

// The weights are allocated but uninitialized. If `config` has a text encoder, loads `base` and
// sets the fields of `config` that its files determine.
Status cascade_new(Cascade **out, Device *device, LocatorConfig *config, const char *base);
void cascade_free(Cascade *cascade);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cascade, cascade_free)

// Runs the first stage. Fills `shortlist`, and `scores` with one score per block of the design.
Status cascade_build_shortlist(RankerInput *shortlist, float *scores, Tape *tape,
                               const Cascade *cascade, const InvertedIndex *index,
                               const char *request);

// The additive terms of a block's score. Each has zero mean over the shortlist.
typedef struct {
    float feature_score;  // the first-stage score
    float lexical_score;  // the reranker's contribution without the text encoder's cosines
    float semantic_score; // the contribution of those cosines
} ScoreTerms;

// Any member except `scores` may be NULL. The arrays have one element per block of the design.
typedef struct {
    float *scores;
    ScoreTerms *score_terms;
    double *confidence;
} CascadeOutput;

Status cascade_score_blocks(CascadeOutput output, Tape *tape, const Cascade *cascade,
                            const InvertedIndex *index, const char *request);
