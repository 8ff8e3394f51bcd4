#pragma once

// How rocBLAS and hipBLASLt spell types, epilogues and algorithms. The preloaded library includes
// this too.

#include <hipblaslt/hipblaslt.h>
#include <rocblas/rocblas.h>

#include <array>
#include <cstring>

#include "blas/gemm.hpp"

namespace ksweep::blas::rocm {

struct TypeCodes {
  Type type;
  hipDataType of_hipblaslt;
  rocblas_datatype of_rocblas = rocblas_datatype_invalid;
};
inline constexpr auto kTypeCodes =
    std::to_array<TypeCodes>({{Type::f16, HIP_R_16F, rocblas_datatype_f16_r},
                              {Type::bf16, HIP_R_16BF, rocblas_datatype_bf16_r},
                              {Type::f32, HIP_R_32F, rocblas_datatype_f32_r},
                              {Type::f64, HIP_R_64F, rocblas_datatype_f64_r},
                              {Type::i8, HIP_R_8I, rocblas_datatype_i8_r},
                              {Type::i32, HIP_R_32I, rocblas_datatype_i32_r},
                              {Type::f8e4m3, HIP_R_8F_E4M3},
                              {Type::f8e5m2, HIP_R_8F_E5M2},
                              {Type::f8e4m3fnuz, HIP_R_8F_E4M3_FNUZ},
                              {Type::f8e5m2fnuz, HIP_R_8F_E5M2_FNUZ}});

constexpr Type type_of(hipDataType code) {
  for (const TypeCodes& row : kTypeCodes) {
    if (row.of_hipblaslt == code) return row.type;
  }
  return Type::other;
}

constexpr Type type_of(rocblas_datatype code) {
  for (const TypeCodes& row : kTypeCodes) {
    if (row.of_rocblas == code && code != rocblas_datatype_invalid) return row.type;
  }
  return Type::other;
}

constexpr hipblasComputeType_t compute_type_of(const Gemm& gemm) {
  if (gemm.tf32) return HIPBLAS_COMPUTE_32F_FAST_TF32;
  if (gemm.sum_type() == Type::f32) return HIPBLAS_COMPUTE_32F;
  return gemm.sum_type() == Type::f64 ? HIPBLAS_COMPUTE_64F : HIPBLAS_COMPUTE_32I;
}

/// For each activation, the epilogue without a bias and the one with it.
inline constexpr std::array kEpilogues{HIPBLASLT_EPILOGUE_DEFAULT, HIPBLASLT_EPILOGUE_BIAS,
                                       HIPBLASLT_EPILOGUE_RELU,    HIPBLASLT_EPILOGUE_RELU_BIAS,
                                       HIPBLASLT_EPILOGUE_GELU,    HIPBLASLT_EPILOGUE_GELU_BIAS};

// Headers before ROCm 7 have no names for these.
inline constexpr auto kScaleModeOfA = static_cast<hipblasLtMatmulDescAttributes_t>(31);
inline constexpr auto kScaleModeOfB = static_cast<hipblasLtMatmulDescAttributes_t>(32);

/// An algorithm starts with its solution's index, as `hipblaslt_ext::getIndexFromAlgo` reads it.
inline int index_of(const hipblasLtMatmulAlgo_t& algorithm) {
  int index = 0;
  std::memcpy(&index, static_cast<const void*>(algorithm.data), sizeof index);
  return index;
}

}  // namespace ksweep::blas::rocm
