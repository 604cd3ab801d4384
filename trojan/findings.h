// Ranks source lines for review from scored Trojan candidates.
#pragma once

#include "trojan/candidates.h"

typedef struct {
    const TrojanCandidate *candidate;
    const Payload *payload; // NULL if the line is the trigger or the candidate itself
    uint32_t cell;
    float score;
} Finding;

// Returns an array of at most `max_count` Findings by descending score, at most one per source
// line. They point into `candidates`; `scores` has one entry per candidate. Only with a `max_count`
// of G_MAXINT does it have a candidate's lesser payloads.
GArray *findings_rank(const Circuit *circuit, const GArray *candidates, const float *scores,
                      int max_count);
