#include "trainer/locator/snapshot_batch.h"

#include <string.h>

// Every request is scored against every block of its batch, so both counts are bounded. On the CPU
// a batch is one snapshot, which fits in the cache.
enum { GPU_BATCH_BLOCKS = 16384, GPU_BATCH_SNAPSHOTS = 128 };

SnapshotBatch *snapshot_batch_new(const RequestSet *set) {
    SnapshotBatch *batch = g_new(SnapshotBatch, 1);
    *batch = (SnapshotBatch){.set = set,
                             .groups = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                             .rows = g_array_new(FALSE, FALSE, sizeof(BatchRow)),
                             .designs = g_ptr_array_new_with_free_func((GDestroyNotify)design_free),
                             .text_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                             .dfg_ids = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                             .graphs = graph_batch_new()};
    return batch;
}

void snapshot_batch_free(SnapshotBatch *batch) {
    g_array_unref(batch->groups);
    g_array_unref(batch->rows);
    g_ptr_array_unref(batch->designs);
    g_array_unref(batch->text_ids);
    g_array_unref(batch->dfg_ids);
    graph_batch_free(batch->graphs);
    g_free(batch);
}

static int count_blocks(const Experiment *experiment, const RequestSet *set, uint32_t group_index) {
    uint32_t snapshot = request_set_get_snapshot(set, experiment->summary, group_index);
    return (int)dataset_get_snapshot_size(experiment->dataset, snapshot).block_count;
}

void snapshot_batch_add(SnapshotBatch *batch, const Experiment *experiment, uint32_t group_index) {
    const RequestSet *set = batch->set;
    int block_count = count_blocks(experiment, set, group_index);
    for (uint32_t i = set->offsets[group_index]; i < set->offsets[group_index + 1]; i++) {
        BatchRow row = {set->requests[i],   i,           (int)batch->groups->len,
                        batch->block_count, block_count, batch->score_count};
        g_array_append_val(batch->rows, row);
        batch->score_count += block_count;
    }
    g_array_append_val(batch->groups, group_index);
    batch->block_count += block_count;
    batch->max_block_count = MAX(batch->max_block_count, block_count);
}

static Status read_snapshot(SnapshotBatch *batch, Experiment *experiment, uint32_t snapshot,
                            DesignParts parts, bool needs_graph) {
    PackedGraph *graph = needs_graph ? graph_store_find(experiment->dtgs, snapshot) : NULL;
    if (graph) {
        graph_batch_add_packed(batch->graphs, graph);
    }
    bool builds_graph = needs_graph && !graph;
    const Glide *glide = &experiment->locator->glide;
    Design *design = NULL;
    TRY(experiment_read_snapshot(&design, experiment, snapshot,
                                 parts | (builds_graph ? glide_get_design_parts(glide) : 0)));
    g_ptr_array_add(batch->designs, design);
    if (builds_graph) {
        g_autoptr(GArray) edges = NULL;
        TRY(glide_build_edges(&edges, glide, design));
        graph_batch_add_packed(batch->graphs,
                               graph_network_pack(&glide->network, experiment->device, snapshot,
                                                  design->block_count, (const Edge *)edges->data,
                                                  edges->len));
    }
    guint first = batch->text_ids->len;
    g_array_set_size(batch->text_ids, first + design->block_count);
    g_array_set_size(batch->dfg_ids, first + design->block_count);
    for (uint32_t i = 0; i < design->block_count; i++) {
        g_array_index(batch->text_ids, uint32_t, first + i) = design->blocks[i].text_id;
        g_array_index(batch->dfg_ids, uint32_t, first + i) = design->blocks[i].dfg_id;
    }
    return STATUS_OK;
}

Status snapshot_batch_read(SnapshotBatch *batch, Experiment *experiment, DesignParts parts,
                           View last_view) {
    for (guint i = 0; i < batch->groups->len; i++) {
        uint32_t snapshot = request_set_get_snapshot(batch->set, experiment->summary,
                                                     g_array_index(batch->groups, uint32_t, i));
        TRY(read_snapshot(batch, experiment, snapshot, parts, last_view == VIEW_GLOBAL));
    }
    return STATUS_OK;
}

static Tensor *gather_requests(Tape *tape, const Experiment *experiment,
                               const SnapshotBatch *batch) {
    int count = (int)batch->rows->len;
    uint32_t *ids = TAPE_ALLOC_HOST(tape, uint32_t, count);
    for (int i = 0; i < count; i++) {
        ids[i] = snapshot_batch_get_row(batch, i).request;
    }
    return experiment_gather_embeddings(tape, experiment, SOURCE_REQUESTS, ids, count, count);
}

static Tensor *gather_blocks(Tape *tape, const Experiment *experiment, const SnapshotBatch *batch,
                             View view, int row_count) {
    const GArray *ids = view == VIEW_TEXT ? batch->text_ids : batch->dfg_ids;
    return experiment_gather_embeddings(tape, experiment,
                                        view == VIEW_TEXT ? SOURCE_TEXTS : SOURCE_DFGS,
                                        (const uint32_t *)ids->data, (int)ids->len, row_count);
}

Tensor *snapshot_batch_score_view(Tape *tape, const Experiment *experiment,
                                  const SnapshotBatch *batch, View view, int column_count,
                                  const uint32_t *dropout_keys) {
    Tensor *requests = gather_requests(tape, experiment, batch);
    if (view != VIEW_GLOBAL) {
        return op_linear(tape, requests, gather_blocks(tape, experiment, batch, view, column_count),
                         NULL);
    }
    const Glide *glide = &experiment->locator->glide;
    Tensor *text = gather_blocks(tape, experiment, batch, VIEW_TEXT, column_count);
    Tensor *local = gather_blocks(tape, experiment, batch, VIEW_LOCAL, column_count);
    Tensor *blocks = glide_forward_blocks(tape, glide, text, local, batch->graphs, dropout_keys);
    return op_linear(tape, glide_embed_requests(tape, glide, requests), blocks, NULL);
}

Status snapshot_batch_read_cosines(float *cosines, Experiment *experiment,
                                   const SnapshotBatch *batch, View last_view) {
    Tape *tape = experiment->tape;
    tape_begin(tape, false);
    Tensor *packed = tape_alloc_tensor(tape, VIEW_COUNT, (int)batch->score_count);
    ArenaMark mark = tape->arena.position;
    CopySegment *segments = TAPE_ALLOC_HOST(tape, CopySegment, batch->rows->len);
    for (View view = 0; view < VIEW_COUNT; view++) {
        const Tensor *scores =
            view <= last_view
                ? snapshot_batch_score_view(tape, experiment, batch, view, batch->block_count, NULL)
                : NULL;
        for (size_t i = 0; i < batch->rows->len; i++) {
            BatchRow row = snapshot_batch_get_row(batch, i);
            segments[i] = (CopySegment){
                packed->values + VIEW_COUNT * row.first_score + (size_t)view * row.block_count,
                scores ? scores->values + i * batch->block_count + row.first_block : NULL,
                row.block_count * sizeof(float), 0};
        }
        tape_copy_segments(tape, segments, (int)batch->rows->len);
        tape->arena.position = mark;
    }
    return tape_read(cosines, tape, packed);
}

void snapshot_batch_prepare_evidence(float *cosines, const Experiment *experiment,
                                     const SnapshotBatch *batch) {
    for (size_t i = 0; i < batch->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(batch, i);
        router_prepare_evidence(cosines + VIEW_COUNT * row.first_score,
                                &experiment->locator->router, row.block_count);
    }
}

// A view's weight equals the score of a block whose evidence is 1 in that view and 0 in the others.
Tensor *snapshot_batch_route(Tape *tape, const Experiment *experiment, const SnapshotBatch *batch,
                             const float *evidence, int column_count, bool appends_weights,
                             const uint32_t *dropout_keys) {
    size_t row_count = batch->rows->len;
    float *padded = TAPE_ALLOC_HOST(tape, float, row_count * VIEW_COUNT * column_count);
    for (size_t i = 0; i < row_count; i++) {
        BatchRow row = snapshot_batch_get_row(batch, i);
        for (size_t view = 0; view < VIEW_COUNT; view++) {
            float *values = padded + (i * VIEW_COUNT + view) * column_count;
            memcpy(values, evidence + VIEW_COUNT * row.first_score + view * row.block_count,
                   row.block_count * sizeof(float));
            if (appends_weights) {
                values[column_count - VIEW_COUNT + view] = 1.0f;
            }
        }
    }
    Tensor *requests = gather_requests(tape, experiment, batch);
    Tensor *views = tape_make_constant(tape, padded, (int)row_count, VIEW_COUNT * column_count);
    return router_forward(tape, &experiment->locator->router, requests, views, dropout_keys);
}

BatchPlan batch_plan_new(const Experiment *experiment, const RequestSet *set) {
    uint32_t max_snapshot_count = experiment->device->is_gpu ? GPU_BATCH_SNAPSHOTS : 1;
    BatchPlan plan = {.set = set, .offsets = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    uint32_t next = 0;
    g_array_append_val(plan.offsets, next);
    for (; next < set->group_count; plan.batch_count++) {
        uint32_t end = MIN(next + max_snapshot_count, set->group_count);
        for (int block_count = 0; next < end && block_count < GPU_BATCH_BLOCKS; next++) {
            block_count += count_blocks(experiment, set, next);
        }
        g_array_append_val(plan.offsets, next);
    }
    plan.round_count = (plan.batch_count + experiment->group->size - 1) / experiment->group->size;
    return plan;
}

void batch_plan_clear(BatchPlan *plan) {
    g_array_unref(plan->offsets);
}

SnapshotBatch *batch_plan_get_batch(const BatchPlan *plan, const Experiment *experiment,
                                    int index) {
    SnapshotBatch *batch = snapshot_batch_new(plan->set);
    const uint32_t *offsets = (const uint32_t *)plan->offsets->data;
    for (uint32_t i = offsets[MIN(index, plan->batch_count)];
         i < offsets[MIN(index + 1, plan->batch_count)]; i++) {
        snapshot_batch_add(batch, experiment, i);
    }
    return batch;
}

SnapshotBatch *batch_plan_get_shard(const BatchPlan *plan, const Experiment *experiment,
                                    int round) {
    const Communicator *group = experiment->group;
    return batch_plan_get_batch(plan, experiment, round * group->size + group->rank);
}
