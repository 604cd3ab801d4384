// Features are scaled so that equal weights already give a reasonable scorer; training only
// fine-tunes them.
#include "trojan/candidate_features.h"

#include <math.h>
#include <string.h>

enum { BYTE_BITS = 8, WORD_BITS = 32, MAX_SMALL_FANOUT = 3 };

const char *const candidate_feature_names[] = {
    "password", "rarity", "delay", "latch", "tampering", "output", "graft", "structure", NULL};

// Maps 2..32 bits to 0..1 on a log scale, since the first bits are the most informative.
static float scale_bits(uint32_t bits) {
    return CLAMP(log2f((1.0f + (float)bits) / 3) / log2f((1.0f + WORD_BITS) / 3), 0, 1);
}

static float compute_severity(const uint32_t *counts, bool is_leak) {
    if (is_leak || counts[PAYLOAD_FORCES] || counts[PAYLOAD_ALTERS] || counts[PAYLOAD_FLIPS] ||
        counts[PAYLOAD_IDLES]) {
        return 1;
    }
    return counts[PAYLOAD_REPLACES] ? 0.5f : 0;
}

static void compute_trigger_features(float *features, const TrojanCandidate *candidate) {
    const FanoutImpact *impact = &candidate->impact;
    const uint32_t *counts = impact->kind_counts;
    bool is_latching = impact->latch && !impact->reloads_counter;
    float password_length = (float)(candidate->password_bits - BYTE_BITS) / (WORD_BITS - BYTE_BITS);
    // A leak has its own output, so the design appears to require its trigger. A short wait before
    // data starts to flow is only a startup delay.
    bool is_leak = counts[PAYLOAD_EXPOSES] && impact->loss_count <= MAX_SMALL_FANOUT &&
                   (is_latching || password_length > 0.5f) &&
                   candidate->rarity.match_bits + candidate->rarity.wait_bits > BYTE_BITS;
    Rarity rarity = is_leak ? candidate->rarity : candidate->nonessential_rarity;
    // A condition that holds every few cycles is not a Trojan, whatever it overrides: any test
    // would activate it.
    float stealth = is_latching || password_length > 0.5f
                        ? 1
                        : MIN((float)(rarity.match_bits + rarity.wait_bits) / BYTE_BITS, 1);
    uint32_t target_count = 0;
    for (int kind = 0; kind < PAYLOAD_KIND_COUNT; kind++) {
        target_count += kind == PAYLOAD_IDLES || kind == PAYLOAD_GATES ? 0 : counts[kind];
    }
    features[CANDIDATE_FEATURE_PASSWORD] = 1.5f * CLAMP(password_length, 0, 1.5f);
    features[CANDIDATE_FEATURE_RARITY] = 1.5f * scale_bits(rarity.match_bits + rarity.wait_bits);
    features[CANDIDATE_FEATURE_DELAY] = scale_bits(candidate->nonessential_rarity.wait_bits);
    features[CANDIDATE_FEATURE_LATCH] = is_latching;
    // Gating is common, including by sticky error flags, so it is weighted by its rarity alone.
    float gating = counts[PAYLOAD_GATES] && !impact->reloads_counter
                       ? 0.5f * scale_bits(rarity.match_bits + rarity.wait_bits)
                       : 0;
    features[CANDIDATE_FEATURE_TAMPERING] =
        MAX(stealth * compute_severity(counts, is_leak), gating);
    features[CANDIDATE_FEATURE_OUTPUT] = stealth * 0.5f * impact->overrides_output;
    if (impact->loss_count == 0 && impact->payload_count > 0) {
        // Decoders and checkers add one more matched case to a gate, so that pattern has half
        // weight.
        bool is_case =
            target_count == 0 && !counts[PAYLOAD_IDLES] && !is_latching && rarity.wait_bits <= 1;
        features[CANDIDATE_FEATURE_GRAFT] =
            is_case ? 0.5f : (float)MAX_SMALL_FANOUT / (float)MAX(target_count, MAX_SMALL_FANOUT);
    }
}

void candidate_compute_features(float *features, const TrojanCandidate *candidate) {
    memset(features, 0, CANDIDATE_FEATURE_COUNT * sizeof *features);
    if (candidate->kind == CANDIDATE_TRIGGER) {
        compute_trigger_features(features, candidate);
    } else if (candidate->kind == CANDIDATE_SINK) {
        features[CANDIDATE_FEATURE_STRUCTURE] =
            scale_bits(candidate->bit_count) + 2.5f * candidate->module_is_sink;
    } else if (candidate->kind != CANDIDATE_LEAK) {
        features[CANDIDATE_FEATURE_STRUCTURE] = 3;
    }
}
