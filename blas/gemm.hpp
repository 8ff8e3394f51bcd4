#pragma once

// A matrix product as the vendors' BLAS libraries take it. These are plain structs, so that the
// preloaded library can fill them in without loading anything.

#include <cstddef>
#include <cstdint>

namespace ksweep::blas {

/// The names are those of `gemm_problem.cpp`, in the same order.
enum class Type : std::uint8_t {
  other,
  f16,
  bf16,
  f32,
  f64,
  i8,
  i32,
  f8e4m3,
  f8e5m2,
  f8e4m3fnuz,
  f8e5m2fnuz
};
enum class Activation : std::uint8_t { none, relu, gelu };
/// An operand has no scale, one for the whole tensor, or one for each of its rows or columns of C.
enum class Scaling : std::uint8_t { none, tensor, row };

constexpr bool is_fp8(Type type) { return type >= Type::f8e4m3; }

/// One of the two factors, in column-major order.
struct Factor {
  Type type = Type::other;
  bool transposed = false;
  std::int64_t leading_dimension = 0;
  std::int64_t stride = 0;  ///< Between the matrices of a batch; 0 in a batch of one.
  Scaling scaling = Scaling::none;

  bool operator==(const Factor&) const = default;
};

/// Speed depends only on whether alpha or beta is 0, 1 or -1. As in logs, 2 stands for the rest.
constexpr int scalar_class(double scalar) {
  return scalar == 0 || scalar == 1 || scalar == -1 ? static_cast<int>(scalar) : 2;
}

/// C = activation(alpha * A * B + beta * C + bias), column-major, with m rows in C and in the bias.
/// Two calls that are equal in this are the same problem.
struct Gemm {
  std::int64_t m = 0, n = 0, k = 0, batch = 1;
  Factor a{}, b{};
  Type out_type = Type::other;
  std::int64_t ldc = 0, stride_c = 0;
  int alpha = 1, beta = 0;  ///< As `scalar_class` gives them.
  bool has_bias = false;
  Type bias_type = Type::other;  ///< `out_type` if there is no bias.
  Activation activation = Activation::none;
  bool tf32 = false;               ///< The f32 inputs may be rounded to TF32.
  bool fast_accumulation = false;  ///< The fp8 products need not be added up in f32.

  /// The type of the sums, and of alpha and beta.
  [[nodiscard]] constexpr Type sum_type() const {
    return a.type == Type::i8 ? Type::i32 : a.type == Type::f64 ? Type::f64 : Type::f32;
  }
  /// Clears what has no effect, so that equal problems compare equal.
  constexpr void normalise() {
    if (batch == 1) a.stride = b.stride = stride_c = 0;
    if (!has_bias) bias_type = out_type;
    tf32 = tf32 && a.type == Type::f32;
    fast_accumulation = fast_accumulation && is_fp8(a.type);
  }
  bool operator==(const Gemm&) const = default;
};

/// The type that a bias has in cuBLASLt and hipBLASLt, unless the descriptor names one.
constexpr Type usual_bias_type(const Gemm& gemm) {
  return is_fp8(gemm.a.type) && gemm.out_type == Type::f32 ? Type::bf16 : gemm.out_type;
}
/// Their scale mode for `Scaling::row`. Headers before CUDA 12.9 and ROCm 7 have no name for it.
inline constexpr std::int32_t kScaleForEachRow = 3;

/// What may differ between two calls of one problem. All pointers are to device memory.
struct Operands {
  const void *a = nullptr, *b = nullptr;
  void* c = nullptr;
  const void *bias = nullptr, *scale_a = nullptr, *scale_b = nullptr;
  double alpha = 1, beta = 0;
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
  void* stream = nullptr;
};

/// Alpha or beta as a library takes it: by its address, in the type of the sums.
class Scalar {
 public:
  Scalar(double value, Type type) {
    if (type == Type::f64) held_.f64 = value;
    if (type == Type::f32) held_.f32 = static_cast<float>(value);
    if (type == Type::i32) held_.i32 = static_cast<std::int32_t>(value);
  }
  static double read(const void* address, Type type) {
    if (type == Type::f64) return *static_cast<const double*>(address);
    if (type == Type::f32) return *static_cast<const float*>(address);
    return *static_cast<const std::int32_t*>(address);
  }

  [[nodiscard]] const void* address() const { return &held_; }

 private:
  union {
    double f64;
    float f32;
    std::int32_t i32;
  } held_{};
};

}  // namespace ksweep::blas
