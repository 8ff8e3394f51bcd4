#pragma once

#include "common/support/files.hpp"
#include "common/sweep/run_options.hpp"
#include "results/results.hpp"

namespace ksweep::cli {

/// For `run --shrink`: prints the smallest case of one failure of each group.
void shrink_groups(const Results& results, const Path& file, const RunOptions& options);

}  // namespace ksweep::cli
