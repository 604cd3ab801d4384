#include "trainer/locator/evidence_cache.h"

#include "trainer/prefetch.h"
#include "trainer/stop.h"

#include <string.h>

struct EvidenceCache {
    Experiment *experiment;
    size_t budget_bytes; // remaining
    GPtrArray *buffers;
    const float **evidence; // for each request: [VIEW_COUNT, block_count] in a buffer, or NULL
    const BatchPlan *plan;  // during evidence_cache_fill
};

EvidenceCache *evidence_cache_new(Experiment *experiment, size_t budget_bytes) {
    EvidenceCache *cache = g_new(EvidenceCache, 1);
    *cache = (EvidenceCache){experiment, budget_bytes, g_ptr_array_new_with_free_func(g_free),
                             g_new0(const float *, experiment->summary->request_count), NULL};
    return cache;
}

void evidence_cache_free(EvidenceCache *cache) {
    g_ptr_array_unref(cache->buffers);
    g_free(cache->evidence);
    g_free(cache);
}

static Status compute_evidence(float *evidence, Experiment *experiment,
                               const SnapshotBatch *batch) {
    TRY(snapshot_batch_read_cosines(evidence, experiment, batch, VIEW_GLOBAL));
    snapshot_batch_prepare_evidence(evidence, experiment, batch);
    return STATUS_OK;
}

static Status prepare_batch(void **batch, const void *state, int index) {
    const EvidenceCache *cache = state;
    *batch = batch_plan_get_batch(cache->plan, cache->experiment, index);
    return snapshot_batch_read(*batch, cache->experiment, 0, VIEW_GLOBAL);
}

Status evidence_cache_fill(EvidenceCache *cache, const RequestSet *set) {
    g_auto(BatchPlan) plan = batch_plan_new(cache->experiment, set);
    cache->plan = &plan;
    g_autoptr(Prefetcher) prefetcher =
        prefetcher_new(prepare_batch, (GDestroyNotify)snapshot_batch_free, cache, plan.batch_count);
    for (int index = 0; index < plan.batch_count; index++) {
        TRY(stop_check(cache->experiment->group));
        void *prepared = NULL;
        TRY(prefetcher_take(&prepared, prefetcher, index));
        const SnapshotBatch *batch = prepared;
        size_t byte_count = VIEW_COUNT * batch->score_count * sizeof(float);
        if (byte_count > cache->budget_bytes) {
            break;
        }
        cache->budget_bytes -= byte_count;
        float *evidence = g_malloc(byte_count);
        g_ptr_array_add(cache->buffers, evidence);
        TRY(compute_evidence(evidence, cache->experiment, batch));
        for (size_t i = 0; i < batch->rows->len; i++) {
            BatchRow row = snapshot_batch_get_row(batch, i);
            cache->evidence[row.request] = evidence + VIEW_COUNT * row.first_score;
        }
    }
    return STATUS_OK;
}

Status evidence_cache_gather(float **evidence, EvidenceCache *cache, const SnapshotBatch *batch) {
    *evidence = g_new(float, VIEW_COUNT * batch->score_count + 1);
    for (size_t i = 0; i < batch->rows->len;) {
        BatchRow row = snapshot_batch_get_row(batch, i);
        float *values = *evidence + VIEW_COUNT * row.first_score;
        if (cache->evidence[row.request]) {
            memcpy(values, cache->evidence[row.request],
                   sizeof(float) * VIEW_COUNT * row.block_count);
            i++;
            continue;
        }
        // Either all requests of a snapshot are cached, or none is.
        g_autoptr(SnapshotBatch) snapshot = snapshot_batch_new(batch->set);
        snapshot_batch_add(snapshot, cache->experiment,
                           g_array_index(batch->groups, uint32_t, row.snapshot_index));
        TRY(snapshot_batch_read(snapshot, cache->experiment, 0, VIEW_GLOBAL));
        TRY(compute_evidence(values, cache->experiment, snapshot));
        i += snapshot->rows->len;
    }
    return STATUS_OK;
}
