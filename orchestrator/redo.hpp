#pragma once

// `tune --redo` drops the trials of some problems. A run lists its `--redo` values among its
// inputs, so that the same command can go on after an interruption.

#include "results/result_store.hpp"

namespace ksweep::orchestrator {

/// The run with which this redo began: the first since the last complete run that has the same
/// `--redo` inputs, or else the one that is about to start.
std::int64_t start_of_redo(const Results& results, const std::vector<NamedText>& inputs);

/// Drops the chosen trials of the runs before `first_run`. The journals of killed jobs would bring
/// them back, so those are merged into the file first.
void drop_for_redo(Results& results, const ResultStore& output,
                   const std::function<bool(const Record&)>& chosen, std::int64_t first_run);

}  // namespace ksweep::orchestrator
