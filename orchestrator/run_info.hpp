#pragma once

#include "common/protocol/rank_messages.hpp"
#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// What a run that starts now records of its sweep and its ranks.
RunInfo make_run_info(std::span<const Sweep> sweeps, const std::vector<Hello>& ranks,
                      const std::vector<Placement>& placements);

/// The line with which a run announces itself.
std::string describe_start(const RunInfo& run);

/// Its salt is the one with which earlier runs hashed their variables, or else a random one.
ToolHistory tool_history(const Results& results);

}  // namespace ksweep::orchestrator
