#pragma once

#include "common/protocol/record.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Counts the valid points, and the points that each constraint is the first to exclude, without
/// listing them. If that takes more than `effort` steps, the figures are estimates.
SpaceSize count_with_exclusions(const Space& space, std::uint64_t effort = 400'000);

/// For a message: each constraint that excludes something, on a new line.
std::string exclusion_lines(const Sweep& sweep, const SpaceSize& space_size);

}  // namespace ksweep::orchestrator
