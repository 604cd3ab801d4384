// The steps from a request to sites, shared by `locate` and by evaluation.
#pragma once

#include "models/locator/confidence.h"
#include "models/locator/site_ranker.h"

enum { SITE_CANDIDATE_COUNT = 3072 };

// Returns the candidates, by descending priority, and sets `count`. The caller frees them.
uint32_t *site_candidates_select(uint32_t *count, const SiteEvidence *evidence);
void site_candidates_sort(uint32_t *items, uint32_t count); // into ascending order

typedef struct {
    SiteEvidence *evidence;
    ItemShares *items; // [count]: the candidates, ascending; their shares sum to 1
    uint32_t count;
} SitePrediction;

// `cited_items` is an ascending array of uint32_t, or NULL. They become candidates, with a bonus.
Status site_prediction_compute(SitePrediction *out, Tape *tape, const SiteRanker *ranker,
                               const SiteIndex *index, const char *request,
                               const GArray *cited_items);
void site_prediction_clear(SitePrediction *prediction);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SitePrediction, site_prediction_clear)

// The confidence model's input for the first CONFIDENCE_TOP_K of `sites`, an array of Site.
ConfidenceSample site_prediction_sample_sites(const SitePrediction *prediction,
                                              const GArray *sites);
// The same for the blocks with `scores` [count], which `order` sorts.
ConfidenceSample site_prediction_sample_blocks(const SitePrediction *prediction,
                                               const float *scores, const uint32_t *order,
                                               uint32_t count);
Status site_ranker_predict_confidence(double *confidence, Tape *tape, const SiteRanker *ranker,
                                      ConfidenceList list, const ConfidenceSample *sample);
