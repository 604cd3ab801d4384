#include "trainer/sites/site_evaluation.h"

#include "features/ranking.h"
#include "features/sites/block_fusion.h"
#include "features/sites/site_json.h"
#include "trainer/sites/window_baselines.h"

#include <math.h>

typedef struct {
    SiteEvaluation evaluation;
    const SiteCorpus *corpus;
    GArray *outcomes;
    WindowScorer *windows;
    DiskCache *segments;
} Evaluator;

static void clear_outcome(void *outcome) {
    json_decref(((SiteOutcome *)outcome)->sites);
}

GArray *site_outcomes_new(void) {
    GArray *outcomes = g_array_new(FALSE, FALSE, sizeof(SiteOutcome));
    g_array_set_clear_func(outcomes, clear_outcome);
    return outcomes;
}

// Takes ownership of `sites`.
static void measure_sites(SiteOutcome *outcome, SiteMethod method, GArray *sites) {
    outcome->metrics[method] =
        site_metrics_compute(sites, outcome->request->hunks, outcome->request->hunk_count);
    g_array_unref(sites);
}

// Sorts `order` by `scores`.
static void measure_blocks(SiteOutcome *outcome, SiteMethod method, uint32_t *order,
                           const float *scores, uint32_t count) {
    const Request *request = outcome->request;
    ranking_sort_indices(order, scores, count);
    outcome->block_reciprocal_ranks[method] =
        request->relevant_count
            ? ranking_compute_reciprocal_rank(order, count, request->relevant_blocks,
                                              request->relevant_count)
            : NAN;
}

static Status fuse_blocks(SiteOutcome *outcome, SitePrediction *prediction,
                          const Evaluator *evaluator, const char *text) {
    g_autoptr(Design) design = NULL;
    TRY(dataset_read_snapshot(&design, outcome->project->dataset, outcome->request->snapshot,
                              DESIGN_TEXTS | DESIGN_DTG));
    uint32_t count = design->block_count;
    if (count == 0) {
        return STATUS_OK;
    }
    g_autofree float *scores = g_new(float, count);
    g_autofree float *site_terms = g_new(float, count);
    g_autofree uint32_t *order = g_new(uint32_t, count);
    g_autoptr(InvertedIndex) index = inverted_index_new_cached(design, evaluator->segments);
    TRY(cascade_score_blocks((CascadeOutput){.scores = scores}, evaluator->evaluation.tape,
                             evaluator->evaluation.block_model, index, text));
    measure_blocks(outcome, SITE_METHOD_BLOCKS, order, scores, count);
    measure_sites(outcome, SITE_METHOD_BLOCKS,
                  window_scorer_rank_blocks(evaluator->windows, design, order, SITE_MRR_CUTOFF));
    block_fusion_apply(site_terms, prediction->items, prediction->count,
                       prediction->evidence->index, design, scores);
    for (uint32_t i = 0; i < count; i++) {
        scores[i] += site_terms[i];
    }
    measure_blocks(outcome, SITE_METHOD_MODEL, order, scores, count);
    outcome->samples[CONFIDENCE_OF_BLOCKS] =
        site_prediction_sample_blocks(prediction, scores, order, count);
    return STATUS_OK;
}

static json_t *list_sites(const GArray *sites, const SiteRequest *request) {
    json_t *list = json_array();
    for (guint i = 0; i < MIN(sites->len, SITE_RECALL_CUTOFF); i++) {
        const Site *site = &g_array_index(sites, Site, i);
        json_t *object = site_to_json(site, request->index);
        json_t *hunks = json_array();
        for (uint32_t j = 0; j < request->request->hunk_count; j++) {
            if (site_overlaps_hunk(site, &request->request->hunks[j])) {
                json_array_append_new(hunks, json_integer(j));
            }
        }
        json_object_set_new(object, "hunks", hunks);
        json_array_append_new(list, object);
    }
    return list;
}

static Status predict_confidences(SiteOutcome *outcome, SiteEvaluation evaluation) {
    double reciprocal_ranks[] = {outcome->metrics[SITE_METHOD_MODEL].reciprocal_rank,
                                 outcome->block_reciprocal_ranks[SITE_METHOD_MODEL]};
    for (ConfidenceList list = 0; list < CONFIDENCE_LIST_COUNT; list++) {
        outcome->samples[list].label =
            isnan(reciprocal_ranks[list]) ? NAN
                                          : (float)(evaluation.wording != WORDING_UNRELATED &&
                                                    reciprocal_ranks[list] * CONFIDENCE_TOP_K >= 1);
        TRY(site_ranker_predict_confidence(&outcome->confidences[list], evaluation.tape,
                                           evaluation.ranker, list, &outcome->samples[list]));
    }
    return STATUS_OK;
}

static Status evaluate_request(void *state, const SiteRequest *request) {
    const Evaluator *evaluator = state;
    SiteEvaluation evaluation = evaluator->evaluation;
    Random random = wording_fork_random((Random){0}, request->request);
    g_autofree char *text =
        wording_make_text(evaluation.wording, evaluator->corpus, request, &random);
    if (!text) {
        return STATUS_OK;
    }
    SiteOutcome outcome = {request->project, request->request,
                           .block_reciprocal_ranks = {NAN, NAN, NAN}};
    window_scorer_score(evaluator->windows, request->index, text);
    measure_sites(&outcome, SITE_METHOD_BM25,
                  window_scorer_rank_windows(evaluator->windows, SITE_MRR_CUTOFF));
    g_auto(SitePrediction) prediction = {0};
    TRY(site_prediction_compute(&prediction, evaluation.tape, evaluation.ranker, request->index,
                                text, NULL));
    measure_sites(
        &outcome, SITE_METHOD_ALONE,
        sites_select(request->index, prediction.items, prediction.count, SITE_MRR_CUTOFF));
    TRY(evaluation.block_model ? fuse_blocks(&outcome, &prediction, evaluator, text) : STATUS_OK);
    g_autoptr(GArray) sites =
        sites_select(request->index, prediction.items, prediction.count, SITE_MRR_CUTOFF);
    measure_sites(&outcome, SITE_METHOD_MODEL, g_array_ref(sites));
    outcome.samples[CONFIDENCE_OF_SITES] = site_prediction_sample_sites(&prediction, sites);
    TRY(predict_confidences(&outcome, evaluation));
    outcome.sites = evaluation.lists_sites ? list_sites(sites, request) : NULL;
    g_array_append_val(evaluator->outcomes, outcome);
    return STATUS_OK;
}

Status site_evaluation_run(GArray *outcomes, const SiteCorpus *corpus, SiteEvaluation evaluation) {
    for (uint32_t i = 0; i < corpus->count; i++) {
        CacheDirectory memory_only = {0};
        g_autoptr(DiskCache) segments = disk_cache_open(&memory_only, (CacheKey){0});
        g_autoptr(WindowScorer) windows = window_scorer_new();
        TRY(project_visit_requests(&corpus->projects[i], evaluation.split, evaluation.max_requests,
                                   evaluate_request,
                                   &(Evaluator){evaluation, corpus, outcomes, windows, segments}));
    }
    return STATUS_OK;
}
