// The router's softmax-weighted sum of views, a block a row.
#include "kernels/cuda/threads.cuh"

constexpr int THREADS = 256;

// Lane v of each warp gets view v's weight, and the lanes past the last view get 0.
static DEVICE float compute_lane_weight(const MixtureOp &op) {
    float logit = lane_index() < op.view_count
                      ? op.logits[blockIdx.x * op.view_count + lane_index()]
                      : -INFINITY;
    float exponent = expf(logit - warp_reduce<MaxOp>(logit));
    return exponent / warp_reduce(exponent);
}

static DEVICE const float *get_view_scores(const MixtureOp &op, int view) {
    return op.scores + (static_cast<size_t>(blockIdx.x) * op.view_count + view) * op.column_count;
}

static __global__ void mixture_forward_kernel(MixtureOp op) {
    float lane_weight = compute_lane_weight(op);
    float weights[MIXTURE_MAX_VIEWS];
#pragma unroll
    for (int view = 0; view < MIXTURE_MAX_VIEWS; view++) {
        weights[view] = __shfl_sync(ALL_LANES, lane_weight, view);
    }
    for (int c = threadIdx.x; c < op.column_count; c += THREADS) {
        float sum = 0.0f;
#pragma unroll
        for (int view = 0; view < MIXTURE_MAX_VIEWS; view++) {
            sum += view < op.view_count ? weights[view] * get_view_scores(op, view)[c] : 0.0f;
        }
        op.y[static_cast<size_t>(blockIdx.x) * op.column_count + c] = sum;
    }
}

static __global__ void mixture_backward_kernel(MixtureOp op) {
    const float *d_y = op.d_y + static_cast<size_t>(blockIdx.x) * op.column_count;
    float d_weight = 0.0f; // of this lane's view
    for (int view = 0; view < op.view_count; view++) {
        float sum = 0.0f;
        for (int c = threadIdx.x; c < op.column_count; c += THREADS) {
            sum += d_y[c] * get_view_scores(op, view)[c];
        }
        sum = block_reduce(sum);
        d_weight = lane_index() == view ? sum : d_weight;
    }
    float weight = compute_lane_weight(op);
    float mean = warp_reduce(weight * d_weight);
    if (warp_index() == 0 && lane_index() < op.view_count) {
        op.d_logits[blockIdx.x * op.view_count + lane_index()] = weight * (d_weight - mean);
    }
}

void cuda_mixture_forward(const KernelContext *context, const MixtureOp *op) {
    launch(context, {"mixture_forward", dim3(op->row_count), THREADS}, mixture_forward_kernel, *op);
}

void cuda_mixture_backward(const KernelContext *context, const MixtureOp *op) {
    launch(context, {"mixture_backward", dim3(op->row_count), THREADS, BLOCK_REDUCE_BYTES},
           mixture_backward_kernel, *op);
}
