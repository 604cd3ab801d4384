// A batch of snapshots with their requests, and the scores of RTLocating's views on it.
#pragma once

#include "trainer/locator/experiment.h"

// One request. Its candidates are the blocks of its snapshot.
typedef struct {
    uint32_t request;
    uint32_t set_index; // into its RequestSet
    int snapshot_index; // within the batch
    int first_block;    // among the concatenated blocks of the batch
    int block_count;
    size_t first_score; // the total block_count of the earlier rows
} BatchRow;

typedef struct {
    const RequestSet *set;
    GArray *groups; // of uint32_t: each snapshot's group index in `set`
    GArray *rows;   // of BatchRow
    int block_count, max_block_count;
    size_t score_count; // the total block_count of the rows

    // Filled by snapshot_batch_read.
    GPtrArray *designs;
    GArray *text_ids, *dfg_ids; // of uint32_t, one per block
    GraphBatch *graphs;
} SnapshotBatch;

// These four use no device, so worker threads may call them.
SnapshotBatch *snapshot_batch_new(const RequestSet *set);
void snapshot_batch_free(SnapshotBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SnapshotBatch, snapshot_batch_free)
void snapshot_batch_add(SnapshotBatch *batch, const Experiment *experiment, uint32_t group_index);
// Reads `parts` of each design, and what the views up to `last_view` need.
Status snapshot_batch_read(SnapshotBatch *batch, Experiment *experiment, DesignParts parts,
                           View last_view);

static inline BatchRow snapshot_batch_get_row(const SnapshotBatch *batch, size_t index) {
    return g_array_index(batch->rows, BatchRow, index);
}

// Returns the cosines of `view` between every request and every block, [rows, column_count]. The
// columns after batch->block_count are padding. `dropout_keys` has one key per snapshot, for
// training.
Tensor *snapshot_batch_score_view(Tape *tape, const Experiment *experiment,
                                  const SnapshotBatch *batch, View view, int column_count,
                                  const uint32_t *dropout_keys);

// Begins the tape and fills `cosines`, in which a row has [VIEW_COUNT, block_count] values at
// VIEW_COUNT * first_score. Views after `last_view` score 0.
Status snapshot_batch_read_cosines(float *cosines, Experiment *experiment,
                                   const SnapshotBatch *batch, View last_view);

// Converts `cosines` in place to the router's evidence.
void snapshot_batch_prepare_evidence(float *cosines, const Experiment *experiment,
                                     const SnapshotBatch *batch);

// Returns the router's scores, [rows, column_count], with a row's blocks in its first columns. If
// `appends_weights`, its last VIEW_COUNT columns are the weights of the views.
Tensor *snapshot_batch_route(Tape *tape, const Experiment *experiment, const SnapshotBatch *batch,
                             const float *evidence, int column_count, bool appends_weights,
                             const uint32_t *dropout_keys);

// A partition of a request set into inference batches, independent of the rank count.
typedef struct {
    const RequestSet *set;
    GArray *offsets; // of uint32_t: each batch's first group, then the group count
    int batch_count;
    int round_count; // in each round, each rank takes one batch
} BatchPlan;

BatchPlan batch_plan_new(const Experiment *experiment, const RequestSet *set);
void batch_plan_clear(BatchPlan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BatchPlan, batch_plan_clear)
// Returns batch `index`, not yet read. It is empty if `index` is plan->batch_count or more.
SnapshotBatch *batch_plan_get_batch(const BatchPlan *plan, const Experiment *experiment, int index);
// Returns this rank's batch of `round`.
SnapshotBatch *batch_plan_get_shard(const BatchPlan *plan, const Experiment *experiment, int round);
