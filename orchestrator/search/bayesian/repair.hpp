#pragma once

#include <optional>

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator::bayesian {

/// The config with another value for one parameter. Where that breaks a constraint or a domain,
/// later parameters follow it, so that a search can move between tied values. Gives nothing if no
/// valid config is near. `scope` has the problem, and is left at the result.
std::optional<Point> with_change(const Space& space, const PartialPoint& pinned, Scope& scope,
                                 Point config, std::size_t parameter, const Value& value);

}  // namespace ksweep::orchestrator::bayesian
