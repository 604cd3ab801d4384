#include "trainer/locator/cost.h"

#include "features/ranking.h"

enum { COST_VERSION = 1, MAX_TIMED_REQUESTS = 51 };

static const Ranker timed_rankers[] = {RANKER_MODEL, RANKER_HYBRID, RANKER_BM25};
enum { TIMED_RANKER_COUNT = G_N_ELEMENTS(timed_rankers) };

static Status time_request(float *milliseconds, Experiment *experiment,
                           const Candidates *candidates, const char *text, Ranker ranker) {
    const Locator *locator = experiment->locator;
    size_t block_count = candidates->design->block_count;
    g_autofree float *query_embedding = g_new(float, locator->config.text.hidden_size);
    g_autofree float *scores = g_new(float, block_count *RANKER_COUNT);
    g_autofree uint32_t *order = g_new(uint32_t, block_count);
    int64_t start_time = g_get_monotonic_time();
    if (rankers_need_embedding(1U << ranker, locator)) {
        TRY(text_encoder_embed_as(query_embedding, experiment->tape, locator->text, TEXT_QUERY,
                                  &text, 1));
    }
    TRY(candidates_score(scores, experiment, candidates, (Query){text, query_embedding},
                         1U << ranker));
    ranking_sort_indices(order, scores + ranker * block_count, block_count);
    *milliseconds = (float)(g_get_monotonic_time() - start_time) / 1000;
    return STATUS_OK;
}

static json_t *compute_median(const float *values, uint32_t count) {
    uint32_t order[MAX_TIMED_REQUESTS];
    ranking_sort_indices(order, values, count);
    return json_make_number((int64_t)(values[order[count / 2]] * 1000 + 0.5F) / 1000.0);
}

Status cost_measure(json_t **out, Experiment *experiment, const RequestSet *requests,
                    RankerSet rankers) {
    uint32_t sample_count = MIN(requests->count, MAX_TIMED_REQUESTS);
    float latencies_ms[TIMED_RANKER_COUNT][MAX_TIMED_REQUESTS] = {0};
    g_auto(BaselineTerms) terms = baseline_terms_new(experiment);
    for (uint32_t i = 0; i < sample_count; i++) {
        uint32_t index = requests->requests[(size_t)i * requests->count / sample_count];
        const Request *request = &experiment->summary->requests[index];
        g_auto(Candidates) candidates = {0};
        TRY(candidates_read(&candidates, experiment, request->snapshot, rankers, &terms,
                            request->text));
        for (size_t j = 0; j < TIMED_RANKER_COUNT; j++) {
            if (rankers_contain(rankers, timed_rankers[j])) {
                TRY(time_request(&latencies_ms[j][i], experiment, &candidates, request->text,
                                 timed_rankers[j]));
            }
        }
    }
    json_t *latency = json_object();
    for (size_t j = 0; j < TIMED_RANKER_COUNT; j++) {
        if (rankers_contain(rankers, timed_rankers[j])) {
            json_object_set_new(latency, ranker_names[timed_rankers[j]],
                                compute_median(latencies_ms[j], sample_count));
        }
    }
    *out = json_pack("{s:i, s:o, s:I, s:i, s:o}", "version", COST_VERSION, "device",
                     json_make_string(device_get_name(experiment->device)), "parameters",
                     (json_int_t)locator_count_weights(experiment->locator), "requests",
                     (int)sample_count, "latency_ms", latency);
    return STATUS_OK;
}
