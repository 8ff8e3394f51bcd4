#pragma once

// A GEMM call as any library's reader describes it, and its conversion to a problem of `gemm` or
// `scaled_gemm`.

#include <array>

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

// The options of rocBLAS, hipBLASLt and cuBLASLt, in lower case, as logs and programs spell them.

/// The fields that decide which problem a call is. Up to `batch_count`, they are in the order in
/// which rocBLAS logs them.
enum class BlasField : unsigned char {
  // clang-format off
  function, transa, transb, m, n, k, alpha, lda, stride_a, ldb, stride_b, beta, ldc, stride_c,
  ldd, stride_d, batch_count,
  type, a_type, b_type, c_type, d_type, compute_type, scale_type, math_mode, bias_vector, bias_type,
  bias_stride, activation_type, scale_a, scale_b, fast_accumulation, grouped_gemm, api_method, yaml,
  iters, call_count,
  other
  // clang-format on
};

/// The field that a bench program's flag or a log's key sets.
BlasField blas_field(std::string_view name);
std::string_view name_of(BlasField field);

/// How a field outside `BlasField` changes the result, as words for a message. Gives nothing if the
/// library's source shows that this value has no effect. An unknown field is assumed to have one.
std::optional<std::string> effect_of(std::string_view name, std::string_view value);
/// Whether this is a field outside `BlasField` that is known to change the result at some value.
bool may_change_result(std::string_view name);

/// Whether the value turns an option off, as `0`, `0.0`, `false` and `none` do.
bool is_off(std::string_view value);

inline constexpr const char* kNarrowFloats = "8-bit or 4-bit floating point";
inline constexpr const char* kComplexNumbers = "complex numbers";
inline constexpr const char* kTf32 = "f32 that may run at a lower precision, such as TF32";

/// ksweep's name for a type in any library's spelling. TF32 and fp8 count as unsupported here,
/// since only a GEMM's inputs can have them. Throws if the type is unknown.
std::variant<std::string_view, Unsupported> type_named(std::string_view spelling);
/// ksweep's name for an fp8 type; empty for any other type.
std::string_view fp8_type_named(std::string_view spelling);
/// Whether this spelling of an OCP fp8 type is also used for the fnuz form, as `f8_r` is.
bool may_be_fnuz(std::string_view spelling);

/// Whether a type, a compute type or a math mode plainly says TF32.
bool is_tf32(std::string_view spelling);
bool is_tf32_compute_type(std::string_view spelling);
bool is_tf32_math_mode(std::string_view spelling);

/// Whether a compute type accumulates this input type as the `gemm` family does: from unrounded
/// inputs, in f32, f64 or i32.
bool is_usual_compute_type(std::string_view spelling, std::string_view input_type);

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

  [[nodiscard]] bool has_fp8_inputs() const;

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
  [[nodiscard]] std::string_view input_spelling(BlasField operand) const;
  void add_fp8_types(ListedProblem& problem, LineContent& content) const;
  [[nodiscard]] std::string_view arithmetic_type(std::string_view input_type,
                                                 Reasons& reasons) const;
  void add_scales(ListedProblem& problem, Reasons& reasons) const;
  void add_shape(ListedProblem& problem, LineContent& content, Reasons& reasons) const;
  void add_bias(ListedProblem& problem, Reasons& reasons) const;
  void add_activation(ListedProblem& problem, Reasons& reasons) const;

  std::array<std::string_view, static_cast<std::size_t>(BlasField::other)> fields_;
  Reasons reasons_;
  std::string_view other_operation_;
};

}  // namespace ksweep::interop
