// Sums of rows, in a fixed order: slices of a tall matrix first, and then the slices' sums.
#include "kernels/cuda/threads.cuh"

constexpr int WARPS = 16;

// A block sums 32 columns of one slice, into row blockIdx.y of sums[blockIdx.z].
static __global__ void sum_rows_kernel(RowSum sum, int slice_rows) {
    int column = blockIdx.x * WARP + lane_index();
    int first = blockIdx.y * slice_rows;
    float *sums = blockIdx.z == 0 ? sum.sums[0] : blockIdx.z == 1 ? sum.sums[1] : sum.sums[2];
    bool is_active = sums && column < sum.columns;
    int end = is_active ? min(first + slice_rows, sum.rows) : 0;
    float total = 0.0f;
#pragma unroll 16
    for (int row = first + warp_index(); row < end; row += WARPS) {
        total += sum.x[static_cast<size_t>(row) * sum.stride + blockIdx.z * sum.columns + column];
    }
    float *totals = get_shared_memory<float>(); // [WARPS, WARP]
    totals[threadIdx.x] = total;
    __syncthreads();
    if (warp_index() == 0 && is_active) {
        for (int warp = 1; warp < WARPS; warp++) {
            total += totals[warp * WARP + lane_index()];
        }
        float *result = sums + static_cast<size_t>(blockIdx.y) * sum.columns + column;
        *result = sum.accumulate ? *result + total : total;
    }
}

static void sum_slices(const KernelContext *context, RowSum sum, int slices) {
    int output_count = sum.sums[2] ? 3 : sum.sums[1] ? 2 : sum.sums[0] ? 1 : 0;
    Launch shape = {"column_sum", dim3(divide_up(sum.columns, WARP), slices, output_count),
                    WARPS * WARP, WARPS * WARP * sizeof(float)};
    launch(context, shape, sum_rows_kernel, sum, divide_up(sum.rows, slices));
}

void cuda_sum_rows(const KernelContext *context, RowSum sum) {
    sum_slices(context, sum, 1);
}

void cuda_column_sum(const KernelContext *context, const ColumnSumOp *op) {
    RowSum sum = {{op->sums}, op->x, op->row_count, op->column_count, op->column_count, true};
    if (sum.rows > MAX_SINGLE_PASS_ROWS) {
        int slices = std::min(divide_up(sum.rows, 256), MAX_SINGLE_PASS_ROWS);
        float *partial = nullptr;
        if (!allocate_workspace(context,
                                Array(&partial, static_cast<size_t>(slices) * sum.columns))) {
            return;
        }
        sum_slices(context, {{partial}, sum.x, sum.rows, sum.columns, sum.stride, false}, slices);
        sum.x = partial;
        sum.rows = slices;
    }
    cuda_sum_rows(context, sum);
}
