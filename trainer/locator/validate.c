#include "trainer/locator/validate.h"

#include "trainer/prefetch.h"
#include "trainer/stop.h"

typedef struct {
    Experiment *experiment;
    BatchPlan plan;
    ModelComponent component; // an encoder's value equals that of its View
    EvidenceCache *evidence;
    float *ranks; // on the device, one per request; 0 for those of other ranks
} Validation;

static void validation_clear(Validation *validation) {
    batch_plan_clear(&validation->plan);
    device_release(validation->experiment->device, validation->ranks);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Validation, validation_clear)

static Status prepare_batch(void **batch, const void *state, int round) {
    const Validation *validation = state;
    *batch = batch_plan_get_shard(&validation->plan, validation->experiment, round);
    return validation->component == COMPONENT_ROUTER
               ? STATUS_OK
               : snapshot_batch_read(*batch, validation->experiment, 0,
                                     (View)validation->component);
}

static Status score_batch(Tensor **scores, const Validation *validation, SnapshotBatch *batch) {
    Experiment *experiment = validation->experiment;
    Tape *tape = experiment->tape;
    if (validation->component != COMPONENT_ROUTER) {
        graph_batch_make_resident(batch->graphs, experiment->dtgs);
        tape_begin(tape, false);
        *scores = snapshot_batch_score_view(tape, experiment, batch, (View)validation->component,
                                            batch->block_count, NULL);
        return STATUS_OK;
    }
    g_autofree float *evidence = NULL;
    TRY(evidence_cache_gather(&evidence, validation->evidence, batch));
    tape_begin(tape, false);
    *scores = snapshot_batch_route(tape, experiment, batch, evidence, batch->max_block_count, false,
                                   NULL);
    return STATUS_OK;
}

static Status rank_batch(const Validation *validation, SnapshotBatch *batch) {
    Tape *tape = validation->experiment->tape;
    Tensor *scores = NULL;
    TRY(score_batch(&scores, validation, batch));
    RankQuery *queries = TAPE_ALLOC_HOST(tape, RankQuery, batch->rows->len);
    g_autoptr(GArray) relevant = g_array_new(FALSE, FALSE, sizeof(int32_t));
    for (size_t i = 0; i < batch->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(batch, i);
        const Request *request = &validation->experiment->summary->requests[row.request];
        int first_column = validation->component == COMPONENT_ROUTER ? 0 : row.first_block;
        queries[i] = (RankQuery){first_column, first_column + row.block_count, (int)relevant->len,
                                 (int)(relevant->len + request->relevant_count)};
        for (uint32_t j = 0; j < request->relevant_count; j++) {
            int32_t column = first_column + (int32_t)request->relevant_blocks[j];
            g_array_append_val(relevant, column);
        }
    }
    RankOp op = {.ranks = validation->ranks + snapshot_batch_get_row(batch, 0).set_index,
                 .scores = scores->values,
                 .row_count = scores->row_count,
                 .column_count = scores->column_count};
    op.queries = tape_upload(tape, queries, batch->rows->len * sizeof *queries);
    op.relevant = tape_upload(tape, relevant->data, relevant->len * sizeof(int32_t));
    DEVICE_RUN(tape->device, rank_relevant, &op);
    return STATUS_OK;
}

Status validation_compute_mrr(double *mrr, Experiment *experiment, const RequestSet *requests,
                              ModelComponent component, EvidenceCache *evidence) {
    size_t byte_count = requests->count * sizeof(float);
    g_auto(Validation) validation = {experiment, batch_plan_new(experiment, requests), component,
                                     evidence, device_allocate(experiment->device, byte_count)};
    device_zero(experiment->device, validation.ranks, byte_count);
    g_autoptr(Prefetcher) prefetcher =
        prefetcher_new(prepare_batch, (GDestroyNotify)snapshot_batch_free, &validation,
                       validation.plan.round_count);
    for (int round = 0; round < validation.plan.round_count; round++) {
        TRY(stop_check(experiment->group));
        void *batch = NULL;
        TRY(prefetcher_take(&batch, prefetcher, round));
        TRY(((SnapshotBatch *)batch)->rows->len > 0 ? rank_batch(&validation, batch) : STATUS_OK);
    }
    g_autofree float *ranks = g_malloc(byte_count);
    device_download(experiment->device, ranks, validation.ranks, byte_count);
    TRY(device_synchronize(experiment->device));
    TRY(comm_all_reduce_or(experiment->group, ranks, byte_count));
    double sum = 0;
    for (uint32_t i = 0; i < requests->count; i++) {
        sum += 1 / (ranks[i] + 1.0);
    }
    *mrr = sum / requests->count;
    return STATUS_OK;
}
