#pragma once

#include "rank_worker/executor/reference.hpp"
#include "rank_worker/executor/timing.hpp"

namespace ksweep::worker {

/// Checks and times the kernel of the reference's job on `stage`, in the steps that
/// docs/checking.md lists. `data` gains the further inputs that these need.
Outcome run_trial(Reference& reference, WorkingBuffers& stage, Timer& timer, ProblemData& data);

}  // namespace ksweep::worker
