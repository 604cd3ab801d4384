#include "trojan/network_features.h"

#include <math.h>
#include <string.h>

#define SET(name, value) (features[NETWORK_FEATURE_##name] = (float)(value))

// Maps 0..limit to 0..1 on a log scale.
static float scale_count(float count, float limit) {
    return MIN(log2f(1 + count) / log2f(1 + limit), 1);
}

// The first few bits are free: most conditions have them.
static float scale_bits(int bits) {
    return scale_count((float)bits / 4, 12);
}

static void add_rarity_features(float *features, const TrojanCandidate *candidate) {
    Rarity all = candidate->rarity;
    Rarity own = candidate->nonessential_rarity;
    SET(MATCH, scale_bits(all.match_bits));
    SET(OWN_MATCH, scale_bits(own.match_bits));
    SET(OWN_WIDTH, scale_bits(own.measures[MATCH_WIDTH]));
    SET(OWN_IRREGULAR, scale_bits(own.measures[MATCH_IRREGULAR]));
    SET(OWN_DATA, scale_bits(own.measures[MATCH_DATA]));
    SET(OWN_ISOLATED, scale_bits(own.measures[MATCH_ISOLATED]));
    SET(IRREGULAR, scale_bits(all.measures[MATCH_IRREGULAR]));
    SET(DATA, scale_bits(all.measures[MATCH_DATA]));
    SET(WAIT, scale_bits(all.wait_bits));
    SET(OWN_WAIT, scale_bits(own.wait_bits));
    SET(OWN_RARITY, scale_bits(own.match_bits + own.wait_bits));
    SET(RARE_EVENT, scale_bits(own.event_bits));
}

static void add_context_features(float *features, const TrojanCandidate *candidate) {
    const CandidateContext *context = &candidate->context;
    bool waits = candidate->rarity.counter || candidate->nonessential_rarity.counter;
    SET(NO_DECODER, 1 - scale_count(MAX(context->decoder.constant_count - 1, 0), 16));
    SET(NO_NEIGHBOR, !context->decoder.has_neighbor);
    SET(FEW_PEERS, 1 - scale_count((float)context->peer_count / 4, 16));
    SET(READS_INPUT, context->reads_input);
    SET(NO_FEEDBACK, !context->feeds_back);
    SET(HIDDEN_COUNTER, !waits || context->is_counter_hidden);
    SET(UNCLEARED_COUNTER, !context->is_counter_cleared);
    SET(UNSHARED_COUNTER, !context->is_counter_shared);
    SET(FREE_COUNTER, context->is_counter_free);
    SET(WIDE_TARGET, scale_count((float)MAX(context->target_width, 1) - 1, 15));
    SET(SHOWN_TARGET, context->is_target_shown);
    SET(INVERTS, context->inverts);
    SET(ODD_VALUE, context->forces_odd_value);
    SET(NO_RELOAD, !candidate->impact.reloads_counter);
}

static void add_impact_features(float *features, const FanoutImpact *impact) {
    const uint32_t *effects = impact->effect_counts;
    const uint32_t *kinds = impact->kind_counts;
    uint32_t tamper_count = effects[EFFECT_ALTERS] + effects[EFFECT_OVERRIDES];
    uint32_t target_count = tamper_count + effects[EFFECT_SETS_BIT] + effects[EFFECT_CLEARS_BIT] +
                            effects[EFFECT_OTHER];
    SET(LATCH, impact->latch != 0);
    SET(OWN_STATE, scale_count((float)impact->register_count, 3));
    SET(NO_LOSS, impact->loss_count == 0);
    SET(SMALL_LOSS, 1 - scale_count((float)impact->loss_count, 16));
    SET(UNREPORTED, !impact->is_reported);
    SET(SMALL_FANOUT, 1 - scale_count((float)MAX(target_count, 3) - 3, 16));
    SET(ALTERS, effects[EFFECT_ALTERS] > 0);
    SET(TAMPERS, tamper_count > 0);
    SET(CLEARS_BIT, tamper_count + effects[EFFECT_CLEARS_BIT] > 0);
    SET(HAS_EFFECT, impact->payload_count > 0);
    SET(ONLY_TAMPERS, kinds[PAYLOAD_STEERS] == 0);
    SET(BLOCKS, tamper_count + effects[EFFECT_CLEARS_BIT] + effects[EFFECT_BLOCKS] > 0);
    SET(EXPOSES, kinds[PAYLOAD_EXPOSES] > 0);
    SET(NO_SELECT, kinds[PAYLOAD_SELECTS] == 0);
}

static void add_change_features(float *features, const TrojanCandidate *candidate) {
    const CandidateChange *change = &candidate->change;
    SET(NEW_RARITY, scale_bits(change->new_rarity.match_bits + change->new_rarity.wait_bits));
    SET(NEW_PAYLOAD, change->has_new_payload);
    SET(OVERRIDES_OLD, change->overrides_old_logic);
    if (candidate->kind == CANDIDATE_LEAK) {
        SET(LEAK, scale_count((float)candidate->bit_count / 16, 8));
        SET(LEAK_HIDDEN, change->old_exposure > MIXING_NONE);
        SET(LEAK_INPUT, change->is_from_input);
        SET(LEAK_PORT, change->is_new_port);
        SET(LEAK_MIXED, change->mixing == MIXING_ONCE);
    }
}

void candidate_compute_network_features(float *features, const TrojanCandidate *candidate,
                                        ReviewMode mode) {
    memset(features, 0, NETWORK_FEATURE_COUNT * sizeof *features);
    if (candidate->kind == CANDIDATE_TRIGGER) {
        add_rarity_features(features, candidate);
        add_context_features(features, candidate);
        add_impact_features(features, &candidate->impact);
    }
    const CandidateContext *context = &candidate->context;
    if (context->sink_width > 0) { // debug logic has many sinks
        float isolation = 1 - scale_count((float)MAX(context->sink_count, 2) - 2, 8);
        SET(SINK, isolation * scale_count((float)context->sink_width, 128));
        SET(SINK_MODULE, candidate->module_is_sink);
        SET(SINK_CIRCULATES, context->is_circulating);
        SET(SINK_MIXES, context->mixes_data);
        SET(SINK_ALONE, isolation);
    }
    SET(SPLICE, candidate->kind == CANDIDATE_SPLICE);
    SET(REPLICATED_XOR, candidate->kind == CANDIDATE_REPLICATED_XOR);
    if (mode == REVIEW_CHANGE) {
        add_change_features(features, candidate);
    }
}
