// Scores of locator runs on one dataset: each ranker's per-request metrics averaged over seeds, and
// paired comparisons between rankers.
#pragma once

#include "datasets/shards/dataset.h"
#include "features/ranking.h"
#include "reporting/runs.h"

typedef struct {
    char *id;
    const char *ip;  // interned
    Metrics metrics; // mean over the runs that ranked this request
    guint run_count;
    guint answer_count; // relevant blocks
} RequestScore;

// Scores of one ranker of one run group on one split.
typedef struct {
    const RunGroup *group;
    const char *ranker; // interned
    Split split;
    guint run_count; // 1 if all runs scored the same, as for a baseline or a shared stage
    Estimate means[METRIC_COUNT]; // only MRR has a confidence interval
    GArray *requests; // of RequestScore, sorted by id; empty for runs without ranks.jsonl
} RankerScores;

typedef struct {
    char *name;        // the dataset's directory name, or derived from its hash
    GPtrArray *groups; // of RunGroup, borrowed
    GPtrArray *scores; // of Scores
} DatasetScores;

// Returns one DatasetScores per dataset, in the order of `groups`.
Status dataset_scores_read_all(GPtrArray **out, const GPtrArray *groups);

// Returns NULL if nothing matches. Of several matches, returns the newest, because runs of an
// earlier config remain on disk.
const RankerScores *dataset_scores_find(const DatasetScores *dataset_scores, const char *name,
                                        const char *ranker, Split split, bool is_anonymized);

// Reads and validates the ranks.jsonl of `run`; returns an empty array if it does not exist.
Status scores_read_ranks(json_t **out, const ReportRun *run);
// `request` is a line of ranks.jsonl that contains `ranker`.
Metrics scores_compute_metrics(const json_t *request, const char *ranker);

// Returns whether `a` and `b` have per-request scores for the same requests.
bool scores_are_paired(const RankerScores *a, const RankerScores *b);

typedef struct {
    Estimate difference; // with its confidence interval
    double p_value;
} PairedComparison;

// Computes the paired difference terms[0] - terms[1] + terms[2] - ... The interval and p-value are
// NaN unless all terms cover the same requests.
PairedComparison scores_compare(const RankerScores *const *terms, size_t term_count, Metric metric);
