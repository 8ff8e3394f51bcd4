#pragma once

#include "common/model/results.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// Throws unless `next` may add its trials to what `file` already holds.
void check_resumable(const Results& results, const RunInfo& next, bool allow_changed,
                     const Path& file);

/// What the last runs have used of this budget, as far back as they had it and were interrupted.
double budget_used_s(const Results& results, double budget_s);

}  // namespace ksweep
