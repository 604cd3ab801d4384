// The inputs of the candidate scorer's network. Each is from 0 to 1, and larger is more suspicious,
// so the network can be monotonic. None depends on a name, or on how the logic is written.
#pragma once

#include "trojan/candidates.h"

// Models store weights per feature: bump the model file version when this list or a scale changes.
// clang-format off
#define NETWORK_FEATURES(X) \
    X(MATCH) X(OWN_MATCH) X(OWN_WIDTH) X(OWN_IRREGULAR) X(OWN_DATA) X(OWN_ISOLATED) X(IRREGULAR) \
    X(DATA) X(WAIT) X(OWN_WAIT) X(OWN_RARITY) X(RARE_EVENT) \
    X(NO_DECODER) X(NO_NEIGHBOR) X(FEW_PEERS) X(READS_INPUT) X(NO_FEEDBACK) \
    X(HIDDEN_COUNTER) X(UNCLEARED_COUNTER) X(UNSHARED_COUNTER) X(FREE_COUNTER) X(NO_RELOAD) \
    X(LATCH) X(OWN_STATE) X(NO_LOSS) X(SMALL_LOSS) X(UNREPORTED) X(SMALL_FANOUT) \
    X(ALTERS) X(TAMPERS) X(CLEARS_BIT) X(HAS_EFFECT) X(ONLY_TAMPERS) X(EXPOSES) X(NO_SELECT) \
    X(BLOCKS) X(WIDE_TARGET) X(SHOWN_TARGET) X(INVERTS) X(ODD_VALUE) \
    X(SINK) X(SINK_MODULE) X(SINK_CIRCULATES) X(SINK_MIXES) X(SINK_ALONE) X(SPLICE) X(REPLICATED_XOR) \
    X(NEW_RARITY) X(NEW_PAYLOAD) X(OVERRIDES_OLD) X(LEAK) X(LEAK_HIDDEN) X(LEAK_INPUT) X(LEAK_PORT) X(LEAK_MIXED)
#define DECLARE_NETWORK_FEATURE(name) NETWORK_FEATURE_##name,
// clang-format on

typedef enum { NETWORK_FEATURES(DECLARE_NETWORK_FEATURE) NETWORK_FEATURE_COUNT } NetworkFeature;

typedef enum { REVIEW_DESIGN, REVIEW_CHANGE, REVIEW_MODE_COUNT } ReviewMode;

// `features` is [NETWORK_FEATURE_COUNT]. REVIEW_DESIGN ignores candidate->change.
void candidate_compute_network_features(float *features, const TrojanCandidate *candidate,
                                        ReviewMode mode);
