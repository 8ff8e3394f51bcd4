#pragma once

// Building, merging and verifying kernel libraries.

#include "common/sweep/run_options.hpp"
#include "engine/local_worker.hpp"
#include "engine/warn.hpp"
#include "kernel_library/device_library.hpp"
#include "kernel_library/selector.hpp"
#include "results/results.hpp"

namespace ksweep::engine {

/// Compiles the winners of each device model that has any, for a library at `root`, and writes
/// nothing. Throws if a header of a winner has changed. Code that may differ in another way from
/// the code that passed is checked again, which needs a device.
std::vector<DeviceLibrary> build_libraries(const Results& results, const Path& root,
                                           const RunOptions& options, const Warn& warn);

/// Merges the libraries in `folders` with the one at `root`, model by model, and writes nothing.
std::vector<DeviceLibrary> merge_libraries(std::span<const std::string> folders, const Path& root);

/// The kernel that a library selects for one problem, checked and timed.
struct KernelCheck {
  Selection selection;
  Record record{};
  double default_us = NAN;  ///< The time of the problem's default config.

  /// Whether it shows a fault of the library.
  [[nodiscard]] bool failed() const;
};

/// The default options of a worker that verifies a library.
RunOptions verification_options();

/// Checks each tuned problem, and then up to `between` problems that lie between the tuned ones.
/// The worker must have been made for this library.
std::vector<KernelCheck> verify_library(const DeviceLibrary& library, LocalWorker& worker,
                                        std::size_t between);

}  // namespace ksweep::engine
