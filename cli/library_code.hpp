#pragma once

#include "engine/local_worker.hpp"
#include "kernel_library/device_library.hpp"
#include "results/results.hpp"

namespace ksweep::cli {

/// Builds the code of a shelf that was made from `results`. Throws if a winner's header has
/// changed. Code that may differ otherwise from what passed is checked again, which needs a device.
void fill_in_code(DeviceLibrary& library, const Results& results, const RunOptions& options);

/// A worker whose kernels are the shelf's own code objects. Throws if the device is not there.
std::unique_ptr<LocalWorker> worker_for(const DeviceLibrary& library, RunOptions options);

}  // namespace ksweep::cli
