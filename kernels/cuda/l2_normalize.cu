// L2 normalization, one warp per row.
#include "kernels/cuda/threads.cuh"

constexpr int WARPS = 4;
constexpr float MIN_NORM = 1e-12f;

static DEVICE float compute_row_dot(const float *a, const float *b, int columns) {
    float sum = 0.0f;
#pragma unroll 4
    for (int c = lane_index(); c < columns; c += WARP) {
        sum += a[c] * b[c];
    }
    return warp_reduce(sum);
}

template <bool BACKWARD> static __global__ void l2_normalize_kernel(L2NormalizeOp op) {
    int row = grid_warp_index();
    if (row >= op.row_count) {
        return;
    }
    size_t start = static_cast<size_t>(row) * op.column_count;
    const float *x = op.x + start;
    float norm = sqrtf(compute_row_dot(x, x, op.column_count));
    bool is_tiny = norm < MIN_NORM; // then the divisor is a constant
    float scale = 1.0f / (is_tiny ? MIN_NORM : norm);
    if (BACKWARD) {
        const float *d_y = op.d_y + start;
        float projection =
            compute_row_dot(x, d_y, op.column_count) * (is_tiny ? 0.0f : scale * scale);
        for (int c = lane_index(); c < op.column_count; c += WARP) {
            op.d_x[start + c] = scale * (d_y[c] - projection * x[c]);
        }
    } else {
        for (int c = lane_index(); c < op.column_count; c += WARP) {
            op.y[start + c] = scale * x[c];
        }
    }
}

void cuda_l2_normalize_forward(const KernelContext *context, const L2NormalizeOp *op) {
    launch(context, make_warp_launch("normalise_forward", op->row_count, WARPS),
           l2_normalize_kernel<false>, *op);
}

void cuda_l2_normalize_backward(const KernelContext *context, const L2NormalizeOp *op) {
    launch(context, make_warp_launch("normalise_backward", op->row_count, WARPS),
           l2_normalize_kernel<true>, *op);
}
