// The rank of each row's best relevant candidate. A block counts one row.
#include "kernels/cuda/threads.cuh"
#include "kernels/score_order.h"

static __global__ void rank_kernel(RankOp op) {
    const float *scores = op.scores + static_cast<size_t>(blockIdx.x) * op.column_count;
    RankQuery query = op.queries[blockIdx.x];
    int best = find_best_relevant(scores, op.relevant, query);
    int count = 0;
    for (int column = query.first_column + threadIdx.x; column < query.end_column;
         column += blockDim.x) {
        count += is_ranked_before(scores, column, best);
    }
    float total = block_reduce(static_cast<float>(count));
    if (threadIdx.x == 0) {
        op.ranks[blockIdx.x] = total;
    }
}

void cuda_rank_relevant(const KernelContext *context, const RankOp *op) {
    launch(context, {"rank_relevant", dim3(op->row_count), 4 * WARP, BLOCK_REDUCE_BYTES},
           rank_kernel, *op);
}
