// Rotary position embedding in fp32 or bf16. A thread rotates VECTOR pairs of one head's query or
// key, with 128-bit accesses.
#include "kernels/cuda/row_fragment.cuh"

constexpr int VECTOR = 8;

template <typename Type> static __global__ void rope_kernel(RopeOp op) {
    int half = op.head_size / 2;
    unsigned token_threads = op.head_count * op.head_size / VECTOR;
    size_t token = grid_thread_index() / token_threads;
    if (token >= static_cast<size_t>(op.token_count)) {
        return;
    }
    int pair = static_cast<int>(grid_thread_index() - token * token_threads) * VECTOR;
    Type *x = static_cast<Type *>(op.qkv) +
              (token * 3 * op.head_count + pair / half) * op.head_size + pair % half;
    const float *rotation = op.rotations + op.positions[token] * op.head_size + pair % half;
    RowFragment<VECTOR> first, second, cosines, sines;
    first.load(x);
    second.load(x + half);
    cosines.load(rotation);
    sines.load(rotation + half);
    float sign = op.is_inverse ? -1.0f : 1.0f;
    RowFragment<VECTOR> rotated = first.multiply(cosines);
    rotated.add(second.multiply(sines), -sign);
    rotated.store(x);
    rotated = second.multiply(cosines);
    rotated.add(first.multiply(sines), sign);
    rotated.store(x + half);
}

void cuda_rope(const KernelContext *context, const RopeOp *op) {
    if (cuda_require_aligned(context, "rope", op->qkv, op->rotations)) {
        launch(context,
               make_thread_launch("rope", op->token_count, op->head_count * op->head_size / VECTOR),
               op->is_bf16 ? &rope_kernel<Bf16> : &rope_kernel<float>, *op);
    }
}
