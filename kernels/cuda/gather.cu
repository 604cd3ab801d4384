// Weighted sums of indexed rows. A block covers one column span of a few groups. One warp sums a
// short group; all warps cooperate on a long one, such as the gradient of a frequent token.
#include "kernels/cuda/threads.cuh"

constexpr int WARPS = 16;
constexpr int MAX_WARP_GROUP_SIZE = 32;

struct Totals {
    float items[SPAN_ITEMS];
};

static DEVICE int get_item_column(int item) {
    return blockIdx.y * SPAN + item * WARP + lane_index();
}

static DEVICE Totals sum_sources(const GatherOp &op, int first, int end, int step) {
    Totals totals = {};
#pragma unroll 4
    for (int j = first; j < end; j += step) {
        const float *x = op.x + static_cast<size_t>(op.sources[j]) * op.column_count;
        float weight = op.weights ? op.weights[j] : 1.0f;
#pragma unroll
        for (int i = 0; i < SPAN_ITEMS; i++) {
            totals.items[i] +=
                get_item_column(i) < op.column_count ? weight * x[get_item_column(i)] : 0.0f;
        }
    }
    return totals;
}

static DEVICE void store_total(const GatherOp &op, int group, int item, float total) {
    if (get_item_column(item) < op.column_count) {
        size_t row = op.targets ? op.targets[group] : group;
        float *y = op.y + row * op.column_count + get_item_column(item);
        *y = op.accumulate ? *y + total : total;
    }
}

static DEVICE void sum_group_across_warps(const GatherOp &op, int group) {
    Totals warp_totals =
        sum_sources(op, op.offsets[group] + warp_index(), op.offsets[group + 1], WARPS);
    float *all = get_shared_memory<float>(); // [WARPS, SPAN]
#pragma unroll
    for (int i = 0; i < SPAN_ITEMS; i++) {
        all[warp_index() * SPAN + i * WARP + lane_index()] = warp_totals.items[i];
    }
    __syncthreads();
    if (warp_index() < SPAN_ITEMS) {
        float total = 0.0f;
        for (int warp = 0; warp < WARPS; warp++) {
            total += all[warp * SPAN + threadIdx.x];
        }
        store_total(op, group, warp_index(), total);
    }
    __syncthreads();
}

// The block's groups, at most WARPS, lie gridDim.x apart, since long ones tend to be adjacent.
static __global__ void __launch_bounds__(WARPS *WARP) gather_kernel(GatherOp op) {
    int lane_group = blockIdx.x + lane_index() * gridDim.x;
    bool is_long = lane_index() < WARPS && lane_group < op.group_count &&
                   op.offsets[lane_group + 1] - op.offsets[lane_group] > MAX_WARP_GROUP_SIZE;
    unsigned long_groups = __ballot_sync(ALL_LANES, is_long); // the same in every warp

    int group = blockIdx.x + warp_index() * gridDim.x;
    if (group < op.group_count && !(long_groups >> warp_index() & 1)) {
        Totals totals = sum_sources(op, op.offsets[group], op.offsets[group + 1], 1);
#pragma unroll
        for (int i = 0; i < SPAN_ITEMS; i++) {
            store_total(op, group, i, totals.items[i]);
        }
    }
    for (; long_groups; long_groups &= long_groups - 1) {
        sum_group_across_warps(op, blockIdx.x + (__ffs(long_groups) - 1) * gridDim.x);
    }
}

void cuda_gather(const KernelContext *context, const GatherOp *op) {
    // Few groups are likely to be long ones, so each then gets a block.
    int blocks = std::max(divide_up(op->group_count, WARPS),
                          std::min(op->group_count, get_cuda_state(context)->sm_count));
    Launch shape = {"gather", dim3(blocks, divide_up(op->column_count, SPAN)), WARPS * WARP,
                    WARPS * SPAN * sizeof(float)};
    launch(context, shape, gather_kernel, *op);
}
