#pragma once

// The logs of BLAS libraries. Each reader takes one record, in lower case, and throws if it is
// torn.

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

LineContent read_rocblas_bench(std::string_view record);
LineContent read_hipblaslt_bench(std::string_view record);
/// A YAML flow map of rocBLAS or hipBLASLt.
LineContent read_blas_profile(std::string_view record);
LineContent read_rocblas_trace(std::string_view record);
LineContent read_tunable_op(std::string_view record);

/// Whether a line of rocBLAS's trace turns TF32 on or off for the calls after it; nothing if it
/// does neither. Those calls do not show the mode themselves.
std::optional<bool> tf32_switch_in(std::string_view line);
/// Leaves the problems with f32 inputs untuned.
void skip_tf32_problems(LineContent& content, std::string_view cause);
/// Whether a shell's text turns TF32 on or off, as `hipblaslt_allow_tf32=1` does.
std::optional<bool> tf32_variable_in(std::string_view text);

}  // namespace ksweep::interop
