// Compares a list of sites with a request's hunks.
#pragma once

#include "datasets/shards/dataset.h"
#include "features/sites/site_selection.h"

enum { SITE_MRR_CUTOFF = 50, SITE_RECALL_CUTOFF = 10 };

// All but the reciprocal rank cover the first SITE_RECALL_CUTOFF sites.
typedef struct {
    double reciprocal_rank, recall;
    uint32_t site_count, line_count;
    uint32_t hit_count, right_action_count; // sites that overlap a hunk, and one of their action
    // For each insertion site that overlaps an insertion: the lines between the two.
    uint32_t distances[SITE_RECALL_CUTOFF], distance_count;
} SiteMetrics;

// `sites` is an array of Site, best first.
SiteMetrics site_metrics_compute(const GArray *sites, const Hunk *hunks, uint32_t hunk_count);

bool site_overlaps_hunk(const Site *site, const Hunk *hunk);
