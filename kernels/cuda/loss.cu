// The contrastive and margin losses with their gradients, one block per row. Only the thread that
// FOR_OWN_COLUMNS assigns to a column touches its gradient.
#include "kernels/cuda/threads.cuh"

#include "kernels/activation.h"

constexpr int THREADS = 256;

#define FOR_OWN_COLUMNS(c) for (int c = threadIdx.x; c < op.column_count; c += THREADS)

struct Row {
    const float *scores;
    const uint8_t *labels;
    float *d_scores;
    float positive_count, negative_count;
};

// Counts the labels, and sets the gradient to 0.
static DEVICE Row initialize_row(const LossOp &op) {
    size_t start = static_cast<size_t>(blockIdx.x) * op.column_count;
    Row row = {op.scores + start, op.labels + start, op.d_scores + start, 0.0f, 0.0f};
    FOR_OWN_COLUMNS(c) {
        row.positive_count += row.labels[c] == LABEL_POSITIVE;
        row.negative_count += row.labels[c] == LABEL_NEGATIVE;
        row.d_scores[c] = 0.0f;
    }
    row.positive_count = block_reduce(row.positive_count);
    row.negative_count = block_reduce(row.negative_count);
    return row;
}

static DEVICE float compute_negatives_lse(const LossOp &op, const Row &row) {
    float row_max = -INFINITY;
    FOR_OWN_COLUMNS(c) {
        if (row.labels[c] == LABEL_NEGATIVE) {
            row_max = fmaxf(row_max, row.scores[c] / op.parameter);
        }
    }
    row_max = block_reduce<MaxOp>(row_max);
    float sum = 0.0f;
    FOR_OWN_COLUMNS(c) {
        if (row.labels[c] == LABEL_NEGATIVE) {
            sum += expf(row.scores[c] / op.parameter - row_max);
        }
    }
    return row_max + logf(block_reduce(sum));
}

// With L the negatives' log-sum-exp, a positive's loss is softplus(L - z).
static DEVICE float compute_contrastive_loss(const LossOp &op, const Row &row) {
    float lse = compute_negatives_lse(op, row);
    float scale = op.weight / (op.parameter * row.positive_count);
    float loss = 0.0f;
    float d_lse = 0.0f;
    FOR_OWN_COLUMNS(c) {
        if (row.labels[c] == LABEL_POSITIVE) {
            float gap = lse - row.scores[c] / op.parameter;
            float d_gap = scale * sigmoid(gap);
            loss += fmaxf(gap, 0.0f) + log1pf(expf(-fabsf(gap)));
            d_lse += d_gap;
            row.d_scores[c] = -d_gap;
        }
    }
    d_lse = block_reduce(d_lse);
    FOR_OWN_COLUMNS(c) {
        if (row.labels[c] == LABEL_NEGATIVE) {
            row.d_scores[c] = d_lse * expf(row.scores[c] / op.parameter - lse);
        }
    }
    return block_reduce(loss) / row.positive_count;
}

// Returns this thread's part of the positive's summed loss.
static DEVICE float accumulate_margin_loss(const LossOp &op, const Row &row, int positive) {
    float scale = op.weight / (row.positive_count * row.negative_count);
    float threshold = op.parameter - row.scores[positive];
    float loss = 0.0f;
    float violations = 0.0f;
    FOR_OWN_COLUMNS(c) {
        float excess = threshold + row.scores[c];
        if (row.labels[c] == LABEL_NEGATIVE && !(excess <= 0.0f)) { // a NaN reaches the loss
            loss += excess;
            violations += 1.0f;
            row.d_scores[c] += scale;
        }
    }
    violations = block_reduce(violations);
    if (positive % THREADS == static_cast<int>(threadIdx.x)) {
        row.d_scores[positive] = -scale * violations;
    }
    return loss;
}

static DEVICE float compute_margin_loss(const LossOp &op, const Row &row) {
    float loss = 0.0f;
    for (int first = 0; first < op.column_count; first += WARP) { // every warp finds every positive
        int c = first + lane_index();
        unsigned found =
            __ballot_sync(ALL_LANES, c < op.column_count && row.labels[c] == LABEL_POSITIVE);
        for (; found; found &= found - 1) {
            loss += accumulate_margin_loss(op, row, first + __ffs(found) - 1);
        }
    }
    return block_reduce(loss) / (row.positive_count * row.negative_count);
}

template <bool MARGIN> static __global__ void loss_kernel(LossOp op) {
    Row row = initialize_row(op);
    float loss = 0.0f;
    if (row.positive_count > 0.0f && row.negative_count > 0.0f) {
        loss = MARGIN ? compute_margin_loss(op, row) : compute_contrastive_loss(op, row);
    }
    if (threadIdx.x == 0) {
        op.losses[blockIdx.x] = loss;
    }
}

void cuda_contrastive_loss(const KernelContext *context, const LossOp *op) {
    launch(context, {"contrastive_loss", dim3(op->row_count), THREADS, BLOCK_REDUCE_BYTES},
           loss_kernel<false>, *op);
}

void cuda_margin_loss(const KernelContext *context, const LossOp *op) {
    launch(context, {"margin_loss", dim3(op->row_count), THREADS, BLOCK_REDUCE_BYTES},
           loss_kernel<true>, *op);
}
