// Element-wise kernels on bf16 matrices, with 128-bit accesses: conversion, bias and GELU, and the
// column sums that are a bias's gradient.
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/row_fragment.cuh"
#include "kernels/cuda/side_stream.cuh"

#include "kernels/activation.h"

constexpr int WARPS = 8;
constexpr int VECTOR = 8;                    // values per lane and row
constexpr int BLOCK_COLUMNS = VECTOR * WARP; // a block covers these, in a slice of the rows
constexpr int UNROLL = 4;                    // rows that a warp has in flight

static __global__ void convert_kernel(ConvertOp op) {
    size_t first = grid_thread_index() * VECTOR;
    RowFragment<VECTOR> values;
    if (first < op.count && op.to_bf16) {
        values.load(op.fp32 + first);
        values.store(as_bf16(op.bf16) + first);
    } else if (first < op.count) {
        values.load(as_bf16(op.bf16) + first);
        values.store(op.fp32 + first);
    }
}

void cuda_convert(const KernelContext *context, const ConvertOp *op) {
    launch(context, make_thread_launch("convert", op->count / VECTOR, 1), convert_kernel, *op);
}

enum class Pass { GELU_FORWARD, GELU_BACKWARD, COLUMN_SUM };

// With the GPU's approximate exponential and division, whose errors are far below bf16's.
template <Pass PASS> static DEVICE float compute_element(float x, float d_y) {
    float gaussian = ptx_exp2(-0.5f * LOG2_E * x * x);
    float cdf = normal_cdf_from_ratio(x, gaussian, __fdividef(1.0f, normal_cdf_denominator(x)));
    return PASS == Pass::GELU_FORWARD    ? x * cdf
           : PASS == Pass::GELU_BACKWARD ? d_y * (cdf + NORMAL_PDF_SCALE * x * gaussian)
                                         : d_y;
}

// `partial_sums` is [gridDim.y, columns], or NULL.
template <Pass PASS>
static __global__ void __launch_bounds__(WARPS *WARP)
    bias_gelu_kernel(BiasGeluOp op, float *partial_sums) {
    int column = blockIdx.x * BLOCK_COLUMNS + lane_index() * VECTOR;
    int row_count = column < op.column_count ? op.row_count : 0;
    RowFragment<VECTOR> bias = {}, sums = {};
    if (PASS != Pass::COLUMN_SUM && row_count) {
        bias.load(op.bias + column);
    }
    for (int first = (blockIdx.y * WARPS + warp_index()) * UNROLL; first < row_count;
         first += gridDim.y * WARPS * UNROLL) {
        Bf16x8 packed_x[UNROLL] = {}, packed_d_y[UNROLL] = {};
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            size_t offset = static_cast<size_t>(min(first + i, row_count - 1)) * op.column_count;
            if (PASS != Pass::COLUMN_SUM) {
                packed_x[i] = *reinterpret_cast<const Bf16x8 *>(op.x + offset + column);
            }
            if (PASS != Pass::GELU_FORWARD) {
                packed_d_y[i] = *reinterpret_cast<const Bf16x8 *>(op.d_y + offset + column);
            }
        }
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            RowFragment<VECTOR> result;
#pragma unroll
            for (int j = 0; j < VECTOR; j++) {
                result.at[j] =
                    compute_element<PASS>(packed_x[i].get(j) + bias.at[j], packed_d_y[i].get(j));
            }
            if (first + i < row_count) {
                sums.add(result);
                size_t offset = static_cast<size_t>(first + i) * op.column_count + column;
                if (PASS != Pass::COLUMN_SUM) {
                    result.store(as_bf16(PASS == Pass::GELU_FORWARD ? op.y : op.d_x) + offset);
                }
            }
        }
    }
    if (PASS != Pass::GELU_FORWARD && partial_sums) {
        sums.store(get_shared_memory<float>() + threadIdx.x * VECTOR);
        int first_column = blockIdx.x * BLOCK_COLUMNS;
        sum_warp_rows(partial_sums + static_cast<size_t>(blockIdx.y) * op.column_count +
                          first_column,
                      min(BLOCK_COLUMNS, op.column_count - first_column), BLOCK_COLUMNS);
    }
}

template <Pass PASS> static void launch_pass(const KernelContext *context, const BiasGeluOp *op) {
    int slice_count = std::min(divide_up(op->row_count, WARPS * UNROLL), MAX_SINGLE_PASS_ROWS);
    bool has_sums = PASS != Pass::GELU_FORWARD && op->d_bias && slice_count;

    size_t partial_count = static_cast<size_t>(slice_count) * op->column_count;
    float *partial_sums = has_sums ? side_stream_alloc_floats(context, partial_count) : nullptr;
    Launch shape = {"bias_gelu", dim3(divide_up(op->column_count, BLOCK_COLUMNS), slice_count),
                    WARPS * WARP, has_sums ? WARPS * BLOCK_COLUMNS * sizeof(float) : 0};
    if (PASS != Pass::COLUMN_SUM) {
        launch(context, shape, bias_gelu_kernel<PASS>, *op, partial_sums);
    }
    if (has_sums) {
        SideStreamScope side_stream(context);
        if (PASS == Pass::COLUMN_SUM) {
            launch(context, shape, bias_gelu_kernel<PASS>, *op, partial_sums);
        }
        cuda_sum_rows(
            context,
            {{op->d_bias}, partial_sums, slice_count, op->column_count, op->column_count, true});
    }
}

void cuda_bias_gelu_forward(const KernelContext *context, const BiasGeluOp *op) {
    launch_pass<Pass::GELU_FORWARD>(context, op);
}

void cuda_bias_gelu_backward(const KernelContext *context, const BiasGeluOp *op) {
    launch_pass<Pass::GELU_BACKWARD>(context, op);
}

void cuda_add_bias_gradient(const KernelContext *context, const Bf16LinearOp *op) {
    BiasGeluOp sum = {};
    sum.d_y = op->d_y;
    sum.d_bias = op->d_bias;
    sum.row_count = op->row_count;
    sum.column_count = op->output_size;
    launch_pass<Pass::COLUMN_SUM>(context, &sum);
}
