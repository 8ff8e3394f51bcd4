#pragma once

#include "rank_worker/executor/reference.hpp"
#include "rank_worker/executor/timing.hpp"

namespace ksweep::worker {

/// Checks and times the kernel of `reference.trial()`, in the steps that docs/checking.md lists.
/// Adds to `data` the further inputs that these steps need.
Outcome run_trial(Reference& reference, WorkingBuffers& working, Timer& timer, ProblemData& data);

}  // namespace ksweep::worker
