#pragma once

// The steps from a call's arguments to a `Call` that are the same for both vendors.

#include <utility>

#include "runtime/interposer/call.hpp"

namespace ksweep::interposer {

// Reasons for `Call::why_no_problem`.
inline constexpr const char* kOtherOrder = "matrices that are not in column-major order";
inline constexpr const char* kPointerBatch = "a batch of pointers";
inline constexpr const char* kOtherComputeType = "a compute type other than f32, TF32, f64 or i32";
inline constexpr const char* kOtherScalarType = "an alpha of another type than the sums";
/// The operations add to their output in place.
inline constexpr const char* kNotInPlace = "a C that is added to another matrix D";

/// A matrix of cuBLASLt or hipBLASLt.
struct Layout {
  blas::Factor factor{};
  std::int64_t rows = 0, columns = 0, batch = 0;

  /// From the matrix as it is stored, gives the one that is multiplied.
  [[nodiscard]] Layout as_operand(bool transposed) const {
    Layout operand = *this;
    operand.factor.transposed = transposed;
    if (transposed) std::swap(operand.rows, operand.columns);
    if (batch <= 1) operand.factor.stride = 0;
    return operand;
  }
  bool operator==(const Layout&) const = default;
};

inline void describe_sizes(const Layout& a, const Layout& b, const Layout& d, Call& call) {
  call.gemm = {.m = d.rows,
               .n = d.columns,
               .k = a.columns,
               .batch = d.batch,
               .a = a.factor,
               .b = b.factor,
               .out_type = d.factor.type,
               .ldc = d.factor.leading_dimension,
               .stride_c = d.factor.stride};
  if (a.rows != d.rows || b.rows != a.columns || b.columns != d.columns || a.batch != d.batch ||
      b.batch != d.batch)
    call.why_no_problem = "matrices whose sizes do not fit together";
}

/// `known` has, for each activation, the vendor's epilogue without a bias and the one with it.
inline void describe_epilogue(const auto& known, std::uint32_t epilogue, Call& call) {
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (static_cast<std::uint32_t>(known[i]) != epilogue) continue;
    call.gemm.activation = static_cast<blas::Activation>(i / 2);
    call.gemm.has_bias = i % 2 == 1;
    return;
  }
  call.why_no_problem = "an epilogue with a gradient, a second output or another activation";
}

inline blas::Scaling scaling_of(const void* scale, std::int32_t mode, Call& call) {
  const bool by_row = mode == blas::kScaleForEachRow && scale != nullptr;
  if (mode != 0 && !by_row) call.why_no_problem = "scales for blocks";
  return by_row             ? blas::Scaling::row
         : scale != nullptr ? blas::Scaling::tensor
                            : blas::Scaling::none;
}

/// Reads alpha and beta. It must come last, since only then is their type known.
inline void read_scalars(const void* alpha, const void* beta, bool on_host, Call& call) {
  if (!on_host || alpha == nullptr || beta == nullptr)
    call.why_no_problem = "alpha or beta in the device's memory";
  if (call.why_no_problem != nullptr || call.gemm.a.type == blas::Type::other) return;
  call.operands.alpha = blas::Scalar::read(alpha, call.gemm.sum_type());
  call.operands.beta = blas::Scalar::read(beta, call.gemm.sum_type());
  call.gemm.alpha = blas::scalar_class(call.operands.alpha);
  call.gemm.beta = blas::scalar_class(call.operands.beta);
}

}  // namespace ksweep::interposer
