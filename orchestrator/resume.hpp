#pragma once

#include "common/model/results.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// Throws unless `next` may add its trials to what `file` already holds.
void check_resumable(const Results& results, const RunInfo& next, bool allow_changed,
                     const Path& file);

/// The time that interrupted runs have taken from the budget since a run last reached its end.
double budget_used_s(const Results& results);

}  // namespace ksweep
