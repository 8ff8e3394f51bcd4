#pragma once

#include <functional>
#include <optional>
#include <span>

#include "common/device/device_facts.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::orchestrator {

/// Runs the trials, and returns the position of the first that shows the failure being shrunk.
using FirstFailing = std::function<std::optional<std::size_t>(std::span<const Trial>)>;

struct ShrinkResult {
  Trial trial;
  std::size_t tries = 0;
  bool smallest = false;  ///< False if time ran out while a parameter might still go lower.
};

/// Lowers one parameter at a time while the failure persists. Values come from the domains of the
/// sweep, the manifest and its `[shrink]` table, and every point meets the constraints. Numbers
/// move toward 0, true toward false, and text toward the front of its list.
ShrinkResult shrink(const Sweep& sweep, const DeviceFacts& device, const Trial& failing,
                    const FirstFailing& first_failing, double limit_s);

}  // namespace ksweep::orchestrator
