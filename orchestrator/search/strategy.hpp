#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "orchestrator/space/space.hpp"

namespace ksweep::orchestrator {

/// Proposes the trials of a space, each at most once. Many may be in flight at a time.
class Strategy {
 public:
  struct Demand {
    std::size_t trials = 1;  ///< The asks that will come before the next result.
    /// With this many builds under way, a trial that needs another would leave the device idle.
    std::size_t builds = SIZE_MAX;
  };

  virtual ~Strategy() = default;
  virtual void expect(const Demand& /*demand*/) {}
  /// Nothing once the space is used up.
  virtual std::optional<Trial> ask() = 0;
  /// Any trial of its problems, asked for or not, in any order. The time is NaN for one that has
  /// none, and is comparable only with others of the same device model.
  virtual void tell(const Trial& /*trial*/, double /*time_us*/, const std::string& /*model*/) {}
};

/// The space and the problems must outlive the strategy.
using MakeStrategy = std::function<std::unique_ptr<Strategy>(
    const Space&, std::span<const PartialPoint> problems, std::uint64_t seed)>;

std::unique_ptr<Strategy> make_grid(const Space& space, std::span<const PartialPoint> problems,
                                    std::uint64_t seed);
std::unique_ptr<Strategy> make_random(const Space& space, std::span<const PartialPoint> problems,
                                      std::uint64_t seed);
std::unique_ptr<Strategy> make_hunt(const Space& space, std::span<const PartialPoint> problems,
                                    std::uint64_t seed);
/// The strategies that it makes share what they learn, and must all have the same space.
MakeStrategy model_maker();

struct NamedStrategy {
  std::string_view name;
  /// What it proposes depends on the results. It takes one problem, and cannot be replayed.
  bool learns;
  MakeStrategy (*maker)();
};

/// Throws on an unknown name.
const NamedStrategy& find_strategy(const std::string& name);

}  // namespace ksweep::orchestrator
