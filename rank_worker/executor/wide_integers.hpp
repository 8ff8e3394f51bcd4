#pragma once

#include "rank_worker/executor/reference.hpp"

namespace ksweep::worker {

/// Makes `data.wide`: a set in which the integer inputs without an `init` use as many bits as the
/// reference can take. An input that may hold indices keeps its small values.
void make_wide_inputs(Reference& reference, ProblemData& data);

}  // namespace ksweep::worker
