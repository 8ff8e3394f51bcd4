#pragma once

#include <string_view>

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Whether the line has a convolution's flags, alone or after a word such as `convfp16`.
bool is_bare_conv_line(std::string_view line);

/// Such a line might be MIOpenDriver's too. It is rocMLIR's if rocMLIR would take its flags, or if
/// it has a flag or a layout that only rocMLIR knows.
bool is_rocmlir_conv_line(std::string_view line);

LineContent read_rocmlir_conv(std::string_view line);

}  // namespace ksweep::interop
