#include "trainer/sites/site_metrics.h"

#include <stdlib.h>

bool site_overlaps_hunk(const Site *site, const Hunk *hunk) {
    return site->file == hunk->file && site->first_line <= hunk->last_line &&
           hunk->first_line <= site->last_line;
}

SiteMetrics site_metrics_compute(const GArray *sites, const Hunk *hunks, uint32_t hunk_count) {
    SiteMetrics metrics = {0};
    g_autofree bool *is_found = g_new0(bool, hunk_count);
    for (guint rank = 0; rank < MIN(sites->len, SITE_MRR_CUTOFF); rank++) {
        const Site *site = &g_array_index(sites, Site, rank);
        bool is_listed = rank < SITE_RECALL_CUTOFF;
        bool hits = false;
        bool has_right_action = false;
        uint32_t distance = UINT32_MAX;
        for (uint32_t i = 0; i < hunk_count; i++) {
            if (!site_overlaps_hunk(site, &hunks[i])) {
                continue;
            }
            hits = true;
            has_right_action |= site->is_insertion == (hunks[i].action == HUNK_INSERT);
            if (site->is_insertion && hunks[i].action == HUNK_INSERT) {
                distance = MIN(distance, labs((long)site->insert_after - hunks[i].first_line));
            }
            metrics.recall += is_listed && !is_found[i] ? 1.0 / hunk_count : 0;
            is_found[i] = true;
        }
        metrics.reciprocal_rank = MAX(metrics.reciprocal_rank, hits / (rank + 1.0));
        if (is_listed) {
            metrics.site_count++;
            metrics.line_count += site->last_line - site->first_line + 1;
            metrics.hit_count += hits;
            metrics.right_action_count += has_right_action;
            metrics.distances[metrics.distance_count] = distance;
            metrics.distance_count += distance != UINT32_MAX;
        }
    }
    return metrics;
}
