// Runs the site ranker and the baselines on a corpus's requests.
#pragma once

#include "models/locator/locator.h"
#include "models/locator/site_prediction.h"
#include "trainer/sites/site_metrics.h"
#include "trainer/sites/wordings.h"

typedef enum {
    SITE_METHOD_MODEL, // as in `locate`: fused with the block model, if there is one
    SITE_METHOD_ALONE,
    SITE_METHOD_BLOCKS, // the block model, with each block shown by its best window
    SITE_METHOD_BM25,
    SITE_METHOD_COUNT
} SiteMethod;

typedef struct {
    const Project *project;
    const Request *request;
    SiteMetrics metrics[SITE_METHOD_COUNT];
    double block_reciprocal_ranks[SITE_METHOD_BM25]; // of MODEL and BLOCKS; NaN without an answer
    ConfidenceSample samples[CONFIDENCE_LIST_COUNT];
    double confidences[CONFIDENCE_LIST_COUNT];
    json_t *
        sites; // the model's first SITE_RECALL_CUTOFF, each with its "hunks"; NULL unless requested
} SiteOutcome;

typedef struct {
    Tape *tape;
    const SiteRanker *ranker;
    const Cascade *block_model; // may be NULL
    Split split;
    Wording wording;
    uint32_t max_requests; // per project; 0 means all
    bool lists_sites;
} SiteEvaluation;

// Returns an empty array of SiteOutcome, which frees its elements.
GArray *site_outcomes_new(void);
// Appends to `outcomes`.
Status site_evaluation_run(GArray *outcomes, const SiteCorpus *corpus, SiteEvaluation evaluation);
