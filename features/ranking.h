// Sorts blocks by score, and computes IR metrics against the relevant blocks as trec_eval does.
#pragma once

#include "rtl/design/design.h"

// Fills `order` [count] with indices by descending score. Ties keep source order; NaN sorts last.
void ranking_sort_indices(uint32_t *order, const float *scores, uint32_t count);

typedef enum {
    METRIC_MRR,
    METRIC_MAP,
    METRIC_RECALL_1,
    METRIC_RECALL_5,
    METRIC_RECALL_10,
    METRIC_HIT_1,
    METRIC_HIT_5,
    METRIC_HIT_10,
    METRIC_RECALL_200_LINES, // fraction of relevant blocks entirely within the first 200 ranked
                             // lines
    METRIC_COUNT
} Metric;
extern const char *const metric_names[]; // "mrr", "map", "recall@1", ... "hit@1", ... NULL

typedef struct {
    double values[METRIC_COUNT];
} Metrics;

// Fills `ranks` [relevant_count] with the 1-based rank of each relevant block in `order`. Returns
// the number that are entirely within the first 200 ranked lines. `order` must list all the
// design's blocks, and `relevant` must be ascending.
uint32_t ranking_find_relevant_ranks(uint32_t *ranks, const Design *design, const uint32_t *order,
                                     const uint32_t *relevant, uint32_t relevant_count);
// `ranks` need not be sorted.
Metrics ranking_compute_metrics(const uint32_t *ranks, uint32_t count,
                                uint32_t within_budget_count);

// Computes only the reciprocal rank, which requires no design.
double ranking_compute_reciprocal_rank(const uint32_t *order, uint32_t count,
                                       const uint32_t *relevant, uint32_t relevant_count);

typedef struct {
    double low, high;
} Interval;

// Returns the 95% bootstrap confidence interval of the mean of `values`, resampling whole `groups`
// (IPs) with a fixed seed. For a paired comparison, pass per-request differences. Both bounds are
// NaN with fewer than two groups.
Interval ranking_bootstrap_interval(const double *values, const char *const *groups, size_t count);
