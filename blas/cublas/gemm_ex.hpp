#pragma once

#include "blas/cublas/names.hpp"
#include "blas/library.hpp"
#include "blas/library_file.hpp"

namespace ksweep::blas::cublas {

/// Throws UnsupportedLaunch if the library does not offer the call, and an Error on other failures.
void check(cublasStatus_t status);
/// Throws UnsupportedLaunch for a type that only another vendor has.
cudaDataType_t code_of(Type type);

/// cuBLAS's own interface, which chooses an algorithm in each call. It is here so that a recorded
/// call can be timed as the application made it.
class ClassicInterface {
 public:
  explicit ClassicInterface(const Path& path);

  /// With no workspace, the library uses its own.
  std::unique_ptr<Algorithm> prepare(const Gemm& gemm, int math_mode, std::size_t workspace_bytes);

 private:
  struct Functions;
  class GemmEx;

  std::shared_ptr<const Functions> functions_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace ksweep::blas::cublas
