#pragma once

// What `run` and `tune` share.

#include "cli/commands.hpp"
#include "engine/run_sweep.hpp"

namespace ksweep::cli {

/// Runs this rank's part of the sweeps, and returns its exit status. Only rank 0 calls `load` and
/// prints the results.
int run_sweeps(const Arguments& arguments, engine::RunRequest (*load)(const Arguments&));

/// `-o` and the options of `run_options()`.
std::vector<Option> sweep_options();

}  // namespace ksweep::cli
