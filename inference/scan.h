// Screens one design for hardware Trojans and ranks the lines to review.
#pragma once

#include "inference/scan_baseline.h"
#include "inference/scan_changes.h"
#include "models/trojan/screener.h"
#include "trojan/findings.h"

typedef struct {
    char *const *paths;
    char *const *trusted_paths;                        // a trusted version's paths, or NULL
    char *const *defines, *const *include_directories; // may be NULL
    const char *model_path; // a run directory or a model file; NULL for the built-in model
    ScreenerMethod method;
    Combiner combiner;
    double confidence;
    int max_findings;                           // maximum number of findings; 0 for no limit
    char *const *exclude, *const *allowed_gaps; // see path_matches_patterns
    const Unread *list_gaps;                    // sources that the file lists skipped; may be NULL
    bool fails_on_gaps;
    const char
        *trusted_revision;     // `paths` at this Git revision are the trusted version; may be NULL
    const char *baseline_path; // may be NULL
} ScanOptions;

// A source line to review.
typedef struct {
    const Block *block;
    uint32_t line;
    float score;
    const char *rule; // one of scan_rules
    GStrv reasons;
    char fingerprint[FINGERPRINT_DIGITS + 1];
    const char *justification; // the baseline's reason for accepting it, or NULL
} ScanFinding;

typedef struct {
    const Block *block; // its first
    Verdict verdict;    // as if the module were a design of its own
} ScanModule;

typedef struct {
    ScanOptions options;
    ReviewMode mode;
    Verdict verdict;                       // its set is never only CLASS_CLEAN if there are gaps
    guint calibration_counts[CLASS_COUNT]; // calibration designs per class
    guint min_calibration_count;           // calibration designs needed to reject a class
    bool has_change_calibration;
    GArray *findings, *accepted_findings; // of ScanFinding, by descending score
    GArray *modules;                      // of ScanModule, by descending probability
    GArray *changes;                      // of ScanChange; NULL without a trusted version
    bool lacks_paths;                     // the search for new paths reached its limit
    GHashTable *baseline;                 // see scan_baseline_read; NULL without one
    Unread unread;
    Circuit *circuit;
} ScanResult;

// The caller clears `result` afterwards, even on failure.
Status scan_design(ScanResult *result, const ScanOptions *options);
void scan_result_clear(ScanResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScanResult, scan_result_clear)

// With options.fails_on_gaps, returns the first gap that is not accepted; otherwise NULL.
const UnreadEntry *scan_find_blocking_gap(const ScanResult *result);

// scan_reasons.c
typedef struct {
    const char *id, *description;
} ScanRule;
extern const ScanRule scan_rules[]; // terminated by {0}

// `changes` may be NULL unless the candidate is a leak.
ScanFinding scan_explain_finding(const Circuit *circuit, const Finding *finding,
                                 const GArray *changes);

// scan_findings.c: sets the findings and the modules of `result`, and returns the verdict of
// METHOD_CANDIDATES.
Verdict scan_judge_candidates(ScanResult *result, const Screener *screener,
                              const GArray *candidates);

// scan_formats.c
char *scan_to_text(const ScanResult *result);
json_t *scan_to_json(const ScanResult *result);
// The members that JSON and SARIF share.
json_t *scan_make_summary(const ScanResult *result);

// scan_sarif.c
json_t *scan_to_sarif(const ScanResult *result);
