#pragma once

// A GEMM call, on its way from any library's log to a problem of the `gemm` family.

#include <array>

#include "common/formats/problem_list.hpp"

namespace ksweep {

/// Up to `batch_count`, they are in the order in which rocBLAS logs them.
enum class BlasField : unsigned char {
  // clang-format off
  function, transa, transb, m, n, k, alpha, lda, stride_a, ldb, stride_b, beta, ldc, stride_c,
  ldd, stride_d, batch_count,
  type, a_type, b_type, c_type, d_type, compute_type, bias_vector, bias_type, activation_type,
  gradient, use_e, alpha_vector, grouped_gemm, scale_a, scale_b, api_method, yaml, order, iters,
  call_count,
  unused
  // clang-format on
};

/// By a flag of a bench program or a key of a profile log, in lower case.
BlasField blas_field(std::string_view name);
std::string_view name_of(BlasField field);

/// The family's name for a type in any library's spelling. Throws if it is no type.
std::variant<std::string_view, Unsupported> type_named(std::string_view lowered);

inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 40U;

/// A whole number from 0 up, also as `64.0`. Throws on `1.000`, which may mean a thousand.
std::int64_t read_whole(std::string_view name, std::string_view text, std::int64_t most);
std::uint64_t read_calls(std::string_view text);

/// All its text is in lower case.
class BlasCall {
 public:
  /// The text is not copied. The last value of a field counts, and an empty one is no value.
  void set(BlasField field, std::string_view value) {
    if (!value.empty()) fields_.at(static_cast<std::size_t>(field)) = value;
  }
  [[nodiscard]] bool has(BlasField field) const { return !text(field).empty(); }
  [[nodiscard]] std::string_view text(BlasField field, std::string_view otherwise = {}) const {
    const std::string_view value = fields_.at(static_cast<std::size_t>(field));
    return value.empty() ? otherwise : value;
  }

  /// From a name such as `rocblas_sgemm_strided_batched`. Returns why it is no GEMM, if it is none.
  std::optional<Unsupported> set_function(std::string_view function);

  /// Throws if a size is missing or a value is malformed.
  [[nodiscard]] LineContent content() const;

  bool column_major = true;
  /// As the bench programs do. Otherwise one that is too small is an error.
  bool raises_leading_dimensions = false;
  std::vector<std::string> notes;

 private:
  struct Operand;

  [[nodiscard]] std::int64_t size(BlasField field, std::int64_t otherwise) const;
  [[nodiscard]] bool is_on(BlasField field) const;
  [[nodiscard]] bool transposed(BlasField field) const;
  [[nodiscard]] double scalar_class(BlasField field, double otherwise) const;
  [[nodiscard]] Operand operand(BlasField pitch_field, bool trans, std::int64_t rows,
                                std::int64_t columns) const;
  [[nodiscard]] std::optional<Unsupported> add_types(ListedProblem& problem,
                                                     LineContent& content) const;
  void add_shape(ListedProblem& problem, LineContent& content) const;
  [[nodiscard]] std::optional<Unsupported> add_epilogue(ListedProblem& problem,
                                                        LineContent& content) const;

  std::array<std::string_view, static_cast<std::size_t>(BlasField::unused) + 1> fields_;
};

}  // namespace ksweep
