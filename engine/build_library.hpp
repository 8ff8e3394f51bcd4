#pragma once

#include "common/sweep/run_options.hpp"
#include "engine/warn.hpp"
#include "kernel_library/device_library.hpp"
#include "results/results.hpp"

namespace ksweep::engine {

/// Compiles the winners of each device model that has any, for a library at `root`, and writes
/// nothing. Throws if a header of a winner has changed. Code that may differ in another way from
/// the code that passed is checked again, which needs a device.
std::vector<DeviceLibrary> build_libraries(const Results& results, const Path& root,
                                           const RunOptions& options, const Warn& warn);

/// Merges the libraries in `folders` with the one at `root`, model by model, and writes nothing.
std::vector<DeviceLibrary> merge_libraries(std::span<const std::string> folders, const Path& root);

}  // namespace ksweep::engine
