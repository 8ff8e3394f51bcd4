#pragma once

// What the commands that analyse a result file share.

#include "analysis/correlation.hpp"
#include "cli/arguments.hpp"

namespace ksweep::cli {

/// Adds `--family` and `--type` to the options.
std::vector<Option> with_group_options(std::vector<Option> options);
/// Adds those two, and `--within` and `--top`.
std::vector<Option> with_top_trial_options(std::vector<Option> options);
TopTrialFilter top_trial_filter(const Arguments& arguments, TopTrialFilter otherwise);

/// Reads a result file or any file that can be imported, and prints the warnings.
Results load_results(const std::string& path);
/// Throws if the filters leave nothing, or with `need_times` if no trial has a time.
TimedTrials timed_trials_of(const Results& results, const Arguments& arguments, bool need_times);

}  // namespace ksweep::cli
