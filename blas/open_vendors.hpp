#pragma once

// What `Vendor::open` is for each library. Only this folder may include it.

#include "blas/library.hpp"

namespace ksweep::blas {

#ifdef KSWEEP_WITH_CUBLASLT
std::unique_ptr<Library> open_cublaslt(const std::string& path);
#else
constexpr std::nullptr_t open_cublaslt = nullptr;
#endif
#ifdef KSWEEP_WITH_ROCM_BLAS
std::unique_ptr<Library> open_hipblaslt(const std::string& path);
std::unique_ptr<Library> open_rocblas(const std::string& path);
#else
constexpr std::nullptr_t open_hipblaslt = nullptr, open_rocblas = nullptr;
#endif

}  // namespace ksweep::blas
