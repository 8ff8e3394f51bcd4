#pragma once

// The search strategies, and what the rest of ksweep needs to know about each. Their code is in
// orchestrator/search.

#include <array>
#include <string_view>

#include "common/support/text.hpp"

namespace ksweep {

struct StrategyTraits {
  std::string_view name;
  /// Proposes every point in order, so its results are not a random sample.
  bool exhaustive = false;
  /// Chooses trials by the results so far. It searches each problem separately, and a resume gives
  /// it the earlier results instead of replaying its sequence.
  bool learns = false;
  /// Looks for failures rather than winners. It draws many problems for each binary, seldom the
  /// same one twice, and replaces a trial that proves nothing.
  bool hunts_bugs = false;
};

inline constexpr auto kStrategies = std::to_array<StrategyTraits>({
    {.name = "grid", .exhaustive = true},
    {.name = "random"},
    {.name = "model", .learns = true},
    {.name = "hunt", .hunts_bugs = true},
});

/// An unknown name, such as the "imported" of a result file, has no traits.
inline StrategyTraits strategy_traits(std::string_view name) {
  const StrategyTraits* found = find_named(kStrategies, name);
  return found == nullptr ? StrategyTraits{} : *found;
}

}  // namespace ksweep
