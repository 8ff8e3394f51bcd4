#pragma once

#include "common/protocol/record.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Counts the valid points that agree with `pinned`, or gives nothing if that takes more than
/// `effort` steps. It reaches far larger spaces than `count_with_exclusions`, since it need not
/// test the constraints in their order.
std::optional<double> count_exact(const Space& space, const PartialPoint& pinned,
                                  std::uint64_t effort);

/// Counts the valid points, and the points that each constraint is the first to exclude, without
/// listing them. If that takes more than `effort` steps, or more than a short time budget allows,
/// the counts are estimates.
SpaceSize count_with_exclusions(const Space& space, std::uint64_t effort = 400'000);

/// Lines for a message: one for each constraint that excludes any point.
std::string exclusion_lines(const Sweep& sweep, const SpaceSize& space_size);

}  // namespace ksweep::orchestrator
