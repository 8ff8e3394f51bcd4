#pragma once

#include <span>
#include <unordered_set>

#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// The timed trials of earlier runs whose configs the sweeps of `next` leave out: by a tuning
/// parameter's values, a constraint that names one, or the configs that a list gives a problem.
/// Leaving out a problem takes nothing from its trials. Families that `next` lacks stay as they
/// are.
std::unordered_set<TrialId> outside_sweep(const Results& results, std::span<const Sweep> sweeps,
                                          const RunInfo& next);

}  // namespace ksweep::orchestrator
