#pragma once

#include "engine/local_worker.hpp"
#include "kernel_library/selector.hpp"

namespace ksweep::engine {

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
