// The router's mixture, the losses and the batching ops, for a batch of requests against a large
// design's blocks.
#include "bench/native/workload.h"

enum {
    REQUEST_COUNT = 64,
    BLOCK_COUNT = 2000,
    SCORE_COUNT = REQUEST_COUNT * BLOCK_COUNT,
    VIEW_COUNT = 3,
    MEAN_POSITIVE_COUNT = 5
};

Status bench_mixture(Workload *workload) {
    MixtureOp op = {
        .row_count = REQUEST_COUNT, .column_count = BLOCK_COUNT, .view_count = VIEW_COUNT};
    op.logits = workload_make_random_floats(workload, REQUEST_COUNT * VIEW_COUNT);
    op.scores = workload_make_random_floats(workload, SCORE_COUNT * VIEW_COUNT);
    op.d_y = workload_make_random_floats(workload, SCORE_COUNT);
    op.y = tape_alloc_floats(workload->inputs, SCORE_COUNT);
    op.d_logits = tape_alloc_floats(workload->inputs, REQUEST_COUNT * VIEW_COUNT);
    OpCost cost = {.float_count = SCORE_COUNT * (VIEW_COUNT + 1)};
    TIME_KERNEL(workload, mixture_forward, &op, cost);
    TIME_KERNEL(workload, mixture_backward, &op, cost);
    return STATUS_OK;
}

Status bench_loss(Workload *workload) {
    uint8_t *labels = TAPE_ALLOC_HOST(workload->inputs, uint8_t, SCORE_COUNT);
    for (int i = 0; i < SCORE_COUNT; i++) {
        bool is_positive = random_below(&workload->random, BLOCK_COUNT) < MEAN_POSITIVE_COUNT;
        labels[i] = is_positive ? LABEL_POSITIVE : LABEL_NEGATIVE;
    }
    LossOp op = {.row_count = REQUEST_COUNT,
                 .column_count = BLOCK_COUNT,
                 .parameter = 0.1f,
                 .weight = 1.0f / REQUEST_COUNT};
    op.labels = tape_upload(workload->inputs, labels, SCORE_COUNT);
    op.scores = workload_make_random_floats(workload, SCORE_COUNT);
    op.losses = tape_alloc_floats(workload->inputs, REQUEST_COUNT);
    op.d_scores = tape_alloc_floats(workload->inputs, SCORE_COUNT);
    TIME_KERNEL(workload, contrastive_loss, &op, (OpCost){.float_count = 2.25 * SCORE_COUNT});
    TIME_KERNEL(workload, margin_loss, &op, (OpCost){.float_count = 2.25 * SCORE_COUNT});
    return STATUS_OK;
}

Status bench_batching(Workload *workload) {
    const float *scores = workload_make_random_floats(workload, SCORE_COUNT);
    float *copies = tape_alloc_floats(workload->inputs, SCORE_COUNT);
    CopySegment segments[REQUEST_COUNT];
    RankQuery queries[REQUEST_COUNT];
    int32_t relevant[REQUEST_COUNT];
    for (int row = 0; row < REQUEST_COUNT; row++) {
        segments[row] = (CopySegment){copies + row * BLOCK_COUNT, scores + row * BLOCK_COUNT,
                                      BLOCK_COUNT * sizeof(float), 0};
        queries[row] = (RankQuery){0, BLOCK_COUNT, row, row + 1};
        relevant[row] = (int32_t)random_below(&workload->random, BLOCK_COUNT);
    }
    CopySegmentsOp copy = {tape_upload(workload->inputs, segments, sizeof segments), REQUEST_COUNT};
    TIME_KERNEL(workload, copy_segments, &copy, (OpCost){.float_count = 2 * SCORE_COUNT});
    RankOp rank = {
        .ranks = copies, .scores = scores, .row_count = REQUEST_COUNT, .column_count = BLOCK_COUNT};
    rank.queries = tape_upload(workload->inputs, queries, sizeof queries);
    rank.relevant = tape_upload(workload->inputs, relevant, sizeof relevant);
    TIME_KERNEL(workload, rank_relevant, &rank, (OpCost){.float_count = SCORE_COUNT});
    return STATUS_OK;
}
