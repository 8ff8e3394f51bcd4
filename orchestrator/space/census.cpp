#include "orchestrator/space/census.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <unordered_set>
#include <valarray>

#include "common/support/random.hpp"
#include "orchestrator/space/search_limit.hpp"

namespace ksweep::orchestrator {
namespace {

/// One count for each constraint, then the valid points.
using Tally = std::valarray<double>;

constexpr std::uint64_t kProbes = 20'000;
constexpr std::size_t kMostListings = 32;

double points_below(const Space& space, const PartialPoint& pinned, std::size_t depth) {
  double points = 1;
  for (std::size_t i = depth; i < space.size(); ++i) points *= space.nominal_size(pinned, i);
  return points;
}

/// What lies below a depth depends only on the frontier's values, so it is counted once for each
/// combination of those; and a parameter on which nothing depends only multiplies.
class ExactCount {
 public:
  ExactCount(const Space& space, std::uint64_t effort)
      : space_(&space),
        scope_(space.scope()),
        effort_(effort),
        width_(space.sweep().constraints.size() + 1) {}

  std::optional<Tally> total() {
    Tally sum(width_);
    for (const PartialPoint& pinned : space_->sweep().problems) add(pinned, 0, sum);
    if (effort_ == 0) return std::nullopt;
    return sum;
  }

 private:
  void add(const PartialPoint& pinned, std::size_t depth, Tally& sum) {
    if (limit_.step()) effort_ = 0;
    if (effort_ == 0) return;
    --effort_;
    if (const auto constraint = space_->violated(depth, scope_)) {
      sum[*constraint] += points_below(*space_, pinned, depth);
    } else if (depth == space_->size()) {
      sum[width_ - 1] += 1;
    } else {
      sum += below(pinned, depth);
    }
  }

  const Tally& below(const PartialPoint& pinned, std::size_t depth) {
    Point key{static_cast<std::int64_t>(depth)};
    for (const std::size_t i : space_->frontier(depth)) key.push_back(scope_.parameter(i));
    for (std::size_t i = depth; i < pinned.size(); ++i) {
      if (const auto& value = pinned[i])
        key.insert(key.end(), {static_cast<std::int64_t>(i), *value});
    }
    const auto [known, fresh] = memory_.try_emplace(hash_point(key), width_);
    Tally& sum = known->second;
    if (!fresh) return sum;
    const DomainValues choices = space_->choices(pinned, depth, scope_);
    const bool matters = space_->has_constraints(depth + 1) ||
                         std::ranges::count(space_->frontier(depth + 1), depth) != 0;
    const std::uint64_t distinct =
        matters ? choices.size() : std::min<std::uint64_t>(choices.size(), 1);
    if (distinct > effort_) effort_ = 0;
    for (std::uint64_t i = 0; i < distinct && effort_ > 0; ++i) {
      scope_.set(depth, choices.at(i));
      add(pinned, depth + 1, sum);
    }
    if (!matters) sum *= static_cast<double>(choices.size());
    return sum;
  }

  const Space* space_;
  Scope scope_;
  std::uint64_t effort_;
  SearchLimit limit_{kLongestSearchS};
  std::size_t width_;
  std::unordered_map<std::uint64_t, Tally> memory_;
};

/// An index, and one over its probability. Half the picks are log-uniform, since a cap on a
/// product of sizes leaves only a corner that uniform picks would miss.
std::pair<std::uint64_t, double> pick(std::uint64_t count, Random& random) {
  const auto doublings = static_cast<std::uint64_t>(std::bit_width(count));
  const auto width = [&](std::uint64_t first) { return std::min(first, count + 1 - first); };
  const std::uint64_t first = std::uint64_t{1} << random.below(doublings);
  const std::uint64_t number =
      random.below(2) == 0 ? 1 + random.below(count) : first + random.below(width(first));
  const double chance =
      (1 / static_cast<double>(count)) +
      (1 / (static_cast<double>(doublings) * static_cast<double>(width(std::bit_floor(number)))));
  return {number - 1, 2 / chance};
}

/// Knuth's estimate: a random path stands for as many points as the product of its branchings.
Tally estimate(const Space& space) {
  const auto& problems = space.sweep().problems;
  Tally sum(space.sweep().constraints.size() + 1);
  Scope scope = space.scope();
  Random random(0);
  SearchLimit limit(kLongestSearchS);
  std::uint64_t probes = 0;
  for (; probes < kProbes && (probes == 0 || !limit.reached()); ++probes) {
    const PartialPoint& pinned = problems[random.below(problems.size())];
    double weight = static_cast<double>(problems.size()) / kProbes;
    for (std::size_t depth = 0;; ++depth) {
      const auto constraint = space.violated(depth, scope);
      if (constraint || depth == space.size()) {
        sum[constraint.value_or(sum.size() - 1)] += weight * points_below(space, pinned, depth);
        break;
      }
      const DomainValues choices = space.choices(pinned, depth, scope);
      if (choices.size() == 0) break;
      const auto [index, share] =
          choices.is_range()
              ? pick(choices.size(), random)
              : std::pair(random.below(choices.size()), static_cast<double>(choices.size()));
      weight *= share;
      scope.set(depth, choices.at(index));
    }
  }
  sum *= kProbes / static_cast<double>(probes);
  return sum;
}

SpaceSize count(const Space& space, std::uint64_t effort) {
  const std::optional<Tally> exact = ExactCount(space, effort).total();
  const Tally tally = exact ? *exact : estimate(space);
  SpaceSize space_size{std::round(tally[tally.size() - 1]), {}, exact.has_value()};
  for (const Expression& constraint : space.sweep().constraints) {
    space_size.excluded.push_back(
        {constraint.text(), std::round(tally[space_size.excluded.size()])});
  }
  return space_size;
}

}  // namespace

SpaceSize count_with_exclusions(const Space& space, std::uint64_t effort) {
  const auto& domains = space.sweep().domains;
  const auto* listed = domains.empty() ? nullptr : std::get_if<ListedSpec>(&domains.back());
  if (listed == nullptr || !listed->costly || !listed->values) return count(space, effort);
  // A tool may list anew for each of countless problems, so its last answer stands for the rest.
  std::unordered_set<std::uint64_t> asked;
  Value last;
  bool guessed = false;
  Sweep thrifty = space.sweep();
  std::get<ListedSpec>(thrifty.domains.back()).values = [&](Scope& scope) {
    Point inputs;
    for (const Expression& input : listed->inputs)
      inputs.push_back(scope.evaluate(input, std::identity{}));
    if (asked.size() < kMostListings) asked.insert(hash_point(inputs));
    if (asked.contains(hash_point(inputs))) return last = listed->values(scope);
    guessed = true;
    return last;
  };
  SpaceSize space_size = count(Space(thrifty, space.device()), effort);
  space_size.exact = space_size.exact && !guessed;
  return space_size;
}

std::string exclusion_lines(const Sweep& sweep, const SpaceSize& space_size) {
  std::string lines;
  for (std::size_t i = 0; i < sweep.constraints.size(); ++i) {
    if (space_size.excluded[i].points == 0) continue;
    lines += fmt::format("\n  {}: \"{}\" excludes {:.15g}", sweep.constraints[i].origin(),
                         space_size.excluded[i].constraint, space_size.excluded[i].points);
  }
  return lines;
}

}  // namespace ksweep::orchestrator
