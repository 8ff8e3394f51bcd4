#pragma once

#include "common/model/results.hpp"
#include "common/model/run_options.hpp"
#include "common/support/files.hpp"

namespace ksweep::cli {

/// For `run --shrink`: prints the smallest case of one failure of each group.
void shrink_groups(const Results& results, const Path& file, const RunOptions& options);

}  // namespace ksweep::cli
