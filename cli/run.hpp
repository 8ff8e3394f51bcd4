#pragma once

// What `run` and `tune` share with `serve`.

#include "cli/arguments.hpp"
#include "engine/run_sweep.hpp"

namespace ksweep::cli {

inline const Option kGpusOption{
    "gpus", "N", "start a rank for each of N GPUs of this machine, or 'all', without a launcher"};
int gpus_wanted(const Arguments& arguments);

/// Runs this rank's part of a `run` or `tune` command, and returns the exit status. Only rank 0
/// calls `parse`, reads the user's files and prints the results.
int run_sweeps(engine::SweepRunner& runner, const std::function<Arguments()>& parse);

}  // namespace ksweep::cli
