#pragma once

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Whether the line runs Composable Kernel's profiler, or holds its arguments for a grouped
/// convolution.
bool is_ck_profiler_line(std::string_view line);

LineContent read_ck_profiler_line(std::string_view line);

}  // namespace ksweep::interop
