// The report sections for locator runs.
#pragma once

#include "reporting/document.h"
#include "reporting/scores.h"

// Column heading of each metric. Rates are displayed as percentages, as in the paper.
extern const char *const metric_headings[METRIC_COUNT];
Estimate report_get_display_metric(const RankerScores *scores,
                                   Metric metric); // NaN if `scores` is NULL
// Adds a cell with the run count, then one for each of the first `metric_count` metrics.
void report_add_metric_cells(Table *table, const RankerScores *scores, Metric metric_count);
// Adds two cells: the difference with its confidence interval, and the p-value.
void report_add_comparison_cells(Table *table, PairedComparison comparison);
#define PAIRED_TEST_NOTE                                                                           \
    "Intervals are 95%% and resample whole IPs. The p-values are two-sided, flip the signs of "    \
    "whole IPs, and are not corrected for the number of rows. Both use each request's mean over "  \
    "the runs."

// Adds the scores of all runs and baselines on one dataset.
void report_add_locator_section(Document *document, const DatasetScores *dataset_scores);

// Read from the group's first run whose cost.json has the latency, or else from the last run that
// has a cost.json. Missing values are NaN.
typedef struct {
    double million_parameters, latency_ms;
    const char *device; // interned, or NULL
} ModelCost;
Status model_cost_read(ModelCost *out, const RunGroup *group, const char *ranker);
Status report_add_cost_table(Document *document, const DatasetScores *dataset_scores);

// Adds the paper's Figure 4 for the first run of `group`: clusters of router weights and their
// keywords. File names start with `prefix`. `*table` receives the table, so that the caller can add
// rows, or NULL if the run has no weights to cluster.
Status report_add_routing_analysis(Table **table, Document *document, const RunGroup *group,
                                   const char *prefix);

// Adds an interactive browser of each request's hits and misses, if the dataset is available.
// `data_path` is the --data argument, or NULL; `*is_data_used` is set if it is the dataset of
// `dataset_scores`.
Status report_add_browser(bool *is_data_used, Document *document,
                          const DatasetScores *dataset_scores, const char *data_path);

// Adds the paper's tables and figures next to our results, if one of `datasets` (of DatasetScores)
// has a run of the paper's model. `*selected` receives that entry, or NULL. `statistics_paths`
// lists statistics.json files.
Status report_add_paper_comparison(const DatasetScores **selected, Document *document,
                                   const GPtrArray *datasets, const GPtrArray *statistics_paths);
