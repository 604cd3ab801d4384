// Ranks each request's candidates with the model, its views and the baselines, and computes the
// metrics.
#pragma once

#include "features/ranking.h"
#include "trainer/locator/keywords.h"
#include "trainer/locator/rankers.h"

typedef struct {
    Metrics by_ranker[RANKER_COUNT];
} RequestMetrics;

// Options of evaluate_requests, which is collective and returns one RequestMetrics (owned by the
// caller) for each of `requests`, filled for `rankers`. The embeddings that they need must be
// ready. If `writes_files`, rank 0 writes the model's rankings to `trec_stream` and one JSON line
// per request to `ranks_stream`.
typedef struct {
    const RequestSet *requests;
    RankerSet rankers;
    bool writes_files;
    FILE *trec_stream, *ranks_stream;
    const Keywords *keywords; // if not NULL, each line also has the router's weights and keywords
} EvaluateOptions;
Status evaluate_requests(RequestMetrics **out, Experiment *experiment, EvaluateOptions options);

Metrics evaluate_compute_mean(const RequestMetrics *metrics, uint32_t request_count, Ranker ranker);
