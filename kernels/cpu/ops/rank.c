// The rank of each row's best relevant candidate.
#include "kernels/cpu/ops/ops.h"
#include "kernels/score_order.h"

static void rank_rows(const void *argument, Chunk chunk) {
    const RankOp *op = argument;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *scores = op->scores + row * op->column_count;
        RankQuery query = op->queries[row];
        int best = find_best_relevant(scores, op->relevant, query);
        int count = 0;
        for (int column = query.first_column; column < query.end_column; column++) {
            count += is_ranked_before(scores, column, best);
        }
        op->ranks[row] = (float)count;
    }
}

void CPU(rank_relevant)(const KernelContext *, const RankOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), rank_rows, op);
}
