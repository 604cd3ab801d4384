// Builds a report on a set of runs: each task's sections, the training curves and the list of runs.
#pragma once

#include "reporting/document.h"
#include "reporting/runs.h"

// Adds a task's sections. `groups` is non-empty and holds the RunGroups whose results.json names
// that task. To add a task, declare its function here and list it in report.c.
typedef Status TaskReport(Document *document, const GPtrArray *groups);
TaskReport report_add_noodle_sections;
TaskReport report_add_netflow_sections;

// Adds a chart of each stage's loss and validation score, from the groups' metrics.jsonl files.
Status report_add_curves(Document *document, const GPtrArray *groups);

typedef struct {
    char *const *paths;    // NULL-terminated
    const char *data_path; // path of the runs' dataset if it has moved, or NULL
    bool include_browser;  // whether the report may contain RTL, requests and their keywords
    const char *reference; // selects the reference row of the ablation tables, or NULL
} ReportOptions;

Status report_build(Document **out, ReportOptions options);
