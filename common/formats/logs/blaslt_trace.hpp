#pragma once

#include "common/formats/problem_list.hpp"

namespace ksweep {

/// A `[Trace]` line of cuBLASLt or hipBLASLt, in lower case. Throws if it is torn.
LineContent read_blaslt_trace(std::string_view record);

}  // namespace ksweep
