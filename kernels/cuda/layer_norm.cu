// Layer norm with dropout and a residual, a warp a row. Each lane keeps to its own columns of the
// warp's shared memory, so no barrier is needed until the warps' gradients meet.
#include "kernels/cuda/row_fragment.cuh"

#include "kernels/dropout.h"

constexpr int WARPS = 8;

static __global__ void layer_norm_forward_kernel(LayerNormOp op) {
    int row = grid_warp_index();
    if (row >= op.row_count) {
        return;
    }
    size_t start = static_cast<size_t>(row) * op.column_count;
    float *input = get_shared_memory<float>() + warp_index() * op.column_count;
    DropoutRow dropout = dropout_make_row(op.dropout, row);
    float sum = 0.0f;
#pragma unroll 4
    for (int c = lane_index(); c < op.column_count; c += WARP) {
        float residual = op.residual ? op.residual[start + c] : 0.0f;
        input[c] = op.x[start + c] * dropout_get_factor(dropout, c) + residual;
        sum += input[c];
        if (op.sum) {
            op.sum[start + c] = input[c];
        }
    }
    float mean = warp_reduce(sum) / op.column_count;
    float squares = 0.0f;
    for (int c = lane_index(); c < op.column_count; c += WARP) {
        squares += (input[c] - mean) * (input[c] - mean);
    }
    float rstd = 1.0f / sqrtf(warp_reduce(squares) / op.column_count + op.epsilon);
#pragma unroll 4
    for (int c = lane_index(); c < op.column_count; c += WARP) {
        float normalized = (input[c] - mean) * rstd;
        float y = op.weight[c] * normalized + op.bias[c];
        op.y[start + c] = y;
        if (op.y_bf16) {
            as_bf16(op.y_bf16)[start + c] = __float2bfloat16(y);
        }
        if (op.normalized) {
            op.normalized[start + c] = normalized;
        }
    }
    if (op.rstd && lane_index() == 0) {
        op.rstd[row] = rstd;
    }
}

static DEVICE void compute_row_gradients(float *d_weight, float *d_bias, const LayerNormOp &op,
                                         int row) {
    size_t start = static_cast<size_t>(row) * op.column_count;
    float mean = 0.0f;
    float dnorm_norm_mean = 0.0f;
#pragma unroll 4
    for (int c = lane_index(); c < op.column_count; c += WARP) {
        float d_y = op.d_y[start + c];
        float normalized = op.normalized[start + c];
        mean += d_y * op.weight[c];
        dnorm_norm_mean += d_y * op.weight[c] * normalized;
        d_weight[c] += d_y * normalized;
        d_bias[c] += d_y;
    }
    mean = warp_reduce(mean) / op.column_count;
    dnorm_norm_mean = warp_reduce(dnorm_norm_mean) / op.column_count;
    float rstd = op.rstd[row];
    DropoutRow dropout = dropout_make_row(op.dropout, row);
#pragma unroll 4
    for (int c = lane_index(); c < op.column_count; c += WARP) {
        float d_input = rstd * (op.d_y[start + c] * op.weight[c] - mean -
                                op.normalized[start + c] * dnorm_norm_mean);
        if (op.d_sum) {
            d_input += op.d_sum[start + c];
        }
        op.d_x[start + c] = d_input * dropout_get_factor(dropout, c);
        if (op.d_residual) {
            op.d_residual[start + c] = d_input;
        }
    }
}

// partial is [blocks, 2, columns]: per-block partial sums of d_weight and d_bias.
static __global__ void layer_norm_backward_kernel(LayerNormOp op, float *partial) {
    int stride = 2 * op.column_count;
    float *warp_sums = get_shared_memory<float>(); // [warps, 2, columns]
    float *d_weight = warp_sums + warp_index() * stride;
    float *d_bias = d_weight + op.column_count;
    for (int c = lane_index(); c < op.column_count; c += WARP) {
        d_weight[c] = 0.0f;
        d_bias[c] = 0.0f;
    }
    for (int row = grid_warp_index(); row < op.row_count; row += gridDim.x * warp_count()) {
        compute_row_gradients(d_weight, d_bias, op, row);
    }
    sum_warp_rows(partial + static_cast<size_t>(blockIdx.x) * stride, stride, stride);
}

void cuda_layer_norm_forward(const KernelContext *context, const LayerNormOp *op) {
    launch(context,
           make_warp_launch("layer_norm_forward", op->row_count, WARPS,
                            op->column_count * sizeof(float)),
           layer_norm_forward_kernel, *op);
}

void cuda_layer_norm_backward(const KernelContext *context, const LayerNormOp *op) {
    int stride = 2 * op->column_count;
    Launch shape =
        make_warp_launch("layer_norm_backward", op->row_count, WARPS, stride * sizeof(float));
    int blocks = std::min({static_cast<int>(shape.blocks.x), MAX_SINGLE_PASS_ROWS,
                           3 * get_cuda_state(context)->sm_count});
    shape.blocks.x = blocks;
    float *partial = nullptr;
    if (!blocks ||
        !allocate_workspace(context, Array(&partial, static_cast<size_t>(blocks) * stride))) {
        return;
    }
    launch(context, shape, layer_norm_backward_kernel, *op, partial);
    cuda_sum_rows(context,
                  {{op->d_weight, op->d_bias}, partial, blocks, op->column_count, stride, true});
}
