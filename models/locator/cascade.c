#include "models/locator/cascade.h"

#include "features/ranker/shortlist.h"
#include "models/locator/first_stage.h"

#include <math.h>
#include <string.h>

enum { CANDIDATES_PER_SHORTLIST_ENTRY = 8 };

Status cascade_new(Cascade **out, Device *device, LocatorConfig *config, const char *base) {
    g_autoptr(Cascade) cascade = g_new0(Cascade, 1);
    cascade->shortlist_size = config->shortlist_size;
    TRY(feature_ranker_new(&cascade->ranker, device, config->ranker, (RankerInputKind){0}));
    if (locator_config_has_component(config, COMPONENT_LORA)) {
        TRY(text_view_new(&cascade->text, device, &config->text, base, config->lora_rank));
    }
    if (locator_config_has_component(config, COMPONENT_RERANKER)) {
        RankerInputKind input_kind = {true, cascade->text ? config->text.hidden_size : 0};
        TRY(feature_ranker_new(&cascade->reranker, device, config->reranker, input_kind));
    }
    *out = g_steal_pointer(&cascade);
    return STATUS_OK;
}

void cascade_free(Cascade *cascade) {
    g_clear_pointer(&cascade->ranker, feature_ranker_free);
    g_clear_pointer(&cascade->reranker, feature_ranker_free);
    g_clear_pointer(&cascade->text, text_view_free);
    g_free(cascade);
}

Status cascade_build_shortlist(RankerInput *shortlist, float *scores, Tape *tape,
                               const Cascade *cascade, const InvertedIndex *index,
                               const char *request) {
    g_auto(RankerInput) design_input = ranking_features_extract(index, request);
    uint32_t candidate_count = CANDIDATES_PER_SHORTLIST_ENTRY * (uint32_t)cascade->shortlist_size;
    TRY(first_stage_score_blocks(scores, tape, cascade->ranker, &design_input, candidate_count));
    *shortlist =
        shortlist_new(index, request, &design_input, scores, (uint32_t)cascade->shortlist_size);
    return STATUS_OK;
}

static float compute_mean(const float *values, uint32_t count) {
    float sum = 0;
    for (uint32_t i = 0; i < count; i++) {
        sum += values[i];
    }
    return sum / (float)count;
}

// Fills `scores` with the reranker's mean-centered scores for `shortlist`.
static Status rerank_shortlist(float *scores, Tape *tape, const Cascade *cascade,
                               const RankerInput *shortlist) {
    uint32_t shortlist_size = shortlist->sizes.block_count;
    TRY(feature_ranker_score_blocks(scores, tape, cascade->reranker, shortlist));
    float mean = compute_mean(scores, shortlist_size);
    for (uint32_t i = 0; i < shortlist_size; i++) {
        scores[i] -= mean;
    }
    return STATUS_OK;
}

// Blocks outside the shortlist keep their first-stage order and rank below it.
static void merge_scores(float *scores, uint32_t block_count, const RankerInput *shortlist,
                         const float *reranked) {
    constexpr float gap = 0.01f;
    uint32_t shortlist_size = shortlist->sizes.block_count;
    float min_score = INFINITY;
    for (uint32_t i = 0; i < shortlist_size; i++) {
        min_score = fminf(min_score, reranked[i]);
    }
    for (uint32_t i = 0; i < block_count; i++) {
        scores[i] += min_score - gap - shortlist->prior_scores[shortlist_size - 1];
    }
    for (uint32_t i = 0; i < shortlist_size; i++) {
        scores[shortlist->block_indices[i]] = reranked[i];
    }
}

// Zeroes `shortlist->cosines` to ablate the semantic term: the reranker is trained to treat zero as
// unknown.
static Status decompose_scores(CascadeOutput output, uint32_t block_count, Tape *tape,
                               const Cascade *cascade, RankerInput *shortlist) {
    uint32_t shortlist_size = shortlist->sizes.block_count;
    g_autofree float *ablated_scores = g_new(float, shortlist_size);
    if (shortlist->cosines) {
        memset(shortlist->cosines, 0, shortlist_size * sizeof(float));
    }
    TRY(rerank_shortlist(ablated_scores, tape, cascade, shortlist));
    for (uint32_t i = 0; i < block_count; i++) {
        output.score_terms[i] = (ScoreTerms){.feature_score = output.scores[i]};
    }
    float mean = compute_mean(shortlist->prior_scores, shortlist_size);
    for (uint32_t i = 0; i < shortlist_size; i++) {
        uint32_t block = shortlist->block_indices[i];
        float feature_score = shortlist->prior_scores[i] - mean;
        output.score_terms[block] = (ScoreTerms){feature_score, ablated_scores[i] - feature_score,
                                                 output.scores[block] - ablated_scores[i]};
    }
    return STATUS_OK;
}

static Status score_without_reranker(CascadeOutput output, Tape *tape, const FeatureRanker *ranker,
                                     const InvertedIndex *index, const char *request) {
    g_auto(RankerInput) design_input = ranking_features_extract(index, request);
    TRY(feature_ranker_score_blocks(output.scores, tape, ranker, &design_input));
    for (uint32_t i = 0; output.score_terms && i < design_input.sizes.block_count; i++) {
        output.score_terms[i] = (ScoreTerms){.feature_score = output.scores[i]};
    }
    return output.confidence ? feature_ranker_predict_confidence(output.confidence, tape, ranker,
                                                                 &design_input, output.scores)
                             : STATUS_OK;
}

Status cascade_score_blocks(CascadeOutput output, Tape *tape, const Cascade *cascade,
                            const InvertedIndex *index, const char *request) {
    if (!cascade->reranker) {
        return score_without_reranker(output, tape, cascade->ranker, index, request);
    }
    g_auto(RankerInput) candidates = {0};
    g_auto(RankerInput) embedded_candidates = {0};
    TRY(cascade_build_shortlist(&candidates, output.scores, tape, cascade, index, request));
    TRY(cascade->text ? text_view_embed_shortlist(&embedded_candidates, tape, cascade->text,
                                                  &candidates, true)
                      : STATUS_OK);
    RankerInput *shortlist = cascade->text ? &embedded_candidates : &candidates;

    uint32_t block_count = index->design->block_count;
    g_autofree float *reranked = g_new(float, shortlist->sizes.block_count);
    TRY(rerank_shortlist(reranked, tape, cascade, shortlist));
    merge_scores(output.scores, block_count, shortlist, reranked);
    if (output.confidence) {
        TRY(feature_ranker_predict_confidence(output.confidence, tape, cascade->reranker, shortlist,
                                              reranked));
    }
    return output.score_terms ? decompose_scores(output, block_count, tape, cascade, shortlist)
                              : STATUS_OK;
}
