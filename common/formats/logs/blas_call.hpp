#pragma once

// A GEMM call, on its way from any library's log to a problem of the `gemm` family.

#include "common/formats/problem_list.hpp"

namespace ksweep {

/// Its fields have the names of rocBLAS's profile log, and all text is in lower case:
///
///   m n k transa transb lda ldb ldc ldd stride_a stride_b stride_c stride_d batch_count alpha beta
///   type a_type b_type c_type d_type compute_type bias_vector bias_type activation_type call_count
class BlasCall {
 public:
  /// Neither text is copied. The last value of a field counts, and an empty one is no value.
  void set(std::string_view field, std::string_view value);
  [[nodiscard]] bool has(std::string_view field) const { return !text(field).empty(); }
  [[nodiscard]] std::string_view text(std::string_view field,
                                      std::string_view otherwise = {}) const;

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

  [[nodiscard]] std::int64_t size(std::string_view field, std::int64_t otherwise) const;
  [[nodiscard]] bool is_on(std::string_view field) const;
  [[nodiscard]] bool transposed(std::string_view field) const;
  [[nodiscard]] double scalar_class(std::string_view field, double otherwise) const;
  [[nodiscard]] Operand operand(char letter, bool trans, std::int64_t rows,
                                std::int64_t columns) const;
  [[nodiscard]] std::optional<Unsupported> add_types(ListedProblem& problem,
                                                     LineContent& content) const;
  void add_shape(ListedProblem& problem, LineContent& content) const;
  [[nodiscard]] std::optional<Unsupported> add_epilogue(ListedProblem& problem) const;

  std::vector<std::pair<std::string_view, std::string_view>> fields_;
};

}  // namespace ksweep
