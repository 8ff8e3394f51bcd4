#pragma once

// How a result file ended, for one of `run` and for one of `tune`.

#include "analysis/tuning.hpp"
#include "common/support/files.hpp"

namespace ksweep::cli {

/// Remembers what it has worked out.
DefaultConfig default_configs();

/// As `summary_text`.
std::string outcome_text(const Results& results, const Path& file, std::size_t most,
                         bool with_gaps);
/// Empty if the exit status is 0.
std::string why_run_failed(const Results& results);

}  // namespace ksweep::cli
