#pragma once

#include <string_view>

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

LineContent read_rocmlir_gemm(std::string_view line);

}  // namespace ksweep::interop
