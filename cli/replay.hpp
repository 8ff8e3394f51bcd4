#pragma once

// What the commands that run a recorded trial again share.

#include "cli/arguments.hpp"
#include "engine/replay.hpp"

namespace ksweep::cli {

/// The options that change the recorded set-up, followed by `more`.
std::vector<Option> with_replay_options(std::initializer_list<Option> more);
engine::ReplayOverrides replay_overrides(const Arguments& arguments);

/// For `run --shrink`: shrinks one failure of each group, and prints the smallest cases.
void print_smallest_cases(const Results& results, const Path& file, const RunOptions& options);

}  // namespace ksweep::cli
