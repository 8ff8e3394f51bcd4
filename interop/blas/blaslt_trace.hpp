#pragma once

#include "interop/problems/problem_list.hpp"

namespace ksweep::interop {

/// A `[Trace]` line of cuBLASLt or hipBLASLt, in lower case. Throws if it is torn.
LineContent read_blaslt_trace(std::string_view record);

}  // namespace ksweep::interop
