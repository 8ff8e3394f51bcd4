#pragma once

#include "common/protocol/rank_messages.hpp"
#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Describes the sweeps and the ranks of a run that starts now.
RunInfo make_run_info(std::span<const Sweep> sweeps, const std::vector<Hello>& ranks,
                      const std::vector<Placement>& placements);

/// The line with which a run announces itself.
std::string describe_start(const RunInfo& run);

/// What workers need to compare a command family's tools with those of earlier runs. The salt is
/// the one with which those runs hashed their environment variables, or else a random one.
ToolHistory tool_history(const Results& results);

}  // namespace ksweep::orchestrator
