#include "orchestrator/search/bayesian/repair.hpp"

#include <algorithm>

namespace ksweep::orchestrator::bayesian {
namespace {

/// A repair gives up after trying this many other values, and looks no further into a long domain.
constexpr std::uint64_t kRepairEffort = 12;

struct Repair {
  const Space* space;
  const PartialPoint* pinned;
  Scope* scope;
  Point wanted;
  std::uint64_t effort = kRepairEffort;

  /// Sets the parameters from this depth on to valid values, and to those of `wanted` if it can.
  bool complete(std::size_t depth) {
    if (space->violated(depth, *scope)) return false;
    if (depth == space->size()) return true;
    const DomainValues choices = space->choices(*pinned, depth, *scope);
    const Value& own = wanted[depth - space->sweep().family.problem_size];
    const auto works = [&](const Value& value) {
      scope->set(depth, value);
      return complete(depth + 1);
    };
    if (choices.contains(own) && works(own)) return true;
    std::vector<Value> others;
    for (std::uint64_t i = 0; i < std::min(choices.size(), kRepairEffort); ++i) {
      if (choices.at(i) != own) others.push_back(choices.at(i));
    }
    std::ranges::stable_sort(others, {}, [&](const Value& value) {
      return value.is_number() && own.is_number() ? std::abs(value.real() - own.real()) : 0;
    });
    return std::ranges::any_of(others, [&](const Value& value) {
      if (effort == 0) return false;
      --effort;
      return works(value);
    });
  }
};

}  // namespace

std::optional<Point> with_change(const Space& space, const PartialPoint& pinned, Scope& scope,
                                 Point config, std::size_t parameter, const Value& value) {
  const std::size_t first = space.sweep().family.problem_size;
  config[parameter] = value;
  for (std::size_t i = 0; i < config.size(); ++i) scope.set(first + i, config[i]);
  if (!space.choices(pinned, first + parameter, scope).contains(value) ||
      !Repair{&space, &pinned, &scope, std::move(config)}.complete(first + parameter + 1))
    return std::nullopt;
  return scope.config();
}

}  // namespace ksweep::orchestrator::bayesian
