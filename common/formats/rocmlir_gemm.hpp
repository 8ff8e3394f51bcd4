#pragma once

#include <string_view>

#include "common/formats/problem_list.hpp"

namespace ksweep {

LineContent read_rocmlir_gemm(std::string_view line);

}  // namespace ksweep
