// The loss functions, each fused with its gradient.
#include "kernels/cpu/ops/vector.h"
#include "kernels/cross_entropy.h"

typedef struct {
    const float *scores;
    const uint8_t *labels;
    float *d_scores; // initially zero
    int column_count, positive_count, negative_count;
    float parameter, weight;
} LossRow;

typedef struct {
    const LossOp *op;
    float (*row_loss)(LossRow row);
} LossJob;

static float compute_contrastive_loss(LossRow row) {
    float scale = 1.0f / row.parameter, max_negative = -INFINITY;
    for (int i = 0; i < row.column_count; i++) {
        if (row.labels[i] == LABEL_NEGATIVE && row.scores[i] > max_negative) {
            max_negative = row.scores[i];
        }
    }
#pragma omp simd
    for (int i = 0; i < row.column_count; i++) {
        float exp_score = fast_exp((row.scores[i] - max_negative) * scale);
        row.d_scores[i] = row.labels[i] == LABEL_NEGATIVE ? exp_score : 0.0f;
    }
    float sum = array_sum(row.d_scores, row.column_count), log_sum = logf(sum);

    // A positive's loss is softplus(gap), where gap = logsumexp(the negatives' z) - its own z.
    float loss = 0.0f, d_gap_sum = 0.0f;
    for (int i = 0; i < row.column_count; i++) {
        if (row.labels[i] == LABEL_POSITIVE) {
            float gap = (max_negative - row.scores[i]) * scale + log_sum;
            float d_gap = 1.0f / (1.0f + expf(-gap));
            loss += fmaxf(gap, 0.0f) + log1pf(expf(-fabsf(gap)));
            d_gap_sum += d_gap;
            row.d_scores[i] = -d_gap;
        }
    }
    float weight = row.weight * scale / row.positive_count;
#pragma omp simd
    for (int i = 0; i < row.column_count; i++) {
        float factor = row.labels[i] == LABEL_NEGATIVE ? d_gap_sum / sum : 1.0f;
        row.d_scores[i] *= factor * weight;
    }
    return loss / row.positive_count;
}

static float compute_margin_loss(LossRow row) {
    float loss = 0.0f;
    for (int positive = 0; positive < row.column_count; positive++) {
        if (row.labels[positive] != LABEL_POSITIVE) {
            continue;
        }
        float margin_offset = row.parameter - row.scores[positive], sum = 0.0f,
              violation_count = 0.0f;
#pragma omp simd reduction(+ : sum, violation_count)
        for (int i = 0; i < row.column_count; i++) {
            float hinge = margin_offset + row.scores[i];
            bool violates = (row.labels[i] == LABEL_NEGATIVE) & !(hinge <= 0.0f); // true for NaN
            sum += violates ? hinge : 0.0f;
            violation_count += violates ? 1.0f : 0.0f;
            row.d_scores[i] += violates ? 1.0f : 0.0f;
        }
        loss += sum;
        row.d_scores[positive] = -violation_count;
    }
    float pair_count = (float)row.positive_count * row.negative_count;
    set_scaled(row.d_scores, row.d_scores, row.weight / pair_count, row.column_count);
    return loss / pair_count;
}

static void compute_row_losses(const void *argument, Chunk chunk) {
    const LossJob *job = argument;
    const LossOp *op = job->op;
    for (size_t index = chunk.first; index < chunk.end; index++) {
        size_t start = index * op->column_count;
        LossRow row = {.scores = op->scores + start,
                       .labels = op->labels + start,
                       .d_scores = op->d_scores + start,
                       .column_count = op->column_count,
                       .parameter = op->parameter,
                       .weight = op->weight};
        for (int i = 0; i < row.column_count; i++) {
            row.positive_count += row.labels[i] == LABEL_POSITIVE;
            row.negative_count += row.labels[i] == LABEL_NEGATIVE;
        }
        memset(row.d_scores, 0, row.column_count * sizeof *row.d_scores);
        op->losses[index] = row.positive_count && row.negative_count ? job->row_loss(row) : 0.0f;
    }
}

void CPU(contrastive_loss)(const KernelContext *, const LossOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), compute_row_losses,
                 &(LossJob){op, compute_contrastive_loss});
}

void CPU(margin_loss)(const KernelContext *, const LossOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), compute_row_losses,
                 &(LossJob){op, compute_margin_loss});
}

static void compute_cross_entropy_rows(const void *op, Chunk chunk) {
    for (size_t row = chunk.first; row < chunk.end; row++) {
        cross_entropy_row(*(const CrossEntropyOp *)op, row);
    }
}

void CPU(cross_entropy)(const KernelContext *, const CrossEntropyOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count),
                 compute_cross_entropy_rows, op);
}
