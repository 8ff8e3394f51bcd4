// Stands in for the GEMMs of cuBLAS's own interface.

#include "runtime/interposer/preload/cublas/versions.hpp"
#include "runtime/interposer/preload/handle_workspaces.hpp"

namespace ksweep::interposer::cublas {
namespace {

KSWEEP_VENDORS(get_stream, "libcublas", cublasGetStream_v2);
KSWEEP_VENDORS(get_pointer_mode, "libcublas", cublasGetPointerMode_v2);
KSWEEP_VENDORS(get_math_mode, "libcublas", cublasGetMathMode);
KSWEEP_VENDORS(get_unit_target, "libcublas", cublasGetSmCountTarget);
constinit HandleWorkspaces workspaces;

struct Matrix {
  const void* data;
  cudaDataType_t type;
  int leading_dimension;
  long long stride = 0;
};

struct Arguments {
  cublasHandle_t handle;
  cublasOperation_t trans_a, trans_b;
  int m, n, k;
  const void* alpha;
  Matrix a, b;
  const void* beta;
  Matrix c;
  cublasComputeType_t compute;
  int batch = 1;
  bool has_pointer_arrays = false;
};

/// False if the handle is not valid.
bool describe(const Arguments& given, cublasMath_t& math_mode, Call& call) {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode{};
  int units = 0;
  if (get_stream(given.handle, &stream) != CUBLAS_STATUS_SUCCESS) return false;
  get_pointer_mode(given.handle, &pointer_mode);
  get_math_mode(given.handle, &math_mode);
  get_unit_target(given.handle, &units);
  const auto factor = [&](const Matrix& matrix, cublasOperation_t operation) {
    if (operation > CUBLAS_OP_C) call.why_no_problem = "an unknown transpose";
    return blas::Factor{blas::cublas::type_of(matrix.type), operation != CUBLAS_OP_N,
                        matrix.leading_dimension, matrix.stride};
  };
  call.gemm = {.m = given.m,
               .n = given.n,
               .k = given.k,
               .batch = given.batch,
               .a = factor(given.a, given.trans_a),
               .b = factor(given.b, given.trans_b),
               .out_type = blas::cublas::type_of(given.c.type),
               .ldc = given.c.leading_dimension,
               .stride_c = given.c.stride};
  const HandleWorkspaces::Workspace workspace = workspaces.of(given.handle, stream);
  call.operands = {.a = given.a.data,
                   .b = given.b.data,
                   .c = const_cast<void*>(given.c.data),
                   .workspace = workspace.memory,
                   .workspace_bytes = workspace.bytes,
                   .stream = stream};
  const int mode = math_mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  const bool tf32 = mode == CUBLAS_TF32_TENSOR_OP_MATH && given.compute == CUBLAS_COMPUTE_32F &&
                    given.a.type == CUDA_R_32F;
  if (call.gemm.a.type != blas::Type::other)
    read_compute_type(tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : given.compute, call);
  if (mode != CUBLAS_DEFAULT_MATH && mode != CUBLAS_TENSOR_OP_MATH &&
      mode != CUBLAS_TF32_TENSOR_OP_MATH)
    call.why_no_problem = "a pedantic or emulated math mode";
  if (units != 0) call.why_no_problem = "a limit on the multiprocessors";
  if (given.has_pointer_arrays) call.why_no_problem = kPointerBatch;
  read_scalars(given.alpha, given.beta, pointer_mode == CUBLAS_POINTER_MODE_HOST, call);
  call.gemm.normalise();
  return true;
}

template <class Forward>
cublasStatus_t gemm(const Arguments& given, const Forward& forward) {
  const Entry entry(Backend::cuda);
  if (entry.core() == nullptr || !entry.core()->wants(given.m, given.n, given.k)) return forward();
  cublasMath_t math_mode{};
  blas::cublas::AlgorithmName name;
  std::size_t workspace_bytes = 0;
  const auto succeeds = [&] { return forward() == CUBLAS_STATUS_SUCCESS; };
  const auto algorithm = [&] {
    std::snprintf(name.data(), name.size(), "gemm_ex_math_%d_workspace_%zu",
                  static_cast<int>(math_mode), workspace_bytes);
    return name.data();
  };
  Call call{called_library(), Callback<bool>(&succeeds), Callback<const char*>(&algorithm)};
  if (!describe(given, math_mode, call)) return forward();
  workspace_bytes = call.operands.workspace_bytes;
  return entry.core()->serve(call) ? CUBLAS_STATUS_SUCCESS : forward();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses): these are cuBLAS's names,
// and the arguments are types.
#define SHAPE_PARAMETERS \
  cublasHandle_t handle, cublasOperation_t trans_a, cublasOperation_t trans_b, int m, int n, int k
#define SHAPE handle, trans_a, trans_b, m, n, k

KSWEEP_STAND_IN("libcublas", cublasSetWorkspace_v2)(cublasHandle_t handle, void* memory,
                                                    std::size_t bytes) {
  KSWEEP_NEXT("libcublas", cublasSetWorkspace_v2);
  const cublasStatus_t status = next(handle, memory, bytes);
  cudaStream_t stream = nullptr;
  if (status == CUBLAS_STATUS_SUCCESS && get_stream(handle, &stream) == CUBLAS_STATUS_SUCCESS)
    workspaces.set({handle, stream, memory, memory == nullptr ? 0 : bytes});
  return status;
}

/// This also takes the application's workspace from the handle.
KSWEEP_STAND_IN("libcublas", cublasSetStream_v2)(cublasHandle_t handle, cudaStream_t stream) {
  KSWEEP_NEXT("libcublas", cublasSetStream_v2);
  workspaces.forget(handle);
  return next(handle, stream);
}

KSWEEP_STAND_IN("libcublas", cublasDestroy_v2)(cublasHandle_t handle) {
  KSWEEP_NEXT("libcublas", cublasDestroy_v2);
  workspaces.forget(handle);
  return next(handle);
}

KSWEEP_STAND_IN("libcublas", cublasGemmEx)(SHAPE_PARAMETERS, const void* alpha, const void* a,
                                           cudaDataType a_type, int lda, const void* b,
                                           cudaDataType b_type, int ldb, const void* beta, void* c,
                                           cudaDataType c_type, int ldc,
                                           cublasComputeType_t compute, cublasGemmAlgo_t algo) {
  KSWEEP_NEXT("libcublas", cublasGemmEx);
  return gemm({SHAPE, alpha, {a, a_type, lda}, {b, b_type, ldb}, beta, {c, c_type, ldc}, compute},
              [&] {
                return next(SHAPE, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
                            compute, algo);
              });
}

KSWEEP_STAND_IN("libcublas", cublasSgemmEx)(SHAPE_PARAMETERS, const float* alpha, const void* a,
                                            cudaDataType a_type, int lda, const void* b,
                                            cudaDataType b_type, int ldb, const float* beta,
                                            void* c, cudaDataType c_type, int ldc) {
  KSWEEP_NEXT("libcublas", cublasSgemmEx);
  return gemm(
      {SHAPE,
       alpha,
       {a, a_type, lda},
       {b, b_type, ldb},
       beta,
       {c, c_type, ldc},
       CUBLAS_COMPUTE_32F},
      [&] { return next(SHAPE, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc); });
}

KSWEEP_STAND_IN("libcublas", cublasGemmStridedBatchedEx)(
    SHAPE_PARAMETERS, const void* alpha, const void* a, cudaDataType a_type, int lda,
    long long stride_a, const void* b, cudaDataType b_type, int ldb, long long stride_b,
    const void* beta, void* c, cudaDataType c_type, int ldc, long long stride_c, int batch,
    cublasComputeType_t compute, cublasGemmAlgo_t algo) {
  KSWEEP_NEXT("libcublas", cublasGemmStridedBatchedEx);
  return gemm({SHAPE,
               alpha,
               {a, a_type, lda, stride_a},
               {b, b_type, ldb, stride_b},
               beta,
               {c, c_type, ldc, stride_c},
               compute,
               batch},
              [&] {
                return next(SHAPE, alpha, a, a_type, lda, stride_a, b, b_type, ldb, stride_b, beta,
                            c, c_type, ldc, stride_c, batch, compute, algo);
              });
}

KSWEEP_STAND_IN("libcublas", cublasGemmBatchedEx)(SHAPE_PARAMETERS, const void* alpha,
                                                  const void* a, cudaDataType a_type, int lda,
                                                  const void* b, cudaDataType b_type, int ldb,
                                                  const void* beta, void* c, cudaDataType c_type,
                                                  int ldc, int batch, cublasComputeType_t compute,
                                                  cublasGemmAlgo_t algo) {
  KSWEEP_NEXT("libcublas", cublasGemmBatchedEx);
  return gemm({SHAPE,
               alpha,
               {a, a_type, lda},
               {b, b_type, ldb},
               beta,
               {c, c_type, ldc},
               compute,
               batch,
               true},
              [&] {
                return next(SHAPE, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc,
                            batch, compute, algo);
              });
}

/// The three functions for one type. Those that no operation computes are still counted.
#define TYPED_GEMMS(plain, strided, pointers, type, compute)                                       \
  KSWEEP_STAND_IN("libcublas", plain)(SHAPE_PARAMETERS, const void* alpha, const void* a, int lda, \
                                      const void* b, int ldb, const void* beta, void* c,           \
                                      int ldc) {                                                   \
    KSWEEP_NEXT("libcublas", plain);                                                               \
    return gemm({SHAPE, alpha, {a, type, lda}, {b, type, ldb}, beta, {c, type, ldc}, compute},     \
                [&] { return next(SHAPE, alpha, a, lda, b, ldb, beta, c, ldc); });                 \
  }                                                                                                \
  KSWEEP_STAND_IN("libcublas", strided)(SHAPE_PARAMETERS, const void* alpha, const void* a,        \
                                        int lda, long long stride_a, const void* b, int ldb,       \
                                        long long stride_b, const void* beta, void* c, int ldc,    \
                                        long long stride_c, int batch) {                           \
    KSWEEP_NEXT("libcublas", strided);                                                             \
    return gemm({SHAPE,                                                                            \
                 alpha,                                                                            \
                 {a, type, lda, stride_a},                                                         \
                 {b, type, ldb, stride_b},                                                         \
                 beta,                                                                             \
                 {c, type, ldc, stride_c},                                                         \
                 compute,                                                                          \
                 batch},                                                                           \
                [&] {                                                                              \
                  return next(SHAPE, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,      \
                              stride_c, batch);                                                    \
                });                                                                                \
  }                                                                                                \
  KSWEEP_STAND_IN("libcublas", pointers)(SHAPE_PARAMETERS, const void* alpha, const void* a,       \
                                         int lda, const void* b, int ldb, const void* beta,        \
                                         void* c, int ldc, int batch) {                            \
    KSWEEP_NEXT("libcublas", pointers);                                                            \
    return gemm({SHAPE,                                                                            \
                 alpha,                                                                            \
                 {a, type, lda},                                                                   \
                 {b, type, ldb},                                                                   \
                 beta,                                                                             \
                 {c, type, ldc},                                                                   \
                 compute,                                                                          \
                 batch,                                                                            \
                 true},                                                                            \
                [&] { return next(SHAPE, alpha, a, lda, b, ldb, beta, c, ldc, batch); });          \
  }

TYPED_GEMMS(cublasHgemm, cublasHgemmStridedBatched, cublasHgemmBatched, CUDA_R_16F,
            CUBLAS_COMPUTE_16F)
TYPED_GEMMS(cublasSgemm_v2, cublasSgemmStridedBatched, cublasSgemmBatched, CUDA_R_32F,
            CUBLAS_COMPUTE_32F)
TYPED_GEMMS(cublasDgemm_v2, cublasDgemmStridedBatched, cublasDgemmBatched, CUDA_R_64F,
            CUBLAS_COMPUTE_64F)
TYPED_GEMMS(cublasCgemm_v2, cublasCgemmStridedBatched, cublasCgemmBatched, CUDA_C_32F,
            CUBLAS_COMPUTE_32F)
TYPED_GEMMS(cublasZgemm_v2, cublasZgemmStridedBatched, cublasZgemmBatched, CUDA_C_64F,
            CUBLAS_COMPUTE_64F)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

}  // namespace ksweep::interposer::cublas
