#pragma once

#include <span>
#include <unordered_set>

#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Finds the timed trials of earlier runs whose configs the sweeps of `next` leave out. A config
/// can be left out by a tuning parameter's values, by a constraint on a tuning parameter, or by a
/// problem list that gives configs. Leaving out a whole problem does not affect its trials, and the
/// trials of families that `next` lacks stay as they are.
std::unordered_set<TrialId> outside_sweep(const Results& results, std::span<const Sweep> sweeps,
                                          const RunInfo& next);

}  // namespace ksweep::orchestrator
