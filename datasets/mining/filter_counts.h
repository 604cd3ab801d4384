// The reasons for which commits are dropped, and their counts.
#pragma once

#include "datasets/shards/dataset.h"

// In the order in which the filters apply.
typedef enum {
    FILTER_MERGE,
    FILTER_NO_PARENT,
    FILTER_NO_RTL,
    FILTER_TOO_MANY_IPS,
    FILTER_CHORE,
    FILTER_SHORT_MESSAGE,
    FILTER_MISSING_OBJECTS,
    FILTER_UNREADABLE,
    FILTER_TOO_FEW_CANDIDATES,
    FILTER_NO_BLOCK_CHANGED,
    FILTER_ONLY_ADDS,
    FILTER_TOO_MANY_RELEVANT,
    FILTER_UNPARSED,
    FILTER_UNMAPPED_HUNK,
    FILTER_NO_HUNK,
    FILTER_TOO_MANY_HUNKS,
    FILTER_REJECTED,
    FILTER_UNANSWERED,
    FILTER_MALFORMED,
    FILTER_NON_FUNCTIONAL,
    FILTER_UNCLEAR,
    FILTER_LOW_CONFIDENCE,
    FILTER_NO_SUMMARY,
    FILTER_UNSUPPORTED,
    FILTER_DUPLICATE,
    FILTER_KEPT,
    FILTER_REASON_COUNT
} FilterReason;

// A change is one commit's diff of one IP; each kept change is a request.
typedef struct {
    uint32_t commit_counts[FILTER_REASON_COUNT], change_counts[FILTER_REASON_COUNT];
    uint32_t site_counts[FILTER_REASON_COUNT]; // the same changes, as site requests
} FilterCounts;

const char *filter_reason_get_description(FilterReason reason);

// Each of these logs its counts and returns them as JSON for the manifest.

json_t *filter_counts_report(const FilterCounts *counts);
json_t *filter_counts_report_sites(const FilterCounts *counts);

// `candidate_counts` is [request_count]: each request's block count.
json_t *filter_counts_report_splits(const Request *requests, const uint32_t *candidate_counts,
                                    uint32_t request_count);
