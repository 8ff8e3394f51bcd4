#pragma once

// Converts between a BLAS call and a problem of the operation `gemm` or `scaled_gemm`. Those are
// row-major, so A and B change places, and so do m and n.

#include <span>
#include <string_view>
#include <vector>

#include "blas/gemm.hpp"
#include "common/family/trial.hpp"

namespace ksweep::blas {

std::string_view name_of(Type type);
std::string_view operation_of(const Gemm& gemm);

/// Why no operation computes this call; empty if one does.
std::string_view why_no_problem(const Gemm& gemm);
/// The problem's parameters. Those of a batch of one leave out the strides.
std::vector<NamedValue> problem_of(const Gemm& gemm);
/// Throws if a parameter is missing. Parameters that the operations lack are ignored.
Gemm gemm_of(std::span<const NamedValue> problem);

/// The operands under the names of the operations' buffers.
struct NamedOperand {
  std::string_view name;
  const void* Operands::* member;
};
std::span<const NamedOperand> input_buffers();
inline constexpr std::string_view kOutputBuffer = "C";

}  // namespace ksweep::blas
