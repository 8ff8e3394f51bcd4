#pragma once

#include <functional>
#include <optional>
#include <span>

#include "common/device/device_facts.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep::orchestrator {

/// Runs the trials, and gives the position of the first that fails in the way being looked for.
using FirstFailing = std::function<std::optional<std::size_t>(std::span<const Trial>)>;

struct Shrunk {
  Trial trial;
  std::size_t tries = 0;
  bool smallest = false;  ///< False if time ran out before no parameter could go lower.
};

/// Lowers one parameter at a time for as long as the failure stays. Values come from the domains of
/// the sweep, of the manifest and of its `[shrink]` table, and every point meets the constraints.
/// Numbers go toward 0, true toward false, and text toward the front of its list.
Shrunk shrink(const Sweep& sweep, const DeviceFacts& device, const Trial& failing,
              const FirstFailing& first_failing, double limit_s);

}  // namespace ksweep::orchestrator
