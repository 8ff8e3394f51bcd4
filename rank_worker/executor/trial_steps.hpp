#pragma once

#include "rank_worker/executor/reference.hpp"
#include "rank_worker/executor/sensors.hpp"
#include "rank_worker/executor/timing.hpp"

namespace ksweep::worker {

/// Checks and times the kernel of `reference.trial()`, in the steps that docs/checking.md lists.
/// Adds to `data` the further inputs that these steps need.
Outcome check_and_time(Reference& reference, WorkingBuffers& working, Timer& timer,
                       Sensors& sensors, ProblemData& data);

}  // namespace ksweep::worker
