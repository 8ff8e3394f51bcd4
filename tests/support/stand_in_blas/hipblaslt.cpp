// A stand-in for libhipblaslt, after its header and its source. A solution's index is 100 more than
// its number in `product.hpp`. `fastest` has no activation, and only `usual` takes a batch. None
// takes a beta. Like the real library, it ends a process that makes a handle without a device,
// which here means that STAND_IN_BLAS_NO_DEVICE is set.

#include <hipblaslt/hipblaslt-ext.hpp>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "tests/support/stand_in_blas/cells.hpp"
#include "tests/support/stand_in_blas/product.hpp"

namespace {

using stand_in::Algorithm;
using stand_in::Element;

constexpr int kIndexBase = 100;
constexpr int kScaleModeOfA = 31, kScaleModeOfB = 32;

const std::map<hipDataType, std::pair<Element, std::string>> kTypes{
    {HIP_R_32F, {Element::f32, "f32_r"}},
    {HIP_R_16BF, {Element::bf16, "bf16_r"}},
    {HIP_R_8F_E4M3, {Element::f8e4m3, "f8_r"}},
    {HIP_R_8F_E4M3_FNUZ, {Element::f8e4m3fnuz, "f8_fnuz_r"}}};

/// A descriptor is a set of attributes, each of 4 or 8 bytes. A setter takes more bytes, too.
struct Descriptor {
  std::map<int, std::pair<std::uint64_t, std::size_t>> attributes;

  [[nodiscard]] std::int64_t operator[](int attribute) const {
    return static_cast<std::int64_t>(attributes.at(attribute).first);
  }
  template <class Value>
  [[nodiscard]] const Value* pointer(int attribute) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it was given as one.
    return reinterpret_cast<const Value*>(attributes.at(attribute).first);
  }
};

Descriptor& of(void* descriptor) { return *static_cast<Descriptor*>(descriptor); }

template <class Pointer>
hipblasStatus_t create(Pointer* made, Descriptor descriptor) {
  *made = reinterpret_cast<Pointer>(new Descriptor(std::move(descriptor)));
  return HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t destroy(void* descriptor) {
  delete &of(descriptor);
  return HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t set(void* descriptor, int attribute, const void* from, std::size_t bytes) {
  const auto found = of(descriptor).attributes.find(attribute);
  if (found == of(descriptor).attributes.end() || bytes < found->second.second)
    return HIPBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&found->second.first, from, found->second.second);
  return HIPBLAS_STATUS_SUCCESS;
}

struct Problem {
  const Descriptor &operation, &a, &b, &d;
  bool adds = false;

  [[nodiscard]] bool transposes(int which) const { return operation[which] != HIPBLAS_OP_N; }
  [[nodiscard]] std::int64_t k() const {
    return a[transposes(HIPBLASLT_MATMUL_DESC_TRANSA) ? HIPBLASLT_MATRIX_LAYOUT_ROWS
                                                      : HIPBLASLT_MATRIX_LAYOUT_COLS];
  }
  [[nodiscard]] bool has(hipblasLtEpilogue_t part) const {
    return (operation[HIPBLASLT_MATMUL_DESC_EPILOGUE] & part) != 0;
  }
  static auto type_of(const Descriptor& layout) {
    return kTypes.find(static_cast<hipDataType>(layout[HIPBLASLT_MATRIX_LAYOUT_TYPE]));
  }

  [[nodiscard]] bool takes(Algorithm algorithm, std::size_t workspace_bytes) const {
    if (type_of(a) == kTypes.end() || type_of(d) == kTypes.end() || adds) return false;
    if (algorithm == Algorithm::usual) return true;
    if (d[HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT] > 1) return false;
    return algorithm != Algorithm::fastest ||
           (!has(HIPBLASLT_EPILOGUE_RELU) && workspace_bytes >= stand_in::kWorkspaceOfFastest);
  }

  /// The cells by which the override file finds it, without the compute type.
  [[nodiscard]] stand_in::Cells key() const {
    return {transposes(HIPBLASLT_MATMUL_DESC_TRANSA) ? "T" : "N",
            transposes(HIPBLASLT_MATMUL_DESC_TRANSB) ? "T" : "N",
            std::to_string(d[HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT]),
            std::to_string(d[HIPBLASLT_MATRIX_LAYOUT_ROWS]),
            std::to_string(d[HIPBLASLT_MATRIX_LAYOUT_COLS]),
            std::to_string(k()),
            type_of(a)->second.second,
            type_of(b)->second.second,
            type_of(d)->second.second};
  }
};

std::string revision() { return "abc" + std::to_string(stand_in::version_or(1)); }

/// A row counts only if both of the library's parsers would take it: the one that goes by position,
/// and the one that looks for its headings in their order. 0 if there is none for the problem.
int overriding_index(const Problem& problem) {
  const char* const path = std::getenv("HIPBLASLT_TUNING_OVERRIDE_FILE");
  std::ifstream file(path == nullptr ? "" : path);
  std::string line;
  if (!std::getline(file, line) || line != "Git Version: " + revision()) return 0;
  const stand_in::Cells wanted{
      "transA", "transB",       "batch_count",   "m", "n", "k", "a_type", "b_type",
      "c_type", "compute_type", "solution_index"};
  while (std::getline(file, line)) {
    if (line.find("transA") == std::string::npos) continue;
    const stand_in::Cells heading = stand_in::cells_of(line);
    std::getline(file, line);
    const stand_in::Cells row = stand_in::cells_of(line);
    if (row.size() != 37) continue;
    stand_in::Cells by_name;
    stand_in::Cells by_place;
    for (std::size_t i = 0; i < std::min(row.size(), heading.size()); ++i) {
      if (by_name.size() < wanted.size() && heading[i] == wanted[by_name.size()])
        by_name.push_back(row[i]);
    }
    for (const std::size_t i : {0U, 1U, 3U, 4U, 5U, 6U, 17U, 18U, 19U, 21U, 34U})
      by_place.push_back(row[i]);
    const stand_in::Cells key = problem.key();
    if (by_name == by_place && std::equal(key.begin(), key.end(), by_name.begin()) &&
        by_name[9] == "f32_r")
      return std::stoi(by_name.back());
  }
  return 0;
}

Algorithm algorithm_of(const hipblasLtMatmulAlgo_t* algo) {
  int index = kIndexBase + 1;
  if (algo != nullptr) std::memcpy(&index, static_cast<const void*>(algo->data), sizeof index);
  return static_cast<Algorithm>(index - kIndexBase);
}

hipblasLtMatmulHeuristicResult_t result_of(int index, std::size_t most_bytes) {
  hipblasLtMatmulHeuristicResult_t result{};
  std::memcpy(static_cast<void*>(result.algo.data), &index, sizeof index);
  result.algo.max_workspace_bytes = most_bytes;
  return result;
}

std::size_t workspace_of(Algorithm algorithm) {
  return algorithm == Algorithm::fastest ? stand_in::kWorkspaceOfFastest : 0;
}

stand_in::Matrix matrix_of(const void* data, const Descriptor& layout) {
  return {data, Problem::type_of(layout)->second.first, layout[HIPBLASLT_MATRIX_LAYOUT_LD],
          layout[HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET]};
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter):
// the declarations are AMD's.
hipblasStatus_t hipblasLtCreate(hipblasLtHandle_t* handle) {
  if (std::getenv("STAND_IN_BLAS_NO_DEVICE") != nullptr) std::_Exit(1);
  return create(handle, {});
}
hipblasStatus_t hipblasLtDestroy(hipblasLtHandle_t handle) { return destroy(handle); }

hipblasStatus_t hipblasLtGetVersion(hipblasLtHandle_t handle, int* version) {
  if (handle == nullptr) return HIPBLAS_STATUS_NOT_INITIALIZED;
  *version = 100202;
  return HIPBLAS_STATUS_SUCCESS;
}
hipblasStatus_t hipblasLtGetGitRevision(hipblasLtHandle_t handle, char* text) {
  if (handle == nullptr) return HIPBLAS_STATUS_NOT_INITIALIZED;
  std::memcpy(text, revision().c_str(), revision().size() + 1);
  return HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasLtMatrixLayoutCreate(hipblasLtMatrixLayout_t* layout, hipDataType type,
                                            uint64_t rows, uint64_t columns, int64_t pitch) {
  return create(layout, {{{HIPBLASLT_MATRIX_LAYOUT_TYPE, {type, 4}},
                          {HIPBLASLT_MATRIX_LAYOUT_ORDER, {HIPBLASLT_ORDER_COL, 4}},
                          {HIPBLASLT_MATRIX_LAYOUT_ROWS, {rows, 8}},
                          {HIPBLASLT_MATRIX_LAYOUT_COLS, {columns, 8}},
                          {HIPBLASLT_MATRIX_LAYOUT_LD, {pitch, 8}},
                          {HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT, {1, 4}},
                          {HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, {0, 8}}}});
}
hipblasStatus_t hipblasLtMatrixLayoutDestroy(hipblasLtMatrixLayout_t own) { return destroy(own); }
hipblasStatus_t hipblasLtMatrixLayoutSetAttribute(hipblasLtMatrixLayout_t own,
                                                  hipblasLtMatrixLayoutAttribute_t which,
                                                  const void* from, size_t bytes) {
  return set(own, which, from, bytes);
}

hipblasStatus_t hipblasLtMatmulDescCreate(hipblasLtMatmulDesc_t* operation, hipblasComputeType_t,
                                          hipDataType) {
  return create(operation,
                {{{HIPBLASLT_MATMUL_DESC_TRANSA, {HIPBLAS_OP_N, 4}},
                  {HIPBLASLT_MATMUL_DESC_TRANSB, {HIPBLAS_OP_N, 4}},
                  {HIPBLASLT_MATMUL_DESC_EPILOGUE, {HIPBLASLT_EPILOGUE_DEFAULT, 4}},
                  {HIPBLASLT_MATMUL_DESC_BIAS_POINTER, {0, 8}},
                  {HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, {HIPBLASLT_DATATYPE_INVALID, 4}},
                  {HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, {0, 8}},
                  {HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER, {0, 8}},
                  {HIPBLASLT_MATMUL_DESC_D_SCALE_POINTER, {0, 8}},
                  {HIPBLASLT_MATMUL_DESC_POINTER_MODE, {0, 4}},
                  {HIPBLASLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, {0, 4}},
                  {kScaleModeOfA, {0, 4}},
                  {kScaleModeOfB, {0, 4}}}});
}
hipblasStatus_t hipblasLtMatmulDescDestroy(hipblasLtMatmulDesc_t own) { return destroy(own); }
hipblasStatus_t hipblasLtMatmulDescSetAttribute(hipblasLtMatmulDesc_t own,
                                                hipblasLtMatmulDescAttributes_t which,
                                                const void* from, size_t bytes) {
  return set(own, which, from, bytes);
}
hipblasStatus_t hipblaslt_ext::copyMatmul(hipblasLtMatmulDesc_t from, hipblasLtMatmulDesc_t to) {
  of(to) = of(from);
  return HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblasLtMatmulPreferenceCreate(hipblasLtMatmulPreference_t* preference) {
  return create(preference, {{{HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, {0, 8}}}});
}
hipblasStatus_t hipblasLtMatmulPreferenceDestroy(hipblasLtMatmulPreference_t own) {
  return destroy(own);
}
hipblasStatus_t hipblasLtMatmulPreferenceSetAttribute(hipblasLtMatmulPreference_t own,
                                                      hipblasLtMatmulPreferenceAttributes_t which,
                                                      const void* from, size_t bytes) {
  return set(own, which, from, bytes);
}

hipblasStatus_t hipblasLtMatmulAlgoGetHeuristic(
    hipblasLtHandle_t, hipblasLtMatmulDesc_t operation, hipblasLtMatrixLayout_t of_a,
    hipblasLtMatrixLayout_t of_b, hipblasLtMatrixLayout_t, hipblasLtMatrixLayout_t of_d,
    hipblasLtMatmulPreference_t preference, int most, hipblasLtMatmulHeuristicResult_t* found,
    int* count) {
  const Problem problem{of(operation), of(of_a), of(of_b), of(of_d)};
  const auto bytes =
      static_cast<std::size_t>(of(preference)[HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES]);
  *count = 0;
  if (!problem.takes(Algorithm::usual, 0)) return HIPBLAS_STATUS_SUCCESS;
  for (const int index : {overriding_index(problem), 101, 102, 103}) {
    hipblasLtMatmulHeuristicResult_t result = result_of(index, bytes);
    result.workspaceSize = workspace_of(algorithm_of(&result.algo));
    if (index > 0 && *count < most && problem.takes(algorithm_of(&result.algo), bytes))
      found[(*count)++] = result;
  }
  return HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblaslt_ext::getAlgosFromIndex(
    hipblasLtHandle_t, std::vector<int>& indices,
    std::vector<hipblasLtMatmulHeuristicResult_t>& found) {
  found.clear();
  for (const int index : indices) {
    if (index > kIndexBase && index <= kIndexBase + 3) found.push_back(result_of(index, SIZE_MAX));
  }
  return found.empty() ? HIPBLAS_STATUS_INVALID_VALUE : HIPBLAS_STATUS_SUCCESS;
}

hipblasStatus_t hipblaslt_ext::matmulIsAlgoSupported(
    hipblasLtHandle_t, hipblasLtMatmulDesc_t operation, const void*, hipblasLtMatrixLayout_t of_a,
    hipblasLtMatrixLayout_t of_b, const void* beta, hipblasLtMatrixLayout_t,
    hipblasLtMatrixLayout_t of_d, hipblasLtMatmulAlgo_t& algo, size_t& workspace_bytes) {
  const Problem problem{of(operation), of(of_a), of(of_b), of(of_d),
                        *static_cast<const float*>(beta) != 0};
  workspace_bytes = workspace_of(algorithm_of(&algo));
  return problem.takes(algorithm_of(&algo), algo.max_workspace_bytes)
             ? HIPBLAS_STATUS_SUCCESS
             : HIPBLAS_STATUS_INVALID_VALUE;
}

hipblasStatus_t hipblasLtMatmul(hipblasLtHandle_t, hipblasLtMatmulDesc_t operation,
                                const void* alpha, const void* a, hipblasLtMatrixLayout_t of_a,
                                const void* b, hipblasLtMatrixLayout_t of_b, const void* beta,
                                const void* c, hipblasLtMatrixLayout_t of_c, void* d,
                                hipblasLtMatrixLayout_t of_d, const hipblasLtMatmulAlgo_t* algo,
                                void* workspace, size_t workspace_bytes, hipStream_t) {
  const Descriptor& own = of(operation);
  const Problem problem{own, of(of_a), of(of_b), of(of_d), *static_cast<const float*>(beta) != 0};
  if (algo != nullptr) workspace_bytes = std::min(workspace_bytes, algo->max_workspace_bytes);
  if (!problem.takes(algorithm_of(algo), workspace_bytes)) return HIPBLAS_STATUS_INVALID_VALUE;
  stand_in::Product p{problem.d[HIPBLASLT_MATRIX_LAYOUT_ROWS],
                      problem.d[HIPBLASLT_MATRIX_LAYOUT_COLS],
                      problem.k(),
                      problem.d[HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT],
                      *static_cast<const float*>(alpha),
                      *static_cast<const float*>(beta),
                      matrix_of(a, problem.a),
                      matrix_of(b, problem.b),
                      matrix_of(c, of(of_c)),
                      matrix_of(d, problem.d)};
  p.a.transposed = problem.transposes(HIPBLASLT_MATMUL_DESC_TRANSA);
  p.b.transposed = problem.transposes(HIPBLASLT_MATMUL_DESC_TRANSB);
  p.a.scale = own.pointer<float>(HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER);
  p.b.scale = own.pointer<float>(HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER);
  p.a.scale_for_each_row = own[kScaleModeOfA] == 3;
  p.b.scale_for_each_row = own[kScaleModeOfB] == 3;
  p.relu = problem.has(HIPBLASLT_EPILOGUE_RELU);
  if (problem.has(HIPBLASLT_EPILOGUE_BIAS))
    p.bias = {own.pointer<void>(HIPBLASLT_MATMUL_DESC_BIAS_POINTER), p.d.type};
  stand_in::compute(p, algorithm_of(algo), workspace);
  return HIPBLAS_STATUS_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
