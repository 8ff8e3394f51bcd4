#pragma once

#include "rank_worker/measure/reference.hpp"
#include "rank_worker/measure/timing.hpp"

namespace ksweep {

/// Checks and times the kernel of the reference's job on `stage`, in the steps that
/// docs/checking.md lists. `data` gains the further inputs that these need.
Outcome run_trial(Reference& reference, Stage& stage, Timer& timer, ProblemData& data);

}  // namespace ksweep
