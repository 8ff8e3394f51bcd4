#pragma once

// hipBLASLt's C interface mirrors cuBLASLt's, so one class describes a problem to either.

#include <memory>
#include <vector>

#include "blas/library.hpp"
#include "blas/library_file.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of names.
#define KSWEEP_LT_FUNCTION(member, name) \
  decltype(&::name) member = reinterpret_cast<decltype(&::name)>(file.symbol(#name))

/// Declares, after a `LibraryFile` called `file`, what the two libraries spell alike but for their
/// prefixes.
#define KSWEEP_LT_INTERFACE(prefix, PREFIX)                                      \
  using Handle = prefix##Lt##Handle_t;                                           \
  using Layout = prefix##Lt##MatrixLayout_t;                                     \
  using Operation = prefix##Lt##MatmulDesc_t;                                    \
  using Preference = prefix##Lt##MatmulPreference_t;                             \
  using Algo = prefix##Lt##MatmulAlgo_t;                                         \
  using Found = prefix##Lt##MatmulHeuristicResult_t;                             \
  static constexpr auto kPlain = PREFIX##_OP_N, kTransposed = PREFIX##_OP_T;     \
  static constexpr auto kBatchCount = PREFIX##LT_MATRIX_LAYOUT_BATCH_COUNT,      \
                        kStride = PREFIX##LT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET; \
  static constexpr auto kTransA = PREFIX##LT_MATMUL_DESC_TRANSA,                 \
                        kTransB = PREFIX##LT_MATMUL_DESC_TRANSB,                 \
                        kEpilogue = PREFIX##LT_MATMUL_DESC_EPILOGUE,             \
                        kBias = PREFIX##LT_MATMUL_DESC_BIAS_POINTER,             \
                        kScaleOfA = PREFIX##LT_MATMUL_DESC_A_SCALE_POINTER,      \
                        kScaleOfB = PREFIX##LT_MATMUL_DESC_B_SCALE_POINTER;      \
  static constexpr auto kWorkspace = PREFIX##LT_MATMUL_PREF_MAX_WORKSPACE_BYTES; \
  KSWEEP_LT_FUNCTION(create_layout, prefix##LtMatrixLayoutCreate);               \
  KSWEEP_LT_FUNCTION(destroy_layout, prefix##LtMatrixLayoutDestroy);             \
  KSWEEP_LT_FUNCTION(set_of_layout, prefix##LtMatrixLayoutSetAttribute);         \
  KSWEEP_LT_FUNCTION(create_operation, prefix##LtMatmulDescCreate);              \
  KSWEEP_LT_FUNCTION(destroy_operation, prefix##LtMatmulDescDestroy);            \
  KSWEEP_LT_FUNCTION(set_of_operation, prefix##LtMatmulDescSetAttribute);        \
  KSWEEP_LT_FUNCTION(create_preference, prefix##LtMatmulPreferenceCreate);       \
  KSWEEP_LT_FUNCTION(destroy_preference, prefix##LtMatmulPreferenceDestroy);     \
  KSWEEP_LT_FUNCTION(set_of_preference, prefix##LtMatmulPreferenceSetAttribute); \
  KSWEEP_LT_FUNCTION(heuristic, prefix##LtMatmulAlgoGetHeuristic);               \
  KSWEEP_LT_FUNCTION(matmul, prefix##LtMatmul)
// NOLINTEND(bugprone-macro-parentheses)

namespace ksweep::blas {

/// The descriptors of one problem. Beside `KSWEEP_LT_INTERFACE`, `Api` has the type `Stream`, and
/// the vendor's `check`, `code_of`, `compute_type_of` and `kEpilogues`.
template <class Api>
class LtProblem {
 public:
  LtProblem(const Api& api, const Gemm& gemm)
      : api_(&api),
        gemm_(gemm),
        a_(layout(gemm.a, gemm.m, gemm.k)),
        b_(layout(gemm.b, gemm.k, gemm.n)),
        c_(layout({gemm.out_type, false, gemm.ldc, gemm.stride_c}, gemm.m, gemm.n)) {
    typename Api::Operation made = nullptr;
    Api::check(
        api.create_operation(&made, Api::compute_type_of(gemm), Api::code_of(gemm.sum_type())));
    operation_.reset(made, api.destroy_operation);
    set(Api::kTransA, gemm.a.transposed ? Api::kTransposed : Api::kPlain);
    set(Api::kTransB, gemm.b.transposed ? Api::kTransposed : Api::kPlain);
    set(Api::kEpilogue, Api::kEpilogues.at((2 * static_cast<std::size_t>(gemm.activation)) +
                                           (gemm.has_bias ? 1 : 0)));
    // The choice of an algorithm depends on whether these are given, and on their alignment.
    point_to({.bias = &kAnywhere, .scale_a = &kAnywhere, .scale_b = &kAnywhere});
  }

  [[nodiscard]] const Gemm& gemm() const { return gemm_; }

  void enqueue(Api::Handle handle, const Api::Algo* algorithm, const Operands& given,
               std::size_t workspace_bytes) {
    point_to(given);
    Api::check(api_->matmul(handle, operation_.get(),
                            Scalar(given.alpha, gemm_.sum_type()).address(), given.a, a_.get(),
                            given.b, b_.get(), Scalar(given.beta, gemm_.sum_type()).address(),
                            given.c, c_.get(), given.c, c_.get(), algorithm, given.workspace,
                            workspace_bytes, static_cast<Api::Stream>(given.stream)));
  }

 protected:
  template <class Pointer>
  using Owned = std::shared_ptr<std::remove_pointer_t<Pointer>>;

  /// The heuristic's list. `adjust` is given a function that sets a further preference.
  [[nodiscard]] std::vector<typename Api::Found> ask_heuristic(Api::Handle handle, int most,
                                                               const auto& adjust) const {
    typename Api::Preference preference = nullptr;
    Api::check(api_->create_preference(&preference));
    const Owned<typename Api::Preference> owner(preference, api_->destroy_preference);
    const auto prefer = [&](auto attribute, auto value) {
      Api::check(api_->set_of_preference(preference, attribute, &value, sizeof value));
    };
    prefer(Api::kWorkspace, kMostWorkspaceBytes);
    adjust(prefer);
    std::vector<typename Api::Found> found(static_cast<std::size_t>(most));
    int count = 0;
    Api::check(api_->heuristic(handle, operation_.get(), a_.get(), b_.get(), c_.get(), c_.get(),
                               preference, most, found.data(), &count));
    found.resize(static_cast<std::size_t>(count));
    return found;
  }

  void set(auto attribute, auto value) {
    Api::check(api_->set_of_operation(operation_.get(), attribute, static_cast<const void*>(&value),
                                      sizeof value));
  }

  const Api* api_;
  Gemm gemm_;
  Owned<typename Api::Layout> a_, b_, c_;
  Owned<typename Api::Operation> operation_;

 private:
  [[nodiscard]] Owned<typename Api::Layout> layout(const Factor& matrix, std::int64_t rows,
                                                   std::int64_t columns) const {
    if (matrix.transposed) std::swap(rows, columns);
    typename Api::Layout made = nullptr;
    Api::check(api_->create_layout(&made, Api::code_of(matrix.type),
                                   static_cast<std::uint64_t>(rows),
                                   static_cast<std::uint64_t>(columns), matrix.leading_dimension));
    Owned<typename Api::Layout> owned(made, api_->destroy_layout);
    const auto give = [&](auto attribute, auto value) {
      Api::check(api_->set_of_layout(made, attribute, &value, sizeof value));
    };
    if (gemm_.batch > 1) {
      give(Api::kBatchCount, static_cast<std::int32_t>(gemm_.batch));
      give(Api::kStride, matrix.stride);
    }
    return owned;
  }

  void point_to(const Operands& given) {
    if (gemm_.has_bias) set(Api::kBias, given.bias);
    if (gemm_.a.scaling != Scaling::none) set(Api::kScaleOfA, given.scale_a);
    if (gemm_.b.scaling != Scaling::none) set(Api::kScaleOfB, given.scale_b);
  }
};

}  // namespace ksweep::blas
