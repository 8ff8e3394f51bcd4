// A stand-in for libcublas, after the descriptions in its header. Like the real one, it hands its
// products to cuBLASLt, with the algorithm that this chooses.

#include <cublasLt.h>
#include <cublas_api.h>

#include <initializer_list>

struct cublasContext {  // NOLINT(readability-identifier-naming): the header's name.
  cublasLtHandle_t lt = nullptr;
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
};

namespace {

cublasLtMatrixLayout_t layout(cudaDataType type, cublasOperation_t operation, int rows, int columns,
                              int pitch, long long stride, int batch) {
  const bool plain = operation == CUBLAS_OP_N;
  cublasLtMatrixLayout_t made = nullptr;
  cublasLtMatrixLayoutCreate(&made, type, static_cast<uint64_t>(plain ? rows : columns),
                             static_cast<uint64_t>(plain ? columns : rows), pitch);
  cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch);
  cublasLtMatrixLayoutSetAttribute(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride,
                                   sizeof stride);
  return made;
}

template <class Value>
cublasStatus_t assign(Value& to, Value from) {
  to = from;
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter):
// the declarations are NVIDIA's.
extern "C" {

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return cublasLtCreate(&(*handle)->lt);
}
cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  cublasLtDestroy(handle->lt);
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t, void*, size_t) {
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasGetSmCountTarget(cublasHandle_t, int* units) { return assign(*units, 0); }
cublasStatus_t cublasSetStream_v2(cublasHandle_t own, cudaStream_t to) {
  return assign(own->stream, to);
}
cublasStatus_t cublasGetStream_v2(cublasHandle_t own, cudaStream_t* stream) {
  return own == nullptr ? CUBLAS_STATUS_NOT_INITIALIZED : assign(*stream, own->stream);
}
cublasStatus_t cublasSetMathMode(cublasHandle_t own, cublasMath_t to) {
  return assign(own->math_mode, to);
}
cublasStatus_t cublasGetMathMode(cublasHandle_t own, cublasMath_t* mode) {
  return assign(*mode, own->math_mode);
}
cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t own, cublasPointerMode_t to) {
  return assign(own->pointer_mode, to);
}
cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t own, cublasPointerMode_t* mode) {
  return assign(*mode, own->pointer_mode);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t trans_a,
                                          cublasOperation_t trans_b, int m, int n, int k,
                                          const void* alpha, const void* a, cudaDataType a_type,
                                          int lda, long long stride_a, const void* b,
                                          cudaDataType b_type, int ldb, long long stride_b,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long stride_c, int batch,
                                          cublasComputeType_t compute, cublasGemmAlgo_t) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (m < 0 || n < 0 || k < 0 || ldc < m) return CUBLAS_STATUS_INVALID_VALUE;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatmulDescCreate(&operation, compute, a_type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F);
  cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &trans_a, sizeof trans_a);
  cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSB, &trans_b, sizeof trans_b);
  auto* const of_a = layout(a_type, trans_a, m, k, lda, stride_a, batch);
  auto* const of_b = layout(b_type, trans_b, k, n, ldb, stride_b, batch);
  auto* const of_c = layout(c_type, CUBLAS_OP_N, m, n, ldc, stride_c, batch);
  const cublasStatus_t status =
      cublasLtMatmul(handle->lt, operation, alpha, a, of_a, b, of_b, beta, c, of_c, c, of_c,
                     nullptr, nullptr, 0, handle->stream);
  for (auto* const each : {of_a, of_b, of_c}) cublasLtMatrixLayoutDestroy(each);
  cublasLtMatmulDescDestroy(operation);
  return status;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t trans_a,
                            cublasOperation_t trans_b, int m, int n, int k, const void* alpha,
                            const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  return cublasGemmStridedBatchedEx(handle, trans_a, trans_b, m, n, k, alpha, a, a_type, lda, 0, b,
                                    b_type, ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}

cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t trans_a,
                              cublasOperation_t trans_b, int m, int n, int k, const float* alpha,
                              const float* a, int lda, const float* b, int ldb, const float* beta,
                              float* c, int ldc) {
  return cublasGemmEx(handle, trans_a, trans_b, m, n, k, alpha, a, CUDA_R_32F, lda, b, CUDA_R_32F,
                      ldb, beta, c, CUDA_R_32F, ldc, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
