#pragma once

#include "common/sweep/sweep.hpp"

namespace ksweep::worker {

/// Lets a sweep run its family's `list` step when it needs the instances, once for each distinct
/// command. A listing that fails throws an Error.
void enable_listing(Sweep& sweep);

}  // namespace ksweep::worker
