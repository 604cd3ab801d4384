// The router's softmax-weighted sum of each view's scores.
#include "kernels/cpu/ops/vector.h"

static void compute_softmax(float *weights, const float *logits, int view_count) {
    float max_logit = -INFINITY, sum = 0.0f;
    for (int view = 0; view < view_count; view++) {
        max_logit = fmaxf(max_logit, logits[view]);
    }
    for (int view = 0; view < view_count; view++) {
        weights[view] = expf(logits[view] - max_logit);
        sum += weights[view];
    }
    set_scaled(weights, weights, 1.0f / sum, view_count);
}

static void forward_rows(const void *argument, Chunk chunk) {
    const MixtureOp *op = argument;
    size_t column_count = op->column_count;
    int view_count = op->view_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        float weights[MIXTURE_MAX_VIEWS];
        compute_softmax(weights, op->logits + row * view_count, view_count);
        float *y = op->y + row * column_count;
        memset(y, 0, column_count * sizeof *y);
        for (int view = 0; view < view_count; view++) {
            add_scaled(y, op->scores + (row * view_count + view) * column_count, weights[view],
                       column_count);
        }
    }
}

static void backward_rows(const void *argument, Chunk chunk) {
    const MixtureOp *op = argument;
    size_t column_count = op->column_count;
    int view_count = op->view_count;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        float weights[MIXTURE_MAX_VIEWS], d_weights[MIXTURE_MAX_VIEWS], mean = 0.0f;
        compute_softmax(weights, op->logits + row * view_count, view_count);
        for (int view = 0; view < view_count; view++) {
            const float *scores = op->scores + (row * view_count + view) * column_count;
            d_weights[view] = dot_product(op->d_y + row * column_count, scores, column_count);
            mean += weights[view] * d_weights[view];
        }
        for (int view = 0; view < view_count; view++) {
            op->d_logits[row * view_count + view] = weights[view] * (d_weights[view] - mean);
        }
    }
}

void CPU(mixture_forward)(const KernelContext *, const MixtureOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size((size_t)op->view_count * op->column_count),
                 forward_rows, op);
}

void CPU(mixture_backward)(const KernelContext *, const MixtureOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size((size_t)op->view_count * op->column_count),
                 backward_rows, op);
}
