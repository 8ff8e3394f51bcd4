#pragma once

// What the commands that analyse a result file share.

#include "analysis/study.hpp"
#include "cli/arguments.hpp"

namespace ksweep::cli {

/// The options, and after them `--family` and `--type`.
std::vector<Option> with_filters(std::vector<Option> options);
/// The same, and `--within` and `--top`.
std::vector<Option> with_keep_rules(std::vector<Option> options);
TopTrialFilter keep_of(const Arguments& arguments, TopTrialFilter otherwise);

/// A result file, or any file that can be imported. Prints the warnings.
Results load_results(const std::string& path);
/// Throws if the filters leave nothing, or with `need_times` if no trial has a time.
TimedTrials study_of(const Results& results, const Arguments& arguments, bool need_times);

}  // namespace ksweep::cli
