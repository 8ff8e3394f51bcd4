#pragma once

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Whether the line runs MIOpenDriver, or holds its arguments for a convolution and is not one of
/// rocMLIR's lines, which look much the same.
bool is_miopen_line(std::string_view line);

/// Gives a problem for each direction that the line runs.
LineContent read_miopen_line(std::string_view line);

}  // namespace ksweep::interop
