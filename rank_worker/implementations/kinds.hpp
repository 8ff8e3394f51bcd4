#pragma once

// The kinds of implementation. Each has a folder beside this file, which the build finds by itself:
// its `supervisor/` goes into the worker, its `executor/` into every back end's executor, and its
// `programs.cmake` may add child programs or options. A kind needs a row only in the table of a
// process where it differs from a kernel. In both tables, the first row that matches is taken.

#include <array>
#include <memory>

#include "rank_worker/executor/launcher.hpp"
#include "rank_worker/supervisor/preparer.hpp"

namespace ksweep::worker {

/// Gives null for a family of another kind.
using MakePreparer = std::unique_ptr<Preparer>(const Preparer::Context&);
MakePreparer command_preparer, python_preparer, vendor_preparer, kernel_preparer;
inline constexpr std::array kPreparers{command_preparer, python_preparer, vendor_preparer,
                                       kernel_preparer};

/// Gives null on a back end that cannot run the kind.
using MakeLauncher = std::unique_ptr<Launcher>(const Launcher::Context&);
MakeLauncher vendor_launcher, python_launcher, hosted_launcher, kernel_launcher;
inline constexpr std::array kLaunchers{vendor_launcher, python_launcher, hosted_launcher,
                                       kernel_launcher};

/// Whether a launch starts a compiled kernel, and so has a binary.
inline bool is_kernel(const Launch& launch) { return launch.library.empty(); }

}  // namespace ksweep::worker
