#pragma once

#include <string_view>

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// Whether this is a line of one of rocMLIR's problem lists, for any operation.
bool is_rocmlir_line(std::string_view line);

/// A line without a type or a transpose stands for several problems, as it does in rocMLIR.
LineContent read_rocmlir_line(std::string_view line);

}  // namespace ksweep::interop
