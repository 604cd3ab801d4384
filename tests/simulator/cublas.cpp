// cuBLAS's GEMM as its manual defines it: column-major, with leading dimensions.
#include <cublas_v2.h>
#include <cuda_bf16.h>

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>
#include <vector>

struct SimulatedBlas {
    cudaStream_t stream;
};

namespace {

// RTLENS_SIMULATOR_FAULTY perturbs every GEMM, to test that such a GPU is rejected.
const float fault_scale = getenv("RTLENS_SIMULATOR_FAULTY") ? 1.001f : 1.0f;

float read_element(const void *matrix, cudaDataType type, size_t index) {
    return type == CUDA_R_32F ? static_cast<const float *>(matrix)[index]
                              : __bfloat162float(static_cast<const __nv_bfloat16 *>(matrix)[index]);
}

void write_element(void *matrix, cudaDataType type, size_t index, float value) {
    if (type == CUDA_R_32F) {
        static_cast<float *>(matrix)[index] = value;
    } else {
        static_cast<__nv_bfloat16 *>(matrix)[index] = __float2bfloat16(value);
    }
}

// A matrix that is rows x columns once `operation` is applied.
struct Operand {
    const void *memory;
    cudaDataType type;
    cublasOperation_t operation;
    size_t rows, columns, leading;

    size_t stored_rows() const {
        return operation == CUBLAS_OP_N ? rows : columns;
    }

    size_t index(size_t row, size_t column) const {
        return operation == CUBLAS_OP_N ? row + column * leading : column + row * leading;
    }

    bool is_valid() const {
        size_t count = rows && columns ? index(rows - 1, columns - 1) + 1 : 0;
        size_t bytes = count * (type == CUDA_R_32F ? sizeof(float) : sizeof(__nv_bfloat16));
        return leading >= std::max<size_t>(1, stored_rows()) &&
               (!count || simulator::require_device(memory, bytes, "a matrix given to cuBLAS"));
    }

    std::vector<float> read_column_major() const {
        std::vector<float> values(rows * columns);
        for (size_t i = 0; i < values.size(); i++) {
            values[i] = read_element(memory, type, index(i % rows, i / rows));
        }
        return values;
    }
};

// C = alpha op(A) op(B) + beta C + bias. If beta is 0, C need not hold valid numbers.
void compute_gemm(void *c, cudaDataType c_type, size_t ldc, float alpha, Operand a, Operand b,
                  float beta, const void *bias) {
    std::vector<float> left = a.read_column_major();
    std::vector<float> right = b.read_column_major();
    for (size_t j = 0; j < b.columns; j++) {
        std::vector<float> sums(a.rows);
        for (size_t k = 0; k < a.columns && !simulator::is_counting_traffic(); k++) {
            for (size_t i = 0; i < a.rows; i++) {
                sums[i] += left[i + k * a.rows] * right[k + j * b.rows];
            }
        }
        for (size_t i = 0; i < a.rows; i++) {
            float previous = beta == 0 ? 0 : beta * read_element(c, c_type, i + j * ldc);
            write_element(c, c_type, i + j * ldc,
                          fault_scale * alpha * sums[i] + previous +
                              (bias ? read_element(bias, c_type, i) : 0));
        }
    }
}

} // namespace

cublasStatus_t enqueue_gemm(cublasHandle_t handle, cublasOperation_t transpose_a,
                            cublasOperation_t transpose_b, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c,
                            cudaDataType c_type, int ldc, const void *bias) {
    if (a_type != b_type || (c_type != CUDA_R_32F && c_type != a_type)) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    Operand left = {a, a_type, transpose_a, size_t(m), size_t(k), size_t(lda)};
    Operand right = {b, b_type, transpose_b, size_t(k), size_t(n), size_t(ldb)};
    Operand result = {c, c_type, CUBLAS_OP_N, size_t(m), size_t(n), size_t(ldc)};
    if (std::min({m, n, k, lda, ldb, ldc}) < 0 || !left.is_valid() || !right.is_valid() ||
        !result.is_valid()) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    simulator::enqueue(handle->stream,
                       std::bind_front(compute_gemm, c, c_type, ldc,
                                       *static_cast<const float *>(alpha), left, right,
                                       *static_cast<const float *>(beta), bias));
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t status) {
    const char *const texts[] = {"success", "invalid value", "not supported"};
    return simulator::get_failure() ? simulator::get_failure() : texts[status];
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    *handle = new SimulatedBlas();
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    delete handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVersion(cublasHandle_t, int *version) {
    *version = 0;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t, void *workspace, size_t bytes) {
    bool is_valid = reinterpret_cast<uintptr_t>(workspace) % 256 == 0 &&
                    simulator::require_device(workspace, bytes, "cuBLAS's workspace");
    if (!is_valid) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    madvise(workspace, bytes, MADV_DONTNEED); // unused here, and its pages slow every DeviceAccess
    return CUBLAS_STATUS_SUCCESS;
}
