// A stand-in for libcublasLt, after the descriptions in its header. An algorithm's tile is its
// number in `product.hpp`.

#include <cublasLt.h>

#include <array>
#include <cstring>
#include <map>
#include <span>
#include <string>

#include "tests/support/stand_in_blas/product.hpp"

namespace {

using stand_in::Algorithm;

/// A descriptor holds each attribute's bytes, and takes no value of another size.
struct Attributes {
  std::map<int, std::string> values;

  template <class Value>
  void put(int attribute, Value value) {
    values[attribute].assign(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <class Value>
  [[nodiscard]] Value get(int attribute) const {
    Value value{};
    std::memcpy(static_cast<void*>(&value), values.at(attribute).data(), sizeof value);
    return value;
  }
  [[nodiscard]] bool takes(int attribute, std::size_t bytes) const {
    return values.contains(attribute) && values.at(attribute).size() == bytes;
  }
};

Attributes& of(void* descriptor) { return *static_cast<Attributes*>(descriptor); }

cublasStatus_t set(void* descriptor, int attribute, const void* from, std::size_t bytes) {
  if (!of(descriptor).takes(attribute, bytes)) return CUBLAS_STATUS_INVALID_VALUE;
  of(descriptor).values[attribute].assign(static_cast<const char*>(from), bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t get(void* descriptor, int attribute, void* to, std::size_t bytes) {
  if (!of(descriptor).takes(attribute, bytes)) return CUBLAS_STATUS_INVALID_VALUE;
  of(descriptor).values[attribute].copy(static_cast<char*>(to), bytes);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Handle>
Attributes& create(Handle* handle) {
  *handle = reinterpret_cast<Handle>(new Attributes);
  return of(*handle);
}

cublasStatus_t destroy(void* descriptor) {
  delete &of(descriptor);
  return CUBLAS_STATUS_SUCCESS;
}

std::span<std::uint32_t> numbers_of(const cublasLtMatmulAlgo_t* algorithm) {
  return {reinterpret_cast<std::uint32_t*>(const_cast<cublasLtMatmulAlgo_t*>(algorithm)), 9};
}

std::size_t bytes_of(cublasLtMatmulAlgoConfigAttributes_t attribute) {
  if (attribute > CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID) return 0;
  return attribute >= CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID ? 2 : 4;
}

cublasLtMatmulAlgo_t algorithm_with(Algorithm tile) {
  cublasLtMatmulAlgo_t algorithm{};
  numbers_of(&algorithm)[CUBLASLT_ALGO_CONFIG_SPLITK_NUM] = 1;
  numbers_of(&algorithm)[CUBLASLT_ALGO_CONFIG_TILE_ID] = static_cast<std::uint32_t>(tile);
  return algorithm;
}

Algorithm tile_of(const cublasLtMatmulAlgo_t* algorithm) {
  if (algorithm == nullptr) return Algorithm::usual;
  return static_cast<Algorithm>(numbers_of(algorithm)[CUBLASLT_ALGO_CONFIG_TILE_ID]);
}

const std::map<std::int32_t, stand_in::Element> kElements{
    {CUDA_R_32F, stand_in::Element::f32},
    {CUDA_R_64F, stand_in::Element::f64},
    {CUDA_R_16BF, stand_in::Element::bf16},
    {CUDA_R_8F_E4M3, stand_in::Element::f8e4m3}};

stand_in::Matrix matrix_of(const void* data, cublasLtMatrixLayout_t layout) {
  const Attributes& own = of(layout);
  return {data, kElements.at(own.get<std::int32_t>(CUBLASLT_MATRIX_LAYOUT_TYPE)),
          own.get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_LD),
          own.get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)};
}

bool knows(cublasLtMatrixLayout_t layout) {
  return kElements.contains(of(layout).get<std::int32_t>(CUBLASLT_MATRIX_LAYOUT_TYPE));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter):
// the declarations are NVIDIA's.
extern "C" {

size_t cublasLtGetVersion() { return static_cast<size_t>(stand_in::version_or(130100)); }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  create(handle);
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t pitch) {
  Attributes& own = create(layout);
  own.put(CUBLASLT_MATRIX_LAYOUT_TYPE, type);
  own.put(CUBLASLT_MATRIX_LAYOUT_ORDER, CUBLASLT_ORDER_COL);
  own.put(CUBLASLT_MATRIX_LAYOUT_ROWS, rows);
  own.put(CUBLASLT_MATRIX_LAYOUT_COLS, columns);
  own.put(CUBLASLT_MATRIX_LAYOUT_LD, pitch);
  own.put(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 1);
  own.put(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, std::int64_t{0});
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t own) { return destroy(own); }
cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t own,
                                                cublasLtMatrixLayoutAttribute_t which,
                                                const void* from, size_t bytes) {
  return set(own, which, from, bytes);
}
cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t own,
                                                cublasLtMatrixLayoutAttribute_t which, void* to,
                                                size_t bytes, size_t*) {
  return get(own, which, to, bytes);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  Attributes& own = create(operation);
  own.put(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, compute);
  own.put(CUBLASLT_MATMUL_DESC_SCALE_TYPE, scale);
  own.put(CUBLASLT_MATMUL_DESC_FILL_MODE, CUBLAS_FILL_MODE_FULL);
  own.put(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_DEFAULT);
  own.put(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, -1);
  own.put(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{0});
  // The last two are the scale modes of A and B.
  for (const int number :
       std::initializer_list<int>{CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_MATMUL_DESC_TRANSA,
                                  CUBLASLT_MATMUL_DESC_TRANSB, CUBLASLT_MATMUL_DESC_TRANSC,
                                  CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, 31, 32})
    own.put(number, 0);
  for (const int wide : {CUBLASLT_MATMUL_DESC_BIAS_POINTER, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE,
                         CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER,
                         CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
                         CUBLASLT_MATMUL_DESC_AMAX_D_POINTER})
    own.put(wide, std::int64_t{0});
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t own) { return destroy(own); }
cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t own,
                                              cublasLtMatmulDescAttributes_t which,
                                              const void* from, size_t bytes) {
  return set(own, which, from, bytes);
}
cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t own,
                                              cublasLtMatmulDescAttributes_t which, void* to,
                                              size_t bytes, size_t*) {
  return get(own, which, to, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  Attributes& own = create(preference);
  own.put(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{0});
  own.put(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_MASK);
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t own) {
  return destroy(own);
}
cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t own,
                                                    cublasLtMatmulPreferenceAttributes_t which,
                                                    const void* from, size_t bytes) {
  return set(own, which, from, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                              cublasLtMatrixLayout_t of_a, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int most,
                                              cublasLtMatmulHeuristicResult_t* found, int* count) {
  if (!knows(of_a)) return CUBLAS_STATUS_NOT_SUPPORTED;
  *count = std::min(most, stand_in::is_slow() ? 1 : 2);
  for (int i = 0; i < *count; ++i) {
    found[i] = {};
    found[i].algo = algorithm_with(static_cast<Algorithm>(i + 1));
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoInit(cublasLtHandle_t, cublasComputeType_t, cudaDataType_t,
                                      cudaDataType_t, cudaDataType_t, cudaDataType_t,
                                      cudaDataType_t, int id, cublasLtMatmulAlgo_t* algorithm) {
  *algorithm = algorithm_with(Algorithm::usual);
  numbers_of(algorithm)[CUBLASLT_ALGO_CONFIG_TILE_ID] = CUBLASLT_MATMUL_TILE_UNDEFINED;
  return id == 0 ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulAlgoConfigSetAttribute(cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t which,
                                                    const void* from, size_t bytes) {
  if (bytes != bytes_of(which)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&numbers_of(algorithm)[which], from, bytes);
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtMatmulAlgoConfigGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                    cublasLtMatmulAlgoConfigAttributes_t which,
                                                    void* to, size_t bytes, size_t*) {
  if (bytes != bytes_of(which)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(to, &numbers_of(algorithm)[which], bytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t*,
                                                 cublasLtMatmulAlgoCapAttributes_t which, void* to,
                                                 size_t bytes, size_t* written) {
  constexpr std::array<std::uint32_t, 5> kNoneAndTiles{0, 1, 2, 3, 4};
  const auto values = which == CUBLASLT_ALGO_CAP_TILE_IDS ? std::span(kNoneAndTiles).subspan(1)
                                                          : std::span(kNoneAndTiles).first(1);
  *written = values.size_bytes();
  if (bytes >= *written) std::memcpy(to, values.data(), *written);
  return bytes == 0 || bytes >= *written ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t, cublasLtMatmulDesc_t,
                                       cublasLtMatrixLayout_t of_a, cublasLtMatrixLayout_t,
                                       cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                       const cublasLtMatmulAlgo_t* algorithm,
                                       cublasLtMatmulHeuristicResult_t* result) {
  const Algorithm tile = tile_of(algorithm);
  const cublasLtMatmulAlgo_t plain = algorithm_with(tile);
  if (!knows(of_a) || tile < Algorithm::usual ||
      tile > (stand_in::is_slow() ? Algorithm::usual : Algorithm::broken) ||
      std::memcmp(algorithm, &plain, sizeof plain) != 0)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  result->workspaceSize = tile == Algorithm::fastest ? stand_in::kWorkspaceOfFastest : 0;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t of_a, const void* b,
                              cublasLtMatrixLayout_t of_b, const void* beta, const void* c,
                              cublasLtMatrixLayout_t of_c, void* d, cublasLtMatrixLayout_t of_d,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t) {
  if (!knows(of_a) ||
      (tile_of(algorithm) == Algorithm::fastest && workspace_bytes < stand_in::kWorkspaceOfFastest))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const Attributes& own = of(operation);
  const auto scalar = [&](const void* address) {
    const auto type = kElements.at(own.get<std::int32_t>(CUBLASLT_MATMUL_DESC_SCALE_TYPE));
    return type == stand_in::Element::f64 ? *static_cast<const double*>(address)
                                          : *static_cast<const float*>(address);
  };
  stand_in::Product p{of(of_d).get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_ROWS),
                      of(of_d).get<std::int64_t>(CUBLASLT_MATRIX_LAYOUT_COLS),
                      0,
                      of(of_d).get<int>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
                      scalar(alpha),
                      scalar(beta),
                      matrix_of(a, of_a),
                      matrix_of(b, of_b),
                      matrix_of(c, of_c),
                      matrix_of(d, of_d)};
  p.a.transposed = own.get<int>(CUBLASLT_MATMUL_DESC_TRANSA) != CUBLAS_OP_N;
  p.b.transposed = own.get<int>(CUBLASLT_MATMUL_DESC_TRANSB) != CUBLAS_OP_N;
  p.k = of(of_a).get<std::int64_t>(p.a.transposed ? CUBLASLT_MATRIX_LAYOUT_ROWS
                                                  : CUBLASLT_MATRIX_LAYOUT_COLS);
  p.a.scale = own.get<const float*>(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER);
  p.b.scale = own.get<const float*>(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER);
  p.a.scale_for_each_row = own.get<int>(31) == 3;
  p.b.scale_for_each_row = own.get<int>(32) == 3;
  const auto epilogue = own.get<unsigned>(CUBLASLT_MATMUL_DESC_EPILOGUE);
  p.relu = (epilogue & CUBLASLT_EPILOGUE_RELU) != 0;
  if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0)
    p.bias = {own.get<const void*>(CUBLASLT_MATMUL_DESC_BIAS_POINTER), p.d.type};
  stand_in::compute(p, tile_of(algorithm), workspace);
  return CUBLAS_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
