#include "blas/cublas/gemm_ex.hpp"

#include <algorithm>

#include "blas/gemm_problem.hpp"

namespace ksweep::blas::cublas {

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE)
    throw UnsupportedLaunch("cuBLAS does not offer this problem or algorithm");
  if (status != CUBLAS_STATUS_SUCCESS)
    fail("cuBLAS failed with status {}", fmt::underlying(status));
}

cudaDataType_t code_of(Type type) {
  const auto* const found = std::ranges::find(kTypeCodes, type, &TypeCode::type);
  if (found == kTypeCodes.end())
    throw UnsupportedLaunch(fmt::format("cuBLAS has no type {}", blas::name_of(type)));
  return found->code;
}

struct ClassicInterface::Functions {
  LibraryFile file;
  KSWEEP_BLAS_FUNCTION(cublasCreate_v2);
  KSWEEP_BLAS_FUNCTION(cublasDestroy_v2);
  KSWEEP_BLAS_FUNCTION(cublasSetStream_v2);
  KSWEEP_BLAS_FUNCTION(cublasSetWorkspace_v2);
  KSWEEP_BLAS_FUNCTION(cublasSetMathMode);
  // The header overloads these two, which rules out `decltype`.
  cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                         const void*, const void*, cudaDataType, int, const void*, cudaDataType,
                         int, const void*, void*, cudaDataType, int, cublasComputeType_t,
                         cublasGemmAlgo_t) =
      reinterpret_cast<decltype(gemm)>(file.symbol("cublasGemmEx"));
  cublasStatus_t (*batched)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                            const void*, const void*, cudaDataType, int, long long, const void*,
                            cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                            long long, int, cublasComputeType_t, cublasGemmAlgo_t) =
      reinterpret_cast<decltype(batched)>(file.symbol("cublasGemmStridedBatchedEx"));
};

class ClassicInterface::GemmEx final : public Algorithm {
 public:
  GemmEx(const ClassicInterface& owner, const Gemm& gemm, int math_mode, std::size_t workspace)
      : api_(owner.functions_.get()),
        handle_(owner.handle_.get()),
        gemm_(gemm),
        math_mode_(static_cast<cublasMath_t>(math_mode)),
        workspace_bytes_(workspace) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_bytes_; }

  void enqueue(const Operands& given) override {
    // A change of stream also goes back to the library's own workspace.
    check(api_->cublasSetStream_v2(handle_, static_cast<cudaStream_t>(given.stream)));
    if (workspace_bytes_ > 0)
      check(api_->cublasSetWorkspace_v2(handle_, given.workspace, workspace_bytes_));
    check(api_->cublasSetMathMode(handle_, math_mode_));
    const Gemm& g = gemm_;
    const Scalar alpha(given.alpha, g.sum_type());
    const Scalar beta(given.beta, g.sum_type());
    const auto size = [](std::int64_t value) { return static_cast<int>(value); };
    const auto operation = [](const Factor& f) { return f.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    const int lda = size(g.a.leading_dimension);
    const int ldb = size(g.b.leading_dimension);
    if (g.batch == 1) {
      check(api_->gemm(handle_, operation(g.a), operation(g.b), size(g.m), size(g.n), size(g.k),
                       alpha.address(), given.a, code_of(g.a.type), lda, given.b, code_of(g.b.type),
                       ldb, beta.address(), given.c, code_of(g.out_type), size(g.ldc),
                       compute_type_of(g), CUBLAS_GEMM_DEFAULT));
      return;
    }
    check(api_->batched(handle_, operation(g.a), operation(g.b), size(g.m), size(g.n), size(g.k),
                        alpha.address(), given.a, code_of(g.a.type), lda, g.a.stride, given.b,
                        code_of(g.b.type), ldb, g.b.stride, beta.address(), given.c,
                        code_of(g.out_type), size(g.ldc), g.stride_c, size(g.batch),
                        compute_type_of(g), CUBLAS_GEMM_DEFAULT));
  }

 private:
  const Functions* api_;
  cublasHandle_t handle_;
  Gemm gemm_;
  cublasMath_t math_mode_;
  std::size_t workspace_bytes_;
};

ClassicInterface::ClassicInterface(const Path& path)
    : functions_(std::make_shared<Functions>(Functions{LibraryFile(path)})) {
  cublasHandle_t handle = nullptr;
  check(functions_->cublasCreate_v2(&handle));
  handle_.reset(handle, functions_->cublasDestroy_v2);
}

std::unique_ptr<Algorithm> ClassicInterface::prepare(const Gemm& gemm, int math_mode,
                                                     std::size_t workspace_bytes) {
  const std::int64_t largest = std::max({gemm.m, gemm.n, gemm.k, gemm.batch, gemm.ldc,
                                         gemm.a.leading_dimension, gemm.b.leading_dimension});
  if (largest > INT32_MAX || gemm.has_bias || gemm.activation != Activation::none ||
      is_fp8(gemm.a.type))
    check(CUBLAS_STATUS_NOT_SUPPORTED);
  return std::make_unique<GemmEx>(*this, gemm, math_mode, workspace_bytes);
}

}  // namespace ksweep::blas::cublas
