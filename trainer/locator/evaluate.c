#include "trainer/locator/evaluate.h"

#include "base/parallel.h"
#include "trainer/locator/snapshot_batch.h"
#include "trainer/prefetch.h"
#include "trainer/stop.h"

#include <math.h>
#include <string.h>

typedef struct {
    Experiment *experiment;
    const EvaluateOptions *options;
    BatchPlan plan;
    BaselineTerms terms;
    RequestMetrics *metrics;
} Evaluation;

// One request's results, buffered so that the files do not depend on the thread schedule.
typedef struct {
    float view_weights[VIEW_COUNT];
    GString *trec_lines, *rank_line;
} RowOutput;

typedef struct {
    const Evaluation *evaluation;
    SnapshotBatch *snapshots;
    Candidates *candidates; // one per snapshot; they borrow the designs
    float *scores;          // a row has [RANKER_COUNT, block_count] at RANKER_COUNT * first_score
    RowOutput *outputs;     // one per row
} ScoredBatch;

static void scored_batch_free(void *memory) {
    ScoredBatch *batch = memory;
    for (guint i = 0; i < batch->snapshots->groups->len; i++) {
        batch->candidates[i].design = NULL;
        candidates_clear(&batch->candidates[i]);
    }
    for (guint i = 0; i < batch->snapshots->rows->len; i++) {
        g_string_free(batch->outputs[i].trec_lines, TRUE);
        g_string_free(batch->outputs[i].rank_line, TRUE);
    }
    snapshot_batch_free(batch->snapshots);
    g_free(batch->candidates);
    g_free(batch->scores);
    g_free(batch->outputs);
    g_free(batch);
}

static float *get_scores(const ScoredBatch *batch, BatchRow row, Ranker ranker) {
    return batch->scores + RANKER_COUNT * row.first_score + (size_t)ranker * row.block_count;
}

// Returns the texts of the requests that share the snapshot of `row`, NULL-terminated.
static const char **list_queries(const SnapshotBatch *batch, const DatasetSummary *summary,
                                 BatchRow row) {
    const uint32_t *range =
        batch->set->offsets + g_array_index(batch->groups, uint32_t, row.snapshot_index);
    const char **queries = g_new0(const char *, range[1] - range[0] + 1);
    for (uint32_t i = range[0]; i < range[1]; i++) {
        queries[i - range[0]] = summary->requests[batch->set->requests[i]].text;
    }
    return queries;
}

// Reads this rank's batch of `round` and scores the baselines, on a worker thread.
static Status prepare_batch(void **prepared, const void *state, int round) {
    const Evaluation *evaluation = state;
    Experiment *experiment = evaluation->experiment;
    RankerSet rankers = evaluation->options->rankers;
    SnapshotBatch *snapshots = batch_plan_get_shard(&evaluation->plan, experiment, round);
    ScoredBatch *batch = *prepared = g_new(ScoredBatch, 1);
    *batch = (ScoredBatch){evaluation, snapshots, g_new0(Candidates, snapshots->groups->len),
                           g_new(float, RANKER_COUNT * snapshots->score_count),
                           g_new(RowOutput, snapshots->rows->len)};
    for (guint i = 0; i < snapshots->rows->len; i++) {
        batch->outputs[i] =
            (RowOutput){.trec_lines = g_string_new(NULL), .rank_line = g_string_new(NULL)};
    }
    TRY(snapshot_batch_read(snapshots, experiment,
                            rankers_get_design_parts(rankers, experiment->locator),
                            rankers_get_last_view(rankers, experiment->locator)));
    for (guint i = 0; i < snapshots->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(snapshots, i);
        Candidates *candidates = &batch->candidates[row.snapshot_index];
        if (!candidates->design) {
            candidates->design = snapshots->designs->pdata[row.snapshot_index];
            g_autofree const char **queries = list_queries(snapshots, experiment->summary, row);
            candidates_build_indexes(candidates, experiment, rankers, &evaluation->terms, queries);
        }
        candidates_score_baselines(get_scores(batch, row, 0), candidates,
                                   experiment->summary->requests[row.request].text, rankers);
    }
    return STATUS_OK;
}

static Status score_with_router(ScoredBatch *batch, float *cosines) {
    Experiment *experiment = batch->evaluation->experiment;
    const SnapshotBatch *snapshots = batch->snapshots;
    int column_count = snapshots->max_block_count + VIEW_COUNT;
    snapshot_batch_prepare_evidence(cosines, experiment, snapshots);
    tape_begin(experiment->tape, false);
    Tensor *routed = snapshot_batch_route(experiment->tape, experiment, snapshots, cosines,
                                          column_count, true, NULL);
    g_autofree float *scores = g_new(float, tensor_count_elements(routed));
    TRY(tape_read(scores, experiment->tape, routed));
    for (size_t i = 0; i < snapshots->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(snapshots, i);
        const float *row_scores = scores + i * column_count;
        memcpy(get_scores(batch, row, RANKER_MODEL), row_scores, row.block_count * sizeof(float));
        memcpy(batch->outputs[i].view_weights, row_scores + snapshots->max_block_count,
               VIEW_COUNT * sizeof(float));
    }
    return STATUS_OK;
}

static Status score_with_encoders(ScoredBatch *batch) {
    Experiment *experiment = batch->evaluation->experiment;
    RankerSet rankers = batch->evaluation->options->rankers;
    const SnapshotBatch *snapshots = batch->snapshots;
    g_autofree float *cosines = g_new(float, VIEW_COUNT * snapshots->score_count);
    TRY(snapshot_batch_read_cosines(cosines, experiment, snapshots,
                                    rankers_get_last_view(rankers, experiment->locator)));
    for (size_t i = 0; i < snapshots->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(snapshots, i);
        size_t view_bytes = row.block_count * sizeof(float);
        float *scores = get_scores(batch, row, RANKER_TEXT);
        memcpy(scores, cosines + VIEW_COUNT * row.first_score, VIEW_COUNT * view_bytes);
        memcpy(get_scores(batch, row, RANKER_MODEL), scores,
               view_bytes); // unless there is a router
        if (rankers_contain(rankers, RANKER_HYBRID)) {
            rankers_score_hybrid(scores, row.block_count);
        }
    }
    return locator_config_has_component(&experiment->locator->config, COMPONENT_ROUTER)
               ? score_with_router(batch, cosines)
               : STATUS_OK;
}

static Status score_with_model(ScoredBatch *batch) {
    Experiment *experiment = batch->evaluation->experiment;
    RankerSet rankers = batch->evaluation->options->rankers;
    if (rankers_need_embedding(rankers, experiment->locator)) {
        return batch->snapshots->rows->len > 0 ? score_with_encoders(batch) : STATUS_OK;
    }
    for (size_t i = 0; i < batch->snapshots->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(batch->snapshots, i);
        Query query = {experiment->summary->requests[row.request].text, NULL};
        TRY(candidates_score(get_scores(batch, row, 0), experiment,
                             &batch->candidates[row.snapshot_index], query,
                             rankers & 1U << RANKER_MODEL));
    }
    return STATUS_OK;
}

static void append_trec_lines(GString *trec_lines, const Request *request, const uint32_t *order,
                              const float *scores, uint32_t block_count) {
    for (uint32_t i = 0; i < block_count; i++) {
        g_autofree char *name = dataset_format_block_name(request->snapshot, order[i]);
        g_string_append_printf(trec_lines, "%s Q0 %s %u %.9g rtlens\n", request->id, name, i + 1,
                               (double)scores[order[i]]);
    }
}

static Metrics compute_ranker_metrics(json_t *line, GString *trec_lines, const Design *design,
                                      const Request *request, Ranker ranker, const float *scores) {
    g_autofree uint32_t *order = g_new(uint32_t, design->block_count);
    g_autofree uint32_t *ranks = g_new0(uint32_t, request->relevant_count);
    ranking_sort_indices(order, scores, design->block_count);
    uint32_t within_lines = ranking_find_relevant_ranks(
        ranks, design, order, request->relevant_blocks, request->relevant_count);
    json_t *list = json_array();
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        json_array_append_new(list, json_integer(ranks[i]));
    }
    json_object_set_new(json_object_get(line, "ranks"), ranker_names[ranker], list);
    json_object_set_new(json_object_get(line, "within_200_lines"), ranker_names[ranker],
                        json_integer(within_lines));
    if (trec_lines && ranker == RANKER_MODEL) {
        append_trec_lines(trec_lines, request, order, scores, design->block_count);
    }
    return ranking_compute_metrics(ranks, request->relevant_count, within_lines);
}

static json_t *format_view_weights(const float weights[VIEW_COUNT]) {
    json_t *list = json_array();
    for (View view = 0; view < VIEW_COUNT; view++) {
        json_array_append_new(list, json_make_number(round(weights[view] * 1e4) / 1e4));
    }
    return list;
}

static void evaluate_row(const void *argument, Chunk chunk) {
    const ScoredBatch *batch = argument;
    const EvaluateOptions *options = batch->evaluation->options;
    BatchRow row = snapshot_batch_get_row(batch->snapshots, chunk.index);
    RowOutput *output = &batch->outputs[chunk.index];
    const Request *request = &batch->evaluation->experiment->summary->requests[row.request];
    g_autoptr(json_t) line =
        json_pack("{s:o, s:o, s:s, s:I, s:{}, s:{}}", "id", json_make_string(request->id), "ip",
                  json_make_string(request->ip), "split", split_names[request->split], "candidates",
                  (json_int_t)row.block_count, "ranks", "within_200_lines");
    for (Ranker ranker = 0; ranker < RANKER_COUNT; ranker++) {
        if (rankers_contain(options->rankers, ranker)) {
            batch->evaluation->metrics[row.set_index].by_ranker[ranker] =
                compute_ranker_metrics(line, options->writes_files ? output->trec_lines : NULL,
                                       batch->candidates[row.snapshot_index].design, request,
                                       ranker, get_scores(batch, row, ranker));
        }
    }
    if (options->keywords) {
        json_object_set_new(line, "router", format_view_weights(output->view_weights));
        json_object_set_new(line, "keywords", keywords_extract(options->keywords, request->text));
    }
    json_append_line(output->rank_line, line);
}

// Collective. Writes each rank's `text` in rank order; `stream` is NULL on all ranks but rank 0.
static Status write_in_rank_order(FILE *stream, Communicator *group, GString *text) {
    TRY(comm_all_gather(group, text));
    if (stream) {
        fputs(text->str, stream);
    }
    return STATUS_OK;
}

static Status write_batch(const ScoredBatch *batch, Communicator *group) {
    g_autoptr(GString) trec_lines = g_string_new(NULL);
    g_autoptr(GString) rank_lines = g_string_new(NULL);
    for (guint i = 0; i < batch->snapshots->rows->len; i++) {
        g_string_append(trec_lines, batch->outputs[i].trec_lines->str);
        g_string_append(rank_lines, batch->outputs[i].rank_line->str);
    }
    TRY(write_in_rank_order(batch->evaluation->options->trec_stream, group, trec_lines));
    return write_in_rank_order(batch->evaluation->options->ranks_stream, group, rank_lines);
}

Status evaluate_requests(RequestMetrics **out, Experiment *experiment, EvaluateOptions options) {
    Communicator *group = experiment->group;
    const RequestSet *set = options.requests;
    g_autofree RequestMetrics *metrics = g_new0(RequestMetrics, set->count + 1);
    g_auto(BatchPlan) plan = batch_plan_new(experiment, set);
    g_auto(BaselineTerms) terms = baseline_terms_new(experiment);
    Evaluation evaluation = {experiment, &options, plan, terms, metrics};
    g_autoptr(Prefetcher) prefetcher =
        prefetcher_new(prepare_batch, scored_batch_free, &evaluation, plan.round_count);
    for (int round = 0; round < plan.round_count; round++) {
        TRY(stop_check(group));
        void *prepared = NULL;
        TRY(prefetcher_take(&prepared, prefetcher, round));
        ScoredBatch *batch = prepared;
        TRY(score_with_model(batch));
        parallel_for(batch->snapshots->rows->len, 1, evaluate_row, batch);
        TRY(options.writes_files ? write_batch(batch, group) : STATUS_OK);
    }
    TRY(comm_all_reduce_or(group, metrics, set->count * sizeof *metrics));
    *out = g_steal_pointer(&metrics);
    return STATUS_OK;
}

Metrics evaluate_compute_mean(const RequestMetrics *metrics, uint32_t request_count,
                              Ranker ranker) {
    Metrics mean = {0};
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        for (uint32_t i = 0; i < request_count; i++) {
            mean.values[metric] += metrics[i].by_ranker[ranker].values[metric];
        }
        mean.values[metric] /= request_count;
    }
    return mean;
}
