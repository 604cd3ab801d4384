// Finds finished runs under a set of directories, and groups those that differ only by seed or
// fold.
#pragma once

#include "base/json.h"
#include "reporting/statistics.h"

typedef struct {
    char *directory;
    json_t *results; // results.json
    json_t *record;  // run.json, or NULL
} ReportRun;

typedef struct {
    char *name;            // "name" in results.json, or derived from the directory name
    char *label;           // `name`, made unique among groups of the same task and data
    const char *task;      // "task" in results.json; defaults to "locating"
    const char *data_hash; // from results.json or run.json; defaults to ""
    char *dataset_name;    // basename of the data path, or derived from `data_hash`
    bool is_anonymized;
    const char *start_time; // start time of the newest run, in a sortable format; "" for evals
    json_t *settings;       // "identity" in run.json, without the seed and fold
    GPtrArray *runs;        // of ReportRun, by ascending seed
} RunGroup;

typedef struct {
    GPtrArray *groups;           // of RunGroup, in the order of `paths`, then by name
    GPtrArray *statistics_paths; // paths of the statistics.json files found
} ReportRuns;

// `paths` is NULL-terminated. Fails if any path contains no finished run.
Status report_runs_find(ReportRuns *out, char *const *paths);
void report_runs_clear(ReportRuns *runs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReportRuns, report_runs_clear)

// Returns the number at a key path, or NaN: report_get_number(results, "test", "auc").
#define report_get_number(root, ...)                                                               \
    report_get_number_at(root, (const char *const[]){__VA_ARGS__, NULL})
double report_get_number_at(const json_t *root, const char *const *keys);

// Returns the string at `key`, or `default_value` if it is missing or empty.
const char *report_get_string(const json_t *object, const char *key, const char *default_value);

// Returns the mean and standard deviation of the number at a key path, over the group's
// results.json files that have it.
#define run_group_compute_mean(group, ...)                                                         \
    run_group_compute_mean_at(group, (const char *const[]){__VA_ARGS__, NULL})
Estimate run_group_compute_mean_at(const RunGroup *group, const char *const *keys);

// Parses the JSON Lines file `file_name` of `run` into an array, which is empty if the file does
// not exist.
Status report_run_read_lines(json_t **out, const ReportRun *run, const char *file_name);
