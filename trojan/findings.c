#include "trojan/findings.h"

constexpr uint32_t MAX_REPORTED_PAYLOADS = 2;

// Orders by descending score, then by descending payload count, then by candidate index.
static int compare_findings(const void *first, const void *second) {
    const Finding *a = first;
    const Finding *b = second;
    if (a->score != b->score) {
        return a->score > b->score ? -1 : 1;
    }
    int order = (int)b->candidate->impact.payload_count - (int)a->candidate->impact.payload_count;
    return order ? order : (a->candidate > b->candidate) - (a->candidate < b->candidate);
}

static void add_unique_finding(GArray *findings, GHashTable *seen_lines, const Circuit *circuit,
                               Finding finding) {
    if (g_hash_table_add(seen_lines,
                         GSIZE_TO_POINTER(circuit_make_line_key(circuit, finding.cell)))) {
        array_push(findings, &finding);
    }
}

GArray *findings_rank(const Circuit *circuit, const GArray *candidates, const float *scores,
                      int max_count) {
    g_autoptr(GArray) sorted = ARRAY_NEW(Finding);
    for (guint i = 0; i < candidates->len; i++) {
        const TrojanCandidate *candidate = &g_array_index(candidates, TrojanCandidate, i);
        array_push(sorted, &(Finding){candidate, NULL, candidate_get_origin(candidate), scores[i]});
    }
    g_array_sort(sorted, compare_findings);

    GArray *findings = ARRAY_NEW(Finding);
    g_autoptr(GHashTable) seen_lines = index_map_new();
    for (guint i = 0; i < sorted->len && findings->len < (guint)max_count; i++) {
        Finding finding = g_array_index(sorted, Finding, i);
        const FanoutImpact *impact = &finding.candidate->impact;
        add_unique_finding(findings, seen_lines, circuit, finding);
        for (uint32_t j = 0; j < impact->payload_count; j++) {
            finding.payload = &impact->payloads[j];
            finding.cell = finding.payload->cell;
            if (max_count == G_MAXINT || j == 0 ||
                (j < MAX_REPORTED_PAYLOADS && finding.payload->kind < PAYLOAD_GATES)) {
                add_unique_finding(findings, seen_lines, circuit, finding);
            }
        }
    }
    return g_array_set_size(findings, MIN(findings->len, (guint)max_count));
}
