#pragma once

// A GEMM call as any library's reader describes it, and its conversion to the `gemm` family.

#include <array>

#include "interop/blas/blas_fields.hpp"

namespace ksweep::interop {

inline constexpr std::int64_t kLargestSize = std::int64_t{1} << 40U;

/// Parses a whole number from 0 to `most`, also as `64.0`. Throws on `1.000`, which may mean 1000.
std::int64_t parse_count(std::string_view name, std::string_view text, std::int64_t most);
std::uint64_t parse_calls(std::string_view text);

/// The fields of one call, as text in lower case.
class BlasCall {
 public:
  /// Sets a field without copying the text. The last value counts, and an empty one is ignored.
  void set(BlasField field, std::string_view value) {
    if (!value.empty()) fields_.at(static_cast<std::size_t>(field)) = value;
  }
  /// Sets a field by name. An unsupported one that may change the result leaves the call untuned.
  BlasField set(std::string_view name, std::string_view value);
  void clear(BlasField field) { fields_.at(static_cast<std::size_t>(field)) = {}; }
  [[nodiscard]] bool has(BlasField field) const { return !text(field).empty(); }
  [[nodiscard]] std::string_view text(BlasField field, std::string_view otherwise = {}) const {
    const std::string_view value = fields_.at(static_cast<std::size_t>(field));
    return value.empty() ? otherwise : value;
  }

  /// Throws if the field is neither N, T, C, true nor false.
  [[nodiscard]] bool transposed(BlasField field) const;

  void leave_untuned(std::string reason);

  /// Applies a name such as `rocblas_sgemm_strided_batched`, and returns false if that is not a
  /// GEMM. It drops the fields that the function does not take, so set the fields first.
  bool set_function(std::string_view function);
  /// Gives missing sizes the bench programs' default.
  void default_sizes();

  /// Converts the call. Throws if a size is missing or a value is malformed.
  [[nodiscard]] LineContent content() const;

  bool column_major = true;
  /// Whether to raise a leading dimension that is too small, as the bench programs do, or throw.
  bool raises_leading_dimensions = false;
  std::vector<std::string> notes;

 private:
  struct Operand;
  /// Why a call is left untuned.
  using Reasons = std::vector<std::string>;

  [[nodiscard]] std::uint64_t calls() const;
  [[nodiscard]] std::int64_t size(BlasField field, std::int64_t otherwise) const;
  [[nodiscard]] bool is_on(BlasField field) const;
  [[nodiscard]] double scalar_class(BlasField field, double otherwise) const;
  [[nodiscard]] Operand operand(BlasField pitch_field, BlasField stride_field, bool trans,
                                std::int64_t rows, std::int64_t columns) const;
  [[nodiscard]] std::optional<Unsupported> add_types(ListedProblem& problem, LineContent& content,
                                                     Reasons& reasons) const;
  void check_arithmetic(std::string_view input_type, Reasons& reasons) const;
  void add_shape(ListedProblem& problem, LineContent& content, Reasons& reasons) const;
  void add_bias(ListedProblem& problem, Reasons& reasons) const;
  void add_activation(ListedProblem& problem, Reasons& reasons) const;

  std::array<std::string_view, static_cast<std::size_t>(BlasField::other)> fields_;
  Reasons reasons_;
  std::string_view other_operation_;
};

}  // namespace ksweep::interop
