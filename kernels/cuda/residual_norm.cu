// Bias, dropout, residual and LayerNorm fused on bf16 matrices. A warp holds a row in registers, as
// VECTORS groups of four columns per lane: BERT's widths are multiples of 128, but not all of 256.
#include "kernels/cuda/row_fragment.cuh"
#include "kernels/cuda/side_stream.cuh"

#include "kernels/dropout.h"

constexpr int WARPS = 8;
constexpr int VECTOR_STRIDE = 4 * WARP;

// A lane's columns. Those past the end of the row load as 0 and are not stored.
template <int VECTORS> struct LaneRow {
    using Fragment = RowFragment<4 * VECTORS>;
    int column_count;

    DEVICE int get_column(int index) const {
        return index / 4 * VECTOR_STRIDE + 4 * lane_index() + index % 4;
    }
    DEVICE bool is_valid(int index) const {
        return get_column(index / 4 * 4) < column_count;
    }
    template <typename Type> DEVICE Fragment load(const Type *row) const {
        Fragment fragment = {};
#pragma unroll
        for (int i = 0; i < VECTORS; i++) {
            if (is_valid(4 * i)) {
                fragment.set_float4(i, load_float4(row + get_column(4 * i)));
            }
        }
        return fragment;
    }
    template <typename Type> DEVICE void store(Type *row, const Fragment &fragment) const {
#pragma unroll
        for (int i = 0; i < VECTORS; i++) {
            if (is_valid(4 * i)) {
                store_float4(row + get_column(4 * i), fragment.get_float4(i));
            }
        }
    }
    DEVICE void apply_dropout(Fragment &fragment, DropoutRow dropout) const {
        if (dropout.threshold) {
#pragma unroll
            for (int i = 0; i < 4 * VECTORS; i++) {
                fragment.at[i] *= dropout_get_factor(dropout, get_column(i));
            }
        }
    }
};

template <int VECTORS, bool PRE_NORM>
static __global__ void __launch_bounds__(WARPS *WARP)
    residual_norm_forward_kernel(ResidualNormOp op) {
    int row = grid_warp_index();
    if (row >= op.row_count) {
        return;
    }
    LaneRow<VECTORS> lanes = {op.column_count};
    size_t start = static_cast<size_t>(row) * op.column_count;
    auto x = lanes.load(as_bf16(op.x) + start);
    auto residual =
        PRE_NORM ? lanes.load(op.stream + start) : lanes.load(as_bf16(op.residual) + start);
    x.add(lanes.load(op.x_bias));
    lanes.apply_dropout(x, dropout_make_row(op.dropout, row));
    x.add(residual);
    if constexpr (PRE_NORM) {
        lanes.store(op.sum + start, x);
    }
    float mean = warp_reduce(x.sum()) / op.column_count;
#pragma unroll
    for (int i = 0; i < 4 * VECTORS; i++) {
        x.at[i] = lanes.is_valid(i) ? x.at[i] - mean : 0.0f;
    }
    float rstd = 1.0f / sqrtf(warp_reduce(x.dot(x)) / op.column_count + op.epsilon);
    x.scale(rstd);
    auto y = x.multiply(lanes.load(op.weight));
    y.add(lanes.load(op.bias));
    lanes.store(as_bf16(op.y) + start, y);
    if (op.normalized) {
        lanes.store(as_bf16(op.normalized) + start, x);
        if (lane_index() == 0) {
            op.rstd[row] = rstd;
        }
    }
}

// `partial_sums` is [blocks, 3, columns], for d_weight, d_bias and d_x_bias.
template <int VECTORS, bool PRE_NORM>
static __global__ void __launch_bounds__(WARPS *WARP, VECTORS <= 3 ? 2 : 1)
    residual_norm_backward_kernel(ResidualNormOp op, float *partial_sums) {
    LaneRow<VECTORS> lanes = {op.column_count};
    auto weight = lanes.load(op.weight);
    RowFragment<4 * VECTORS> sums[3] = {};
    for (int row = grid_warp_index(); row < op.row_count; row += gridDim.x * WARPS) {
        size_t start = static_cast<size_t>(row) * op.column_count;
        auto gradient = lanes.load(as_bf16(op.d_y) + start);
        auto normalized = lanes.load(as_bf16(op.normalized) + start);
        float rstd = op.rstd[row];
        DropoutRow dropout = dropout_make_row(op.dropout, row);
        sums[0].add(gradient.multiply(normalized));
        sums[1].add(gradient);
        gradient = gradient.multiply(weight);
        float dnorm_mean = warp_reduce(gradient.sum()) / op.column_count;
        float dnorm_norm_mean = warp_reduce(gradient.dot(normalized)) / op.column_count;
#pragma unroll
        for (int i = 0; i < 4 * VECTORS; i++) {
            gradient.at[i] =
                rstd * (gradient.at[i] - dnorm_mean - normalized.at[i] * dnorm_norm_mean);
        }
        if constexpr (PRE_NORM) {
            gradient.add(lanes.load(op.d_sum + start));
            lanes.store(op.d_stream + start, gradient);
        } else {
            lanes.store(as_bf16(op.d_residual) + start, gradient);
        }
        lanes.apply_dropout(gradient, dropout);
        lanes.store(as_bf16(op.d_x) + start, gradient);
        sums[2].add(gradient);
    }
    int stride = 3 * op.column_count;
#pragma unroll
    for (int i = 0; i < 3; i++) {
        lanes.store(get_shared_memory<float>() + warp_index() * stride + i * op.column_count,
                    sums[i]);
    }
    sum_warp_rows(partial_sums + static_cast<size_t>(blockIdx.x) * stride, stride, stride);
}

#define SELECT_WIDTH(kernel, column_count, pre_norm)                                               \
    ((column_count) <= 3 * VECTOR_STRIDE ? &kernel<3, pre_norm>                                    \
     : (column_count) <= 6 * VECTOR_STRIDE                                                         \
         ? &kernel<6, pre_norm>                                                                    \
         : &kernel<RESIDUAL_NORM_MAX_COLUMNS / VECTOR_STRIDE, pre_norm>)
#define SELECT_KERNEL(kernel, op)                                                                  \
    ((op)->stream ? SELECT_WIDTH(kernel, (op)->column_count, true)                                 \
                  : SELECT_WIDTH(kernel, (op)->column_count, false))

void cuda_residual_norm_forward(const KernelContext *context, const ResidualNormOp *op) {
    launch(context, make_warp_launch("residual_norm_forward", op->row_count, WARPS),
           SELECT_KERNEL(residual_norm_forward_kernel, op), *op);
}

void cuda_residual_norm_backward(const KernelContext *context, const ResidualNormOp *op) {
    int stride = 3 * op->column_count;
    int block_count = std::min({divide_up(op->row_count, WARPS), MAX_SINGLE_PASS_ROWS,
                                2 * get_cuda_state(context)->sm_count});
    float *partial_sums = side_stream_alloc_floats(context, block_count * stride);
    launch(
        context,
        {"residual_norm_backward", dim3(block_count), WARPS * WARP, WARPS * stride * sizeof(float)},
        SELECT_KERNEL(residual_norm_backward_kernel, op), *op, partial_sums);
    SideStreamScope side_stream(context);
    cuda_sum_rows(context, {{op->d_weight, op->d_bias, op->d_x_bias},
                            partial_sums,
                            block_count,
                            op->column_count,
                            stride,
                            true});
}
