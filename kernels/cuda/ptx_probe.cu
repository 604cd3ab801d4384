// Runs one PTX wrapper on one warp, with operands placed by the layouts that ptx.cuh documents.
#include "kernels/cuda/ptx.cuh"
#include "kernels/cuda/row_fragment.cuh"

static DEVICE void probe_mma(const PtxProbeOp &op, int group, int pair) {
    const float *b = op.x + 16 * 16 + pair * 8 + group;
    uint32_t a[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const float *source = op.x + (group + i % 2 * 8) * 16 + pair + i / 2 * 8;
        a[i] = pack_bf16(source[0], source[1]);
    }
    float c[4] = {};
    ptx_mma(c, a, pack_bf16(b[0], b[8]), pack_bf16(b[64], b[72]));
#pragma unroll
    for (int i = 0; i < 4; i++) {
        op.y[(group + i / 2 * 8) * 8 + pair + i % 2] = c[i];
    }
}

template <bool TRANSPOSE> static DEVICE void probe_ldmatrix(const PtxProbeOp &op) {
    Bf16 *row = get_shared_memory<Bf16>() + 8 * lane_index();
    RowFragment<8> values;
    values.load(op.x + 8 * lane_index());
    values.store(row);
    __syncwarp();
    uint32_t fragments[4];
    ptx_load_matrices<TRANSPOSE>(fragments, row);
#pragma unroll
    for (int i = 0; i < 4; i++) {
        op.y[64 * i + 2 * lane_index()] = unpack_low_bf16(fragments[i]);
        op.y[64 * i + 2 * lane_index() + 1] = unpack_high_bf16(fragments[i]);
    }
}

static DEVICE void probe_movmatrix(const PtxProbeOp &op) {
    int first = 2 * lane_index();
    uint32_t fragment = ptx_transpose(pack_bf16(op.x[first], op.x[first + 1]));
    op.y[first] = unpack_low_bf16(fragment);
    op.y[first + 1] = unpack_high_bf16(fragment);
}

static DEVICE void probe_copy_async(const PtxProbeOp &op) {
    float *staged = get_shared_memory<float>() + 4 * lane_index();
    ptx_copy_async(staged, op.x + 4 * lane_index(), lane_index() % 2 == 0);
    ptx_wait_for_copies();
    store_float4(op.y + 4 * lane_index(), load_float4(staged));
}

static __global__ void ptx_probe_kernel(PtxProbeOp op) {
    switch (op.instruction) {
    case PTX_MMA:
        return probe_mma(op, lane_index() / 4, lane_index() % 4 * 2);
    case PTX_LDMATRIX:
        return probe_ldmatrix<false>(op);
    case PTX_LDMATRIX_TRANS:
        return probe_ldmatrix<true>(op);
    case PTX_MOVMATRIX:
        return probe_movmatrix(op);
    case PTX_CP_ASYNC:
        return probe_copy_async(op);
    default:
        op.y[lane_index()] = ptx_exp2(op.x[lane_index()]);
    }
}

void cuda_ptx_probe(const KernelContext *context, const PtxProbeOp *op) {
    launch(context, {"ptx_probe", dim3(1), WARP, WARP * sizeof(float4)}, ptx_probe_kernel, *op);
}
