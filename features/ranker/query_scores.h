// BM25 scores of a request against the fields of an inverted index.
#pragma once

#include "features/ranker/inverted_index.h"

enum { MAX_SPECS_PER_FIELD = 4 }; // with the same term kind

typedef struct {
    Field field;
    TermKind kind;
    uint32_t query;     // selects one of the queries
    bool presence_only; // ignores term frequency and document length
} ScoreSpec;

// Sets scores[i] to the score of each document of specs[i].field, for i < spec_count; the caller
// frees each. A term is looked up once, however many `queries` [query_count] and specs use it.
void query_scores_compute(float **scores, const InvertedIndex *index, const ScoreSpec *specs,
                          size_t spec_count, const Terms *queries, uint32_t query_count);
