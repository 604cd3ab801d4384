// Fused dropout, residual add and LayerNorm. A row stays in cache across its passes.
#include "kernels/cpu/ops/vector.h"
#include "kernels/dropout.h"

// y = dropout(x); `y` may alias `x`.
static void apply_dropout(float *y, const float *x, const LayerNormOp *op, size_t row) {
    int column_count = op->column_count;
    if (op->dropout.rate == 0.0f) {
        set_scaled(y, x, 1.0f, column_count);
        return;
    }
    DropoutRow mask = dropout_make_row(op->dropout, (int)row);
#pragma omp simd
    for (int i = 0; i < column_count; i++) {
        y[i] = x[i] * dropout_get_factor(mask, i);
    }
}

static void forward_rows(const void *argument, Chunk chunk) {
    const LayerNormOp *op = argument;
    size_t column_count = op->column_count;
    const float *weight = op->weight, *bias = op->bias;
    for (size_t row = chunk.first; row < chunk.end; row++) {
        float *y = op->y + row * column_count;
        float *z = op->normalized ? op->normalized + row * column_count : y;
        apply_dropout(z, op->x + row * column_count, op, row);
        if (op->residual) {
            add_scaled(z, op->residual + row * column_count, 1.0f, column_count);
        }
        if (op->sum) {
            memcpy(op->sum + row * column_count, z, column_count * sizeof *z);
        }
        float mean = array_sum(z, column_count) / column_count;
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            z[i] -= mean;
        }
        float rstd = 1.0f / sqrtf(dot_product(z, z, column_count) / column_count + op->epsilon);
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            float normalized = z[i] * rstd;
            z[i] = normalized;
            y[i] = weight[i] * normalized + bias[i];
        }
        if (op->rstd) {
            op->rstd[row] = rstd;
        }
    }
}

void CPU(layer_norm_forward)(const KernelContext *, const LayerNormOp *op) {
    parallel_for(op->row_count, parallel_get_grain_size(op->column_count), forward_rows, op);
}

typedef struct {
    const LayerNormOp *op;
    float *partials; // [chunks, 2, columns]: each chunk's d_weight and d_bias
} BackwardJob;

static void backward_rows(const void *argument, Chunk chunk) {
    const BackwardJob *job = argument;
    const LayerNormOp *op = job->op;
    size_t column_count = op->column_count;
    const float *weight = op->weight;
    float *d_weight = job->partials + chunk.index * 2 * column_count,
          *d_bias = d_weight + column_count;
    memset(d_weight, 0, 2 * column_count * sizeof *d_weight);
    for (size_t row = chunk.first; row < chunk.end; row++) {
        const float *z = op->normalized + row * column_count, *d_y = op->d_y + row * column_count;
        float *d_x = op->d_x + row * column_count;
        float *d_sum = op->d_residual && !op->d_sum ? op->d_residual + row * column_count : d_x;
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            float gradient = d_y[i];
            d_weight[i] += gradient * z[i];
            d_bias[i] += gradient;
            d_sum[i] = gradient * weight[i];
        }
        float dnorm_mean = array_sum(d_sum, column_count) / column_count;
        float dnorm_norm_mean = dot_product(d_sum, z, column_count) / column_count;
        float rstd = op->rstd[row];
#pragma omp simd
        for (size_t i = 0; i < column_count; i++) {
            d_sum[i] = (d_sum[i] - dnorm_mean - dnorm_norm_mean * z[i]) * rstd;
        }
        if (op->d_sum) {
            add_scaled(d_sum, op->d_sum + row * column_count, 1.0f, column_count);
            memcpy(op->d_residual + row * column_count, d_sum, column_count * sizeof *d_sum);
        }
        apply_dropout(d_x, d_sum, op, row);
    }
}

void CPU(layer_norm_backward)(const KernelContext *context, const LayerNormOp *op) {
    size_t column_count = op->column_count;
    size_t grain = parallel_get_grain_size(column_count),
           chunk_count = divide_up(op->row_count, grain);
    BackwardJob job = {op, get_workspace_floats(context, chunk_count * 2 * column_count)};
    if (!job.partials) {
        return;
    }
    parallel_for(op->row_count, grain, backward_rows, &job);
    add_rows(op->d_weight, job.partials, chunk_count, column_count, 2 * column_count);
    add_rows(op->d_bias, job.partials + column_count, chunk_count, column_count, 2 * column_count);
}
