#pragma once

#include "common/launch/host/context.hpp"

namespace ksweep::host {

/// Runs a kernel's blocks in turn, on the calling thread. The context gives the grid and block
/// sizes. Throws an Error if a block writes past its dynamic shared memory.
void run_grid(Context& context, const Entry& entry, void** arguments, int shared_bytes);

}  // namespace ksweep::host
