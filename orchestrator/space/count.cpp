#include "orchestrator/space/count.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <valarray>

#include "common/support/random.hpp"
#include "orchestrator/space/search_limit.hpp"

namespace ksweep::orchestrator {
namespace {

/// The points that each constraint excludes, followed by the valid points.
using Counts = std::valarray<double>;

constexpr std::uint64_t kProbes = 20'000;
/// No trial starts before the count has ended. This many steps take about 0.3% of a time budget.
constexpr double kStepsPerBudgetS = 2500, kLeastSteps = 25'000;
constexpr std::size_t kMaxToolRuns = 32;
constexpr std::size_t kMaxCachedCounts = 4'000'000;

/// Counts only the valid points. Once some parameters are set, the rest fall into groups that no
/// constraint or domain links, so the counts of the groups multiply. Each parameter is the head of
/// a group, which holds the later parameters that depend on it.
class FactoringCounter {
 public:
  FactoringCounter(const Space& space, const PartialPoint& pinned, std::uint64_t effort)
      : space_(&space),
        pinned_(&pinned),
        scope_(space.scope()),
        effort_(effort),
        groups_(space.size()) {
    for (std::size_t head = space.size(); head-- > 0;) {
      std::set<std::size_t>& inputs = groups_[head].inputs;
      for (const auto* more : {&space.inputs(head), &space.constrained(head + 1)})
        inputs.insert(more->begin(), more->end());
      inputs.erase(head);
      auto& siblings = inputs.empty() ? roots_ : groups_[*inputs.rbegin()].subgroups;
      siblings.insert(siblings.begin(), head);
      if (!inputs.empty()) groups_[*inputs.rbegin()].inputs.insert(inputs.begin(), inputs.end());
    }
  }

  std::optional<double> total() {
    const double points = space_->violated(0, scope_) ? 0 : product(roots_, 0);
    return effort_ > 0 ? std::optional(points) : std::nullopt;
  }

 private:
  struct Group {
    std::set<std::size_t> inputs;  ///< The earlier parameters on which its count depends.
    /// The heads of the subgroups that remain once its head is set.
    std::vector<std::size_t> subgroups;
    std::unordered_map<std::uint64_t, double> cache;
  };

  /// The product of the groups' counts. A group that depends on all `varying` parameters never sees
  /// the same values twice, so its count is not cached.
  double product(const std::vector<std::size_t>& heads, std::size_t varying) {
    double points = 1;
    for (const std::size_t head : heads) {
      points *= groups_[head].inputs.size() < varying ? cached_count(head) : count(head);
      if (points == 0) break;
    }
    return points;
  }

  double cached_count(std::size_t head) {
    key_.clear();
    for (const std::size_t i : groups_[head].inputs) key_.push_back(scope_.parameter(i));
    const auto [entry, inserted] = groups_[head].cache.try_emplace(hash_point(key_));
    if (inserted && ++cached_ > kMaxCachedCounts) effort_ = 0;
    if (inserted) entry->second = count(head);
    return entry->second;
  }

  double count(std::size_t head) {
    const Group& group = groups_[head];
    const DomainValues choices = space_->choices(*pinned_, head, scope_);
    if (group.subgroups.empty() && space_->constraints_at(head + 1).empty())
      return static_cast<double>(choices.size());
    effort_ -= std::min(effort_, choices.size());
    double points = 0;
    for (std::uint64_t i = 0; i < choices.size() && effort_ > 0; ++i) {
      if (limit_.step()) effort_ = 0;
      scope_.set(head, choices.at(i));
      if (!space_->violated(head + 1, scope_))
        points += product(group.subgroups, group.inputs.size() + 1);
    }
    return points;
  }

  const Space* space_;
  const PartialPoint* pinned_;
  Scope scope_;
  std::uint64_t effort_;
  SearchLimit limit_{2 * kLongestSearchS};
  std::size_t cached_ = 0;
  std::vector<Group> groups_;
  std::vector<std::size_t> roots_;
  Point key_;
};

double points_below(const Space& space, const PartialPoint& pinned, std::size_t depth) {
  double points = 1;
  for (std::size_t i = depth; i < space.size(); ++i) points *= space.nominal_size(pinned, i);
  return points;
}

/// Counts valid and excluded points depth first. A subtree's counts are cached by the values of the
/// frontier, and a parameter that nothing depends on is a plain factor.
class ExclusionCounter {
 public:
  ExclusionCounter(const Space& space, std::uint64_t effort)
      : space_(&space),
        scope_(space.scope()),
        effort_(effort),
        width_(space.sweep().constraints.size() + 1) {}

  std::optional<Counts> total() {
    Counts sum(width_);
    for (const PartialPoint& pinned : space_->sweep().problems) add(pinned, 0, sum);
    if (effort_ == 0) return std::nullopt;
    return sum;
  }

 private:
  void add(const PartialPoint& pinned, std::size_t depth, Counts& sum) {
    if (limit_.step()) effort_ = 0;
    if (effort_ == 0) return;
    --effort_;
    if (const auto constraint = space_->violated(depth, scope_)) {
      sum[*constraint] += points_below(*space_, pinned, depth);
    } else if (depth == space_->size()) {
      sum[width_ - 1] += 1;
    } else {
      sum += subtree_counts(pinned, depth);
    }
  }

  const Counts& subtree_counts(const PartialPoint& pinned, std::size_t depth) {
    Point key{static_cast<std::int64_t>(depth)};
    for (const std::size_t i : space_->frontier(depth)) key.push_back(scope_.parameter(i));
    for (std::size_t i = depth; i < pinned.size(); ++i) {
      if (const auto& value = pinned[i])
        key.insert(key.end(), {static_cast<std::int64_t>(i), *value});
    }
    const auto [entry, inserted] = cache_.try_emplace(hash_point(key), width_);
    Counts& sum = entry->second;
    if (!inserted) return sum;
    const DomainValues choices = space_->choices(pinned, depth, scope_);
    const bool matters = !space_->constraints_at(depth + 1).empty() ||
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
  std::unordered_map<std::uint64_t, Counts> cache_;
};

/// Returns a random index and the inverse of its probability. Half the picks are log-uniform, since
/// a cap on a product of sizes leaves a small corner that uniform picks would miss.
std::pair<std::uint64_t, double> pick_weighted(std::uint64_t count, Random& random) {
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

/// Knuth's estimate of a tree's size: a random path counts as the product of its branching factors.
Counts estimate_counts(const Space& space) {
  const auto& problems = space.sweep().problems;
  Counts sum(space.sweep().constraints.size() + 1);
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
              ? pick_weighted(choices.size(), random)
              : std::pair(random.below(choices.size()), static_cast<double>(choices.size()));
      weight *= share;
      scope.set(depth, choices.at(index));
    }
  }
  sum *= kProbes / static_cast<double>(probes);
  return sum;
}

SpaceSize count(const Space& space, std::uint64_t effort) {
  const std::optional<Counts> exact = ExclusionCounter(space, effort).total();
  const Counts counts = exact ? *exact : estimate_counts(space);
  SpaceSize space_size{std::round(counts[counts.size() - 1]), {}, exact.has_value()};
  for (const Expression& constraint : space.sweep().constraints) {
    space_size.excluded.push_back(
        {constraint.text(), std::round(counts[space_size.excluded.size()])});
  }
  return space_size;
}

}  // namespace

std::optional<double> count_exact(const Space& space, const PartialPoint& pinned,
                                  std::uint64_t effort) {
  try {
    return FactoringCounter(space, pinned, effort).total();
  } catch (const Error&) {
    // The expression may be guarded by an earlier constraint, which is in another group here.
    return std::nullopt;
  }
}

SpaceSize count_with_exclusions(const Space& space, std::uint64_t effort) {
  if (const auto& budget_s = space.sweep().options.time_s) {
    const double affordable = std::max(kStepsPerBudgetS * *budget_s, kLeastSteps);
    effort = static_cast<std::uint64_t>(std::min(affordable, static_cast<double>(effort)));
  }
  const auto& domains = space.sweep().domains;
  const auto* listed = domains.empty() ? nullptr : std::get_if<ListedSpec>(&domains.back());
  if (listed == nullptr || !listed->costly || !listed->values) return count(space, effort);
  // The last domain runs a tool, perhaps anew for each of countless problems. After a few runs, its
  // last answer stands in for the others.
  std::unordered_set<std::uint64_t> asked;
  Value last;
  bool guessed = false;
  Sweep limited = space.sweep();
  std::get<ListedSpec>(limited.domains.back()).values = [&](Scope& scope) {
    Point inputs;
    for (const Expression& input : listed->inputs)
      inputs.push_back(scope.evaluate(input, std::identity{}));
    if (asked.size() < kMaxToolRuns) asked.insert(hash_point(inputs));
    if (asked.contains(hash_point(inputs))) return last = listed->values(scope);
    guessed = true;
    return last;
  };
  SpaceSize space_size = count(Space(limited, space.device()), effort);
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
