#include "models/locator/site_prediction.h"

#include "models/locator/citation_bonus.h"

#include <math.h>
#include <stdlib.h>

uint32_t *site_candidates_select(uint32_t *count, const SiteEvidence *evidence) {
    *count = MIN(evidence->index->item_count, SITE_CANDIDATE_COUNT);
    return select_top_indices(evidence->priorities, evidence->index->item_count, *count);
}

static int compare_items(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

void site_candidates_sort(uint32_t *items, uint32_t count) {
    qsort(items, count, sizeof *items, compare_items);
}

// Returns the candidates and the cited items, ascending, and sets `count`. The caller frees them.
static uint32_t *list_items(uint32_t *count, const SiteEvidence *evidence,
                            const GArray *cited_items) {
    uint32_t *items = site_candidates_select(count, evidence);
    uint32_t total = *count;
    items = g_renew(uint32_t, items, total + (cited_items ? cited_items->len : 0) + 1);
    for (guint i = 0; cited_items && i < cited_items->len; i++) {
        items[total++] = g_array_index(cited_items, uint32_t, i);
    }
    site_candidates_sort(items, total);
    *count = 0;
    for (uint32_t i = 0; i < total; i++) {
        if (*count == 0 || items[i] != items[*count - 1]) {
            items[(*count)++] = items[i];
        }
    }
    return items;
}

Status site_prediction_compute(SitePrediction *out, Tape *tape, const SiteRanker *ranker,
                               const SiteIndex *index, const char *request,
                               const GArray *cited_items) {
    *out = (SitePrediction){.evidence = site_evidence_new(index, request)};
    g_autofree uint32_t *candidates = list_items(&out->count, out->evidence, cited_items);
    if (out->count == 0) {
        return STATUS_OK;
    }
    g_autofree SiteInput *input = site_input_new(out->evidence, candidates, out->count);
    size_t logit_count = (size_t)out->count * TOUCH_COUNT;
    g_autofree float *logits = g_new(float, logit_count);
    TRY(site_ranker_score(logits, tape, ranker, input));
    float max_logit = -INFINITY;
    float total = 0;
    for (size_t i = 0; i < logit_count; i++) {
        if (cited_items && cited_items->len > 0 &&
            bsearch(&candidates[i / TOUCH_COUNT], cited_items->data, cited_items->len,
                    sizeof *candidates, compare_items)) {
            logits[i] += citation_compute_bonus((float)cited_items->len);
        }
        max_logit = MAX(max_logit, logits[i]);
    }
    for (size_t i = 0; i < logit_count; i++) {
        total += logits[i] = expf(logits[i] - max_logit);
    }
    out->items = g_new(ItemShares, out->count);
    for (size_t i = 0; i < out->count; i++) {
        out->items[i] =
            (ItemShares){candidates[i], .file = site_index_find_item_file(index, candidates[i])};
        for (Touch touch = 0; touch < TOUCH_COUNT; touch++) {
            out->items[i].shares[touch] = logits[i * TOUCH_COUNT + touch] / total;
        }
    }
    return STATUS_OK;
}

void site_prediction_clear(SitePrediction *prediction) {
    g_clear_pointer(&prediction->evidence, site_evidence_free);
    g_clear_pointer(&prediction->items, g_free);
}

// A softmax is invariant to how well the request matches at all, so the other inputs say that: the
// share of its words that the design has, the share of their weight at the best item, its length.
static ConfidenceSample make_sample(const SitePrediction *prediction, double top_share) {
    const SiteQuery *query = prediction->evidence->query;
    float known_count = 0;
    for (guint i = 0; i < query->all_words->len; i++) {
        known_count += g_array_index(query->all_words, QueryWord, i).id != SITE_INDEX_NOT_FOUND;
    }
    const float *maxima = prediction->evidence->maxima.values;
    top_share = CLAMP(top_share, 1e-3, 0.99);
    return (ConfidenceSample){
        .inputs = {(float)log(top_share / (1 - top_share)), 1,
                   logf((known_count + 0.02f) / (float)(query->all_words->len + 1)),
                   log1pf(maxima[CHANNEL_COVERAGE] + maxima[CHANNEL_BIGRAMS]) / 2,
                   log1pf((float)query->all_words->len) / 2}};
}

ConfidenceSample site_prediction_sample_sites(const SitePrediction *prediction,
                                              const GArray *sites) {
    double share = 0;
    for (guint i = 0; i < MIN(sites->len, CONFIDENCE_TOP_K); i++) {
        share += g_array_index(sites, Site, i).score;
    }
    return make_sample(prediction, share);
}

ConfidenceSample site_prediction_sample_blocks(const SitePrediction *prediction,
                                               const float *scores, const uint32_t *order,
                                               uint32_t count) {
    double top_mass = 0;
    double total = 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        total += exp((double)scores[order[rank]] - scores[order[0]]);
        top_mass = rank < CONFIDENCE_TOP_K ? total : top_mass;
    }
    return make_sample(prediction, count ? top_mass / total : 0);
}

Status site_ranker_predict_confidence(double *confidence, Tape *tape, const SiteRanker *ranker,
                                      ConfidenceList list, const ConfidenceSample *sample) {
    float weights[CONFIDENCE_INPUT_COUNT];
    TRY(tape_read(weights, tape, ranker->confidence_weights[list]));
    *confidence = confidence_predict(weights, sample);
    return STATUS_OK;
}
