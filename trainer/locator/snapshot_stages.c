// The two stages that rank a request's relevant blocks against the other blocks of its snapshot:
// GLIDE with listwise InfoNCE (equation 5), and the router with the margin loss (equation 1). Each
// rank processes whole snapshots of the batch, so the total loss is the sum of the ranks' losses.
#include "trainer/locator/stages.h"

enum { STREAM_NEGATIVES = -1 }; // disjoint from the dropout streams, which count up from 0
enum { MAX_CAPTURED_BLOCKS = 65536 };

// This rank's shard of a batch.
typedef struct {
    SnapshotBatch *snapshots;
    GArray *positions;       // of int32_t: each snapshot's index in the global batch
    int batch_request_count; // total over all ranks
} BatchShard;

static void batch_shard_free(void *memory) {
    BatchShard *shard = memory;
    snapshot_batch_free(shard->snapshots);
    g_array_unref(shard->positions);
    g_free(shard);
}

static BatchShard *batch_shard_new(const LocatorStage *stage, const RequestSet *set,
                                   int batch_index) {
    BatchShard *shard = g_new0(BatchShard, 1);
    const Experiment *experiment = stage->experiment;
    const int32_t *group_indices = stage->batches->items + stage->batches->offsets[batch_index];
    int batch_size =
        stage->batches->offsets[batch_index + 1] - stage->batches->offsets[batch_index];
    g_autofree uint32_t *costs = g_new(uint32_t, batch_size);
    for (int i = 0; i < batch_size; i++) {
        uint32_t snapshot = request_set_get_snapshot(set, experiment->summary, group_indices[i]);
        costs[i] = examples_get_snapshot_cost(experiment, snapshot);
        shard->batch_request_count +=
            (int)(set->offsets[group_indices[i] + 1] - set->offsets[group_indices[i]]);
    }
    shard->positions = partition_by_cost(experiment->group, costs, batch_size);
    shard->snapshots = snapshot_batch_new(set);
    for (guint i = 0; i < shard->positions->len; i++) {
        snapshot_batch_add(shard->snapshots, experiment,
                           group_indices[g_array_index(shard->positions, int32_t, i)]);
    }
    return shard;
}

// Labels the blocks of `row`: the relevant ones as positives, and a sample of the rest as
// negatives.
static void label_blocks(uint8_t *labels, const LocatorStage *stage, BatchRow row,
                         Random step_random) {
    const Request *request = &stage->experiment->summary->requests[row.request];
    for (uint32_t i = 0; i < request->relevant_count; i++) {
        labels[request->relevant_blocks[i]] = LABEL_POSITIVE;
    }
    Random random = random_fork(random_fork(step_random, (uint64_t)STREAM_NEGATIVES), row.request);
    uint32_t remaining_count = row.block_count - request->relevant_count;
    uint32_t needed_count = stage->settings->negative_count
                                ? (uint32_t)stage->settings->negative_count
                                : remaining_count;
    for (int block = 0; block < row.block_count; block++) {
        if (labels[block] != LABEL_POSITIVE &&
            random_below(&random, remaining_count--) < needed_count) {
            labels[block] = LABEL_NEGATIVE;
            needed_count--;
        }
    }
}

static Status prepare_glide_batch(void **batch, const void *state, int batch_index) {
    const LocatorStage *stage = state;
    BatchShard *shard = batch_shard_new(stage, &stage->examples->encoder_requests, batch_index);
    *batch = shard;
    return snapshot_batch_read(shard->snapshots, stage->experiment, 0, VIEW_GLOBAL);
}

static Status run_glide_forward(const LocatorStage *stage, Tape *tape, void *prepared,
                                Random random) {
    const BatchShard *shard = prepared;
    const SnapshotBatch *batch = shard->snapshots;
    graph_batch_make_resident(batch->graphs, stage->experiment->dtgs);
    tape_begin(tape, true);
    size_t column_count = tape_begin_graph_capture(tape, batch->block_count, MAX_CAPTURED_BLOCKS);
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, batch->rows->len *column_count);
    for (size_t i = 0; i < batch->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(batch, i);
        label_blocks(labels + i * column_count + row.first_block, stage, row, random);
    }
    Tensor *scores =
        snapshot_batch_score_view(tape, stage->experiment, batch, VIEW_GLOBAL, (int)column_count,
                                  stage_make_dropout_keys(tape, random, shard->positions));
    op_loss(tape, scores,
            (RankingLoss){LOSS_CONTRASTIVE, stage->settings->loss_parameter, labels,
                          shard->batch_request_count});
    return STATUS_OK;
}

const StageFunctions stage_glide = {prepare_glide_batch, batch_shard_free, run_glide_forward};

static Status prepare_router_batch(void **batch, const void *state, int batch_index) {
    const LocatorStage *stage = state;
    *batch = batch_shard_new(stage, &stage->examples->router_requests, batch_index);
    return STATUS_OK;
}

static Status run_router_forward(const LocatorStage *stage, Tape *tape, void *prepared,
                                 Random random) {
    const BatchShard *shard = prepared;
    const SnapshotBatch *batch = shard->snapshots;
    g_autofree float *evidence = NULL;
    TRY(evidence_cache_gather(&evidence, stage->evidence, batch));

    tape_begin(tape, true);
    size_t column_count =
        tape_begin_graph_capture(tape, MAX(batch->max_block_count, 1), MAX_CAPTURED_BLOCKS);
    uint8_t *labels = TAPE_ALLOC_HOST(tape, uint8_t, batch->rows->len *column_count);
    uint32_t *dropout_keys = TAPE_ALLOC_HOST(tape, uint32_t, batch->rows->len);
    for (size_t i = 0; i < batch->rows->len; i++) {
        BatchRow row = snapshot_batch_get_row(batch, i);
        label_blocks(labels + i * column_count, stage, row, random);
        dropout_keys[i] = stage_get_dropout_key(random, row.request);
    }
    Tensor *scores = snapshot_batch_route(tape, stage->experiment, batch, evidence,
                                          (int)column_count, false, dropout_keys);
    op_loss(tape, scores,
            (RankingLoss){LOSS_MARGIN, stage->settings->loss_parameter, labels,
                          shard->batch_request_count});
    return STATUS_OK;
}

const StageFunctions stage_router = {prepare_router_batch, batch_shard_free, run_router_forward};
