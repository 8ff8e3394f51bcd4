#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "common/support/error.hpp"
#include "common/sweep/strategies.hpp"
#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Proposes the trials of a space, each at most once. Many may be in flight at a time.
class Strategy {
 public:
  struct Demand {
    std::size_t trials = 1;  ///< How many calls of `ask` will come before the next result.
    /// With this many builds under way, a trial that needs another would leave the device idle.
    std::size_t builds = SIZE_MAX;
  };

  virtual ~Strategy() = default;
  virtual void expect(const Demand& /*demand*/) {}
  /// The next trial, or nothing once the space is exhausted.
  virtual std::optional<Trial> ask() = 0;
  /// Takes the result of any trial of its problems, proposed or not, in any order. A lower score is
  /// better, NaN means none, and only scores of one device model are comparable.
  virtual void tell(const Trial& /*trial*/, double /*score*/, const std::string& /*model*/) {}
};

/// Makes a strategy for some problems of a space, both of which must outlive it. Each sweep has a
/// factory of its own, through which the strategies of its problems may share what they learn.
using StrategyFactory = std::function<std::unique_ptr<Strategy>(
    const Space&, std::span<const PartialPoint> problems, std::uint64_t seed)>;

/// The factory of a strategy whose instances share nothing.
template <class Concrete>
StrategyFactory factory_of() {
  return [](const Space& space, std::span<const PartialPoint> problems, std::uint64_t seed) {
    return std::make_unique<Concrete>(space, problems, seed);
  };
}

StrategyFactory grid_factory();
StrategyFactory random_factory();
StrategyFactory model_factory();
StrategyFactory hunt_factory();

/// A new factory for the strategy of this name. Throws if there is no such strategy.
inline StrategyFactory strategy_factory(std::string_view name) {
  constexpr std::array kFactories{grid_factory, random_factory, model_factory, hunt_factory};
  static_assert(kFactories.size() == kStrategies.size(), "one for each row, in the same order");
  const StrategyTraits* found = find_named(kStrategies, name);
  if (found == nullptr) fail("unknown strategy '{}'; there are {}", name, names_of(kStrategies));
  return kFactories.at(static_cast<std::size_t>(found - kStrategies.data()))();
}

}  // namespace ksweep::orchestrator
