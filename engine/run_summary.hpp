#pragma once

// How a sweep ended. A result file of `tune` is judged by its problems, any other by its trials.

#include "analysis/tuning.hpp"
#include "common/support/files.hpp"

namespace ksweep::engine {

/// Whether `tune` made the last run, and timed its trials.
bool has_tuned(const Results& results);

/// Returns a function that finds a problem's default config, and caches its answers.
DefaultConfig default_configs();

/// The text of `summary_text`, with the tables of `tune` in place of the winners if it was a tune.
std::string run_summary_text(const Results& results, const Path& file, std::size_t most,
                             bool with_gaps);
/// Empty if the run succeeded.
std::string why_run_failed(const Results& results);

}  // namespace ksweep::engine
