// The feature vector of a Trojan candidate. Features are nonnegative; larger is more suspicious.
#pragma once

#include "trojan/candidates.h"

// Models store one weight per feature: bump the model file version when this list or a scale
// changes.
typedef enum {
    CANDIDATE_FEATURE_PASSWORD,  // requires data to equal a long, irregular constant
    CANDIDATE_FEATURE_RARITY,    // is rare because of comparisons that the design does not require
    CANDIDATE_FEATURE_DELAY,     // waits on a counter that the design does not require
    CANDIDATE_FEATURE_LATCH,     // sets a sticky flag
    CANDIDATE_FEATURE_TAMPERING, // overrides live data, or enables logic that reaches no output
    CANDIDATE_FEATURE_OUTPUT,    // the overridden signal is an output
    CANDIDATE_FEATURE_GRAFT,     // has a small fan-out, and the design loses no function without it
    CANDIDATE_FEATURE_STRUCTURE, // a sink, splice or replicated XOR, which has no trigger
    CANDIDATE_FEATURE_COUNT
} CandidateFeature;

extern const char *const candidate_feature_names[]; // NULL-terminated

void candidate_compute_features(
    float *features,
    const TrojanCandidate *candidate); // features: [CANDIDATE_FEATURE_COUNT]
