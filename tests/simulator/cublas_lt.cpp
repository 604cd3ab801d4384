// cuBLASLt's product with a bias, which has one value for each row of the column-major result.
#include <cublasLt.h>

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t product, cublasComputeType_t,
                                      cudaDataType) {
    *product = {CUBLAS_OP_N, CUBLASLT_EPILOGUE_DEFAULT, nullptr};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t product,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void *value, size_t bytes) {
    void *const members[] = {&product->transpose_a, &product->epilogue, &product->bias};
    if (bytes != (name == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? sizeof(void *) : sizeof(int32_t))) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    memcpy(members[name], value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, cudaDataType type,
                                        uint64_t rows, uint64_t columns, int64_t leading) {
    *layout = {type, rows, columns, leading};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t product,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t, void *d,
                              cublasLtMatrixLayout_t d_layout, const void *, void *, size_t,
                              cudaStream_t) {
    cublasLtMatrixLayoutOpaque_t result = *d_layout;
    bool transposes = product->transpose_a == CUBLAS_OP_T;
    if (c != d || product->epilogue != CUBLASLT_EPILOGUE_BIAS) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    if ((transposes ? a_layout->columns : a_layout->rows) != result.rows ||
        (transposes ? a_layout->rows : a_layout->columns) != b_layout->rows ||
        b_layout->columns != result.columns ||
        !simulator::require_device(product->bias, result.rows * (result.type == CUDA_R_32F ? 4 : 2),
                                   "cuBLASLt's bias")) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    return enqueue_gemm(reinterpret_cast<cublasHandle_t>(handle), product->transpose_a, CUBLAS_OP_N,
                        result.rows, result.columns, b_layout->rows, alpha, a, a_layout->type,
                        a_layout->leading, b, b_layout->type, b_layout->leading, beta, d,
                        result.type, result.leading, product->bias);
}
