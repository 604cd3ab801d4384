// GEMMs on cuBLAS. Under bf16, an fp32 operand without a bf16 copy is converted first.
#include "kernels/cuda/side_stream.cuh"
#include "kernels/cuda/threads.cuh"

#include <cublasLt.h>
#include <cuda_bf16.h>

constexpr int THREADS = 256;
constexpr int ITEMS = 8;

struct Conversion {
    __nv_bfloat16 *destination;
    const float *source;
    size_t count;
};

// One launch converts both operands, at any alignment: the first `a_blocks` blocks take a.
static __global__ void convert_operands_kernel(Conversion a, Conversion b, unsigned a_blocks) {
    Conversion operand = blockIdx.x < a_blocks ? a : b;
    size_t block = blockIdx.x < a_blocks ? blockIdx.x : blockIdx.x - a_blocks;
    size_t first = block * THREADS * ITEMS + threadIdx.x;
    float values[ITEMS];
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        values[i] =
            first + i * THREADS < operand.count ? operand.source[first + i * THREADS] : 0.0f;
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        if (first + i * THREADS < operand.count) {
            operand.destination[first + i * THREADS] = __float2bfloat16(values[i]);
        }
    }
}

// Row-major c = op(a) op(b) + beta c, which column-major cuBLAS computes as c' = b' a'. The struct
// has no padding, since its bytes are part of a graph's key.
struct Gemm {
    void *c;
    const void *a, *b;
    const void *bias; // of c's type
    int m, n, k;
    int transpose_a, transpose_b;
    float beta;
    cudaDataType operand_type, result_type;
};

static const float alpha = 1.0f;

static void issue_gemm(CudaState *state, Gemm gemm) {
    CUDA_CALL(state, cublasGemmEx, state->blas, gemm.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
              gemm.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, gemm.n, gemm.m, gemm.k, &alpha, gemm.b,
              gemm.operand_type, gemm.transpose_b ? gemm.k : gemm.n, gemm.a, gemm.operand_type,
              gemm.transpose_a ? gemm.m : gemm.k, &gemm.beta, gemm.c, gemm.result_type, gemm.n,
              CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

template <typename Value>
static bool set_attribute(CudaState *state, cublasLtMatmulDesc_t descriptor,
                          cublasLtMatmulDescAttributes_t name, Value value) {
    return CUDA_CALL(state, cublasLtMatmulDescSetAttribute, descriptor, name, &value, sizeof value);
}

// A linear layer with its bias as the epilogue. A cuBLAS handle also serves as cuBLASLt's, which
// caches its choice of kernel for each shape.
static void issue_linear(CudaState *state, Gemm gemm) {
    cublasLtMatmulDescOpaque_t descriptor;
    cublasLtMatrixLayoutOpaque_t weight, x, y;
    cudaDataType type = gemm.operand_type;
    if (CUDA_CALL(state, cublasLtMatmulDescInit, &descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F) &&
        set_attribute(state, &descriptor, CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T) &&
        set_attribute(state, &descriptor, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS) &&
        set_attribute(state, &descriptor, CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias) &&
        CUDA_CALL(state, cublasLtMatrixLayoutInit, &weight, type, gemm.k, gemm.n, gemm.k) &&
        CUDA_CALL(state, cublasLtMatrixLayoutInit, &x, type, gemm.k, gemm.m, gemm.k) &&
        CUDA_CALL(state, cublasLtMatrixLayoutInit, &y, gemm.result_type, gemm.n, gemm.m, gemm.n)) {
        CUDA_CALL(state, cublasLtMatmul, reinterpret_cast<cublasLtHandle_t>(state->blas),
                  &descriptor, &alpha, gemm.b, &weight, gemm.a, &x, &gemm.beta, gemm.c, &y, gemm.c,
                  &y, nullptr, state->workspace, WORKSPACE_BYTES, state->stream);
    }
}

// The kernels that cuBLASLt chooses by default need 16-byte-aligned rows.
static bool supports_bias_epilogue(Gemm gemm) {
    uintptr_t bits = reinterpret_cast<uintptr_t>(gemm.a) | reinterpret_cast<uintptr_t>(gemm.b) |
                     reinterpret_cast<uintptr_t>(gemm.c) | reinterpret_cast<uintptr_t>(gemm.bias);
    return gemm.operand_type == CUDA_R_16BF && gemm.transpose_b && !gemm.transpose_a &&
           bits % 256 == 0 && gemm.n % 8 == 0 && gemm.k % 8 == 0 && gemm.k > 0;
}

static Conversion plan_conversion(Bf16Copy copy, const float *values, size_t count) {
    return {reinterpret_cast<__nv_bfloat16 *>(copy.values), values,
            copy.values && copy.is_ready ? 0 : count};
}

static bool convert_operands(Gemm &gemm, const KernelContext *context, const MatmulOp *op) {
    Conversion a = plan_conversion(op->a_bf16, op->a, static_cast<size_t>(op->m) * op->k);
    Conversion b = plan_conversion(op->b_bf16, op->b, static_cast<size_t>(op->k) * op->n);
    __nv_bfloat16 *temporary_a = nullptr, *temporary_b = nullptr;
    if (!allocate_workspace(context, Array(&temporary_a, a.destination ? 0 : a.count),
                            Array(&temporary_b, b.destination ? 0 : b.count))) {
        return false;
    }
    gemm.a = a.destination = a.destination ? a.destination : temporary_a;
    gemm.b = b.destination = b.destination ? b.destination : temporary_b;
    gemm.operand_type = CUDA_R_16BF;
    unsigned a_blocks = divide_up(a.count, THREADS * ITEMS);
    unsigned b_blocks = divide_up(b.count, THREADS * ITEMS);
    launch(context, {"matmul", dim3(a_blocks + b_blocks), THREADS}, convert_operands_kernel, a, b,
           a_blocks);
    return true;
}

void cuda_matmul(const KernelContext *context, const MatmulOp *op) {
    CudaState *state = get_cuda_state(context);
    Gemm gemm = {op->c, op->a,           op->b,           op->bias, op->m,      op->n,
                 op->k, op->transpose_a, op->transpose_b, 0.0f,     CUDA_R_32F, CUDA_R_32F};
    if ((state->bf16 && !convert_operands(gemm, context, op)) || op->m == 0 || op->n == 0) {
        return;
    }
    if (op->bias && supports_bias_epilogue(gemm)) {
        cuda_issue(state, issue_linear, gemm);
        return;
    }
    if (op->bias) {
        CopyOp broadcast_bias = {op->c, op->bias, op->m, op->n, op->n, 0, 1.0f, false};
        cuda_copy(context, &broadcast_bias);
    }
    gemm.beta = op->accumulate || op->bias ? 1.0f : 0.0f;
    if (op->k > 0) {
        cuda_issue(state, issue_gemm, gemm);
    } else if (gemm.beta == 0.0f) {
        cuda_zero(state, op->c, sizeof(float) * op->m * op->n);
    }
}

void cuda_bf16_linear_forward(const KernelContext *context, const Bf16LinearOp *op) {
    if (op->row_count > 0) {
        cuda_issue(get_cuda_state(context), op->bias ? issue_linear : issue_gemm,
                   Gemm{op->y, op->x, op->weight, op->bias, op->row_count, op->output_size,
                        op->input_size, false, true, 0.0f, CUDA_R_16BF, CUDA_R_16BF});
    }
}

void cuda_bf16_linear_backward(const KernelContext *context, const Bf16LinearOp *op) {
    CudaState *state = get_cuda_state(context);
    if (op->row_count > 0 && op->d_weight) {
        SideStreamScope side_stream(context);
        cuda_issue(state, issue_gemm,
                   Gemm{op->d_weight, op->d_y, op->x, nullptr, op->output_size, op->input_size,
                        op->row_count, true, false, 1.0f, CUDA_R_16BF, CUDA_R_32F});
    }
    if (op->d_bias) {
        cuda_add_bias_gradient(context, op);
    }
    if (op->row_count > 0 && op->d_x) {
        cuda_issue(state, issue_gemm,
                   Gemm{op->d_x, op->d_y, op->weight, nullptr, op->row_count, op->input_size,
                        op->output_size, false, false, op->accumulate_d_x ? 1.0f : 0.0f,
                        CUDA_R_16BF, CUDA_R_16BF});
    }
}
