#pragma once

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Whether this is a line of one of rocMLIR's problem lists, for any operation.
bool is_rocmlir_line(std::string_view line);

/// As in rocMLIR, a line that omits a type or a transpose stands for a problem for each value.
LineContent read_rocmlir_line(std::string_view line);

/// Whether the line has a convolution's flags, alone or after a word such as `convfp16`.
bool is_bare_conv_line(std::string_view line);
/// Whether it is such a line, and rocMLIR's rather than MIOpenDriver's. That is so if rocMLIR would
/// accept its flags, or if it has a flag or a layout that only rocMLIR knows.
bool is_rocmlir_conv_line(std::string_view line);
LineContent read_rocmlir_conv(std::string_view line);

}  // namespace ksweep::interop
