#pragma once

// How cuBLAS spells types, epilogues and algorithms. The preloaded library includes this too.

#include <cublasLt.h>
#include <cublas_api.h>

#include <array>
#include <cstdio>
#include <span>

#include "blas/gemm.hpp"

namespace ksweep::blas::cublas {

struct TypeCode {
  Type type;
  cudaDataType_t code;
};
inline constexpr auto kTypeCodes = std::to_array<TypeCode>({{Type::f16, CUDA_R_16F},
                                                            {Type::bf16, CUDA_R_16BF},
                                                            {Type::f32, CUDA_R_32F},
                                                            {Type::f64, CUDA_R_64F},
                                                            {Type::i8, CUDA_R_8I},
                                                            {Type::i32, CUDA_R_32I},
                                                            {Type::f8e4m3, CUDA_R_8F_E4M3},
                                                            {Type::f8e5m2, CUDA_R_8F_E5M2}});

constexpr Type type_of(std::int32_t code) {
  for (const TypeCode& row : kTypeCodes) {
    if (static_cast<std::int32_t>(row.code) == code) return row.type;
  }
  return Type::other;
}

constexpr cublasComputeType_t compute_type_of(const Gemm& gemm) {
  if (gemm.tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  if (gemm.sum_type() == Type::f32) return CUBLAS_COMPUTE_32F;
  return gemm.sum_type() == Type::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32I;
}

/// For each activation, the epilogue without a bias and the one with it.
inline constexpr std::array kEpilogues{CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_BIAS,
                                       CUBLASLT_EPILOGUE_RELU,    CUBLASLT_EPILOGUE_RELU_BIAS,
                                       CUBLASLT_EPILOGUE_GELU,    CUBLASLT_EPILOGUE_GELU_BIAS};

// Headers before CUDA 12.9 have no names for these.
inline constexpr auto kScaleModeOfA = static_cast<cublasLtMatmulDescAttributes_t>(31);
inline constexpr auto kScaleModeOfB = static_cast<cublasLtMatmulDescAttributes_t>(32);

/// One of the numbers that make up an algorithm, with the word that PyTorch's TunableOp has for it.
struct AlgorithmPart {
  const char* word;
  cublasLtMatmulAlgoConfigAttributes_t attribute;
  std::size_t bytes;
  bool optional = false;  ///< A name has it only if it is not 0.
};
/// cuBLASLt 13 has this attribute, and logs it, although its header does not name it.
inline constexpr auto kSchedulingMode = static_cast<cublasLtMatmulAlgoConfigAttributes_t>(10);
inline constexpr auto kAlgorithmParts =
    std::to_array<AlgorithmPart>({{"id", CUBLASLT_ALGO_CONFIG_ID, 4},
                                  {"tile", CUBLASLT_ALGO_CONFIG_TILE_ID, 4},
                                  {"stages", CUBLASLT_ALGO_CONFIG_STAGES_ID, 4},
                                  {"splitk", CUBLASLT_ALGO_CONFIG_SPLITK_NUM, 4},
                                  {"red", CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, 4},
                                  {"swizzle", CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, 4},
                                  {"custom", CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, 4},
                                  {"inner", CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, 2},
                                  {"cluster", CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, 2},
                                  {"schedule", kSchedulingMode, 2, true}});

/// Room for any algorithm's name.
using AlgorithmName = std::array<char, 256>;

/// Spells an algorithm as `id_6_tile_20_stages_15_...`.
inline AlgorithmName name_of(const cublasLtMatmulAlgo_t& algorithm,
                             decltype(&cublasLtMatmulAlgoConfigGetAttribute) get) {
  AlgorithmName name{};
  std::size_t length = 0;
  for (const auto& [word, attribute, bytes, optional] : kAlgorithmParts) {
    std::int32_t number = 0;
    std::size_t written = 0;
    get(&algorithm, attribute, &number, bytes, &written);
    if (optional && number == 0) continue;
    length +=
        static_cast<std::size_t>(std::snprintf(name.data() + length, name.size() - length,
                                               "%s%s_%d", length > 0 ? "_" : "", word, number));
  }
  return name;
}

}  // namespace ksweep::blas::cublas
