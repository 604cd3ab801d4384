// Learned query term weights. BM25 weights a word by IDF alone; a gate also uses the word's
// position and usage in the request and, with a text encoder, its contextual embedding.
#pragma once

#include "models/locator/ranker_batch.h"

enum { WORD_GATE_COUNT = 4 }; // per word
enum { GATED_FEATURE_COUNT = 2 * MATCH_FEATURE_COUNT * WORD_GATE_COUNT };

typedef struct {
    Linear hidden, output;
    Tensor *semantic_weight; // NULL without a text encoder
} WordGates;

WordGates word_gates_new(Parameters *parameters, const char *prefix, int embedding_size);

// Returns [node_count, GATED_FEATURE_COUNT]: for each match feature and gate, the gate's sum over
// the matching words; then the same sums mean-centered over the shortlist. File nodes get zeros.
Tensor *word_gates_forward(Tape *tape, const WordGates *gates, const RankerBatch *batch);
