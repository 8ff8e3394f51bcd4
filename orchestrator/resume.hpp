#pragma once

#include <span>

#include "common/support/files.hpp"
#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Throws unless `next` may add its trials to what `file` already holds.
void check_resumable(const Results& results, const RunInfo& next, bool allow_changed,
                     const Path& file);

/// Removes from the rankings the trials that `next` makes outdated, and those that its sweeps leave
/// out. The latter are listed in the inputs of `next`. Returns notes for the user.
std::vector<std::string> exclude_from_rankings(Results& results, std::span<const Sweep> sweeps,
                                               RunInfo& next);

/// How much of this budget earlier runs have used. Only the latest unbroken series of interrupted
/// runs with the same budget counts, and no run before `first_run`.
double budget_used_s(const Results& results, double budget_s, std::int64_t first_run = 0);

}  // namespace ksweep::orchestrator
