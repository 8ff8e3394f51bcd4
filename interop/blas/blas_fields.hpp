#pragma once

// The options of rocBLAS, hipBLASLt and cuBLASLt, in lower case, as logs and programs spell them.

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// The fields that decide which problem a call is. Up to `batch_count`, they are in the order in
/// which rocBLAS logs them.
enum class BlasField : unsigned char {
  // clang-format off
  function, transa, transb, m, n, k, alpha, lda, stride_a, ldb, stride_b, beta, ldc, stride_c,
  ldd, stride_d, batch_count,
  type, a_type, b_type, c_type, d_type, compute_type, scale_type, math_mode, bias_vector, bias_type,
  bias_stride, activation_type, grouped_gemm, api_method, yaml, iters, call_count,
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
inline constexpr const char* kTf32 = "f32 at a lower precision, such as TF32";

/// The family's name for a type in any library's spelling. Throws if the type is unknown.
std::variant<std::string_view, Unsupported> type_named(std::string_view spelling);

/// Whether a compute type accumulates this input type as the `gemm` family does: from unrounded
/// inputs, in f32, f64 or i32.
bool is_usual_compute_type(std::string_view spelling, std::string_view input_type);

}  // namespace ksweep::interop
