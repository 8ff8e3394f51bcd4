#pragma once

#include <span>

#include "common/support/files.hpp"
#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Throws unless `next` may add its trials to what `file` already holds.
void check_resumable(const Results& results, const RunInfo& next, bool allow_changed,
                     const Path& file);

/// Takes out of the contests the trials that `next` makes outdated, and those that its sweeps leave
/// out, which it lists in its inputs. Returns what to tell the user.
std::vector<std::string> set_aside(Results& results, std::span<const Sweep> sweeps, RunInfo& next);

/// What the last runs have used of this budget, as far back as they had it and were interrupted.
/// The runs before `first_run` do not count.
double budget_used_s(const Results& results, double budget_s, std::int64_t first_run = 0);

}  // namespace ksweep::orchestrator
