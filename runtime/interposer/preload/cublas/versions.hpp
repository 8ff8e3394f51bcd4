#pragma once

// This folder is compiled once for each major version of cuBLAS, as KSWEEP_CUBLAS_MAJOR. NVIDIA's
// symbols carry that version, and so do these. So a process may hold two versions, and calls of any
// other go straight to it.

#include "blas/cublas/names.hpp"
#include "runtime/interposer/preload/description.hpp"
#include "runtime/interposer/preload/entry.hpp"

#define KSWEEP_TEXT_OF(words) #words
#define KSWEEP_TEXT(macro) KSWEEP_TEXT_OF(macro)
#define KSWEEP_JOINED_OF(major, name) ksweep_##major##_##name
#define KSWEEP_JOINED(major, name) KSWEEP_JOINED_OF(major, name)
#define KSWEEP_VERSION_OF(library) library ".so." KSWEEP_TEXT(KSWEEP_CUBLAS_MAJOR)

/// Starts the definition of the function that stands in for `name`. Its parameters follow.
#define KSWEEP_STAND_IN(library, name)                                                      \
  asm(".symver " KSWEEP_TEXT(                                                               \
      KSWEEP_JOINED(KSWEEP_CUBLAS_MAJOR, name)) ", " #name "@" KSWEEP_VERSION_OF(library)); \
  KSWEEP_EXPORTED cublasStatus_t KSWEEP_JOINED(KSWEEP_CUBLAS_MAJOR, name)

/// Inside such a definition, declares `next` as the vendor's function.
#define KSWEEP_NEXT(library, name)                                                                \
  static constinit ::ksweep::interposer::Next<decltype(KSWEEP_JOINED(KSWEEP_CUBLAS_MAJOR, name))> \
      next(#name, KSWEEP_VERSION_OF(library))

/// Declares `variable` as a function of the vendor's that has no stand-in.
#define KSWEEP_VENDORS(variable, library, name) \
  constinit ::ksweep::interposer::Next<decltype(name)> variable(#name, KSWEEP_VERSION_OF(library))

namespace ksweep::interposer::cublas {
namespace {  // NOLINT(cert-dcl59-cpp, misc-anonymous-namespace-in-header): one for each version.

/// cuBLAS hands its work to cuBLASLt, and the two have one version.
inline CalledLibrary called_library() {
  static KSWEEP_VENDORS(version, "libcublasLt", cublasLtGetVersion);
  return {"cublaslt", reinterpret_cast<const void*>(version.get())};
}

/// Sets `tf32`, or says why the call is no problem of an operation.
inline void read_compute_type(cublasComputeType_t compute, Call& call) {
  call.gemm.tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32 && call.gemm.a.type == blas::Type::f32;
  if (compute != blas::cublas::compute_type_of(call.gemm)) call.why_no_problem = kOtherComputeType;
  call.gemm.tf32 = call.gemm.tf32 && allows_tf32();
}

}  // namespace
}  // namespace ksweep::interposer::cublas
