#include "orchestrator/space/instances.hpp"

#include <algorithm>

#include "common/support/id_index.hpp"
#include "orchestrator/space/count.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kMaxInstances = 5'000'000;
constexpr std::uint64_t kCountingEffort = 20'000'000;
constexpr std::size_t kMaxDistinctProblems = 100'000;
constexpr double kLongestEnumerationS = 3 * kLongestSearchS;

[[noreturn]] void fail_too_many() {
  fail("there are too many problems or instances to go through; narrow them with --set");
}

/// Gives each open parameter a placeholder value, and removes the constraints that would read it.
Sweep with_ranges_open(Sweep sweep, const std::vector<Expression>& named) {
  const Family& family = sweep.family;
  std::vector<bool> open(family.parameters.size());
  const auto open_input = [&](const Expression& expression) -> const Parameter* {
    for (const std::size_t i : family.parameters_of(expression)) {
      if (open[i]) return &family.parameters[i];
    }
    return nullptr;
  };
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    if (std::ranges::all_of(sweep.problems,
                            [&](const PartialPoint& p) { return p[i].has_value(); }))
      continue;
    open[i] = std::holds_alternative<RangeSpec>(sweep.domains[i]) ||
              std::ranges::any_of(expressions_of(sweep.domains[i]), open_input);
    if (!open[i]) continue;
    sweep.domains[i] = ListedSpec{{}, [](Scope&) { return Value::list({0}); }};
    sweep.narrowed[i] = false;
  }
  std::vector<Expression> needed = named;
  for (const Domain& domain : std::span(sweep.domains).subspan(family.problem_size))
    std::ranges::move(expressions_of(domain), std::back_inserter(needed));
  for (const Expression& expression : needed) {
    if (const Parameter* input = open_input(expression))
      fail("{}: the instances depend on {}; give it values with --set", expression.origin(),
           input->name);
  }
  std::erase_if(sweep.constraints, open_input);
  return sweep;
}

bool value_before(const Value& a, const Value& b) {
  if (a.is_text() != b.is_text()) return b.is_text();
  return a.is_text() ? a.text() < b.text() : a.real() < b.real();
}

}  // namespace

Instances::Instances(Sweep sweep, const DeviceFacts& device,
                     const std::function<std::string(Scope&)>& group,
                     const std::vector<Expression>& named)
    : sweep_(with_ranges_open(std::move(sweep), named)), space_(sweep_, device) {
  const std::size_t depth = sweep_.family.problem_size;
  IdIndex seen;
  SearchLimit limit(kLongestSearchS);
  for (SpaceIterator iterator(space_, sweep_.problems, depth); iterator.next();) {
    Point key{group ? group(iterator.scope()) : ""};
    for (const std::size_t i : space_.frontier(depth)) key.push_back(iterator.scope().parameter(i));
    const auto [number, inserted] = seen.insert(hash_point(key));
    if (number >= kMaxDistinctProblems + sweep_.problems.size() || limit.step()) fail_too_many();
    if (inserted)
      problems_[key.front().text()].push_back(
          pin_problem(sweep_.family, iterator.scope().problem()));
  }
  if (problems_.empty())
    fail("{}: the constraints leave no problem{}", sweep_.family.files.manifest.name, exclusions());
}

std::vector<std::string> Instances::groups() const {
  std::vector<std::string> names;
  names.reserve(problems_.size());
  for (const auto& entry : problems_) names.push_back(entry.first);
  return names;
}

std::vector<Point> Instances::of(const std::string& group) const {
  if (const double all = count(group); all > kMaxInstances)
    fail("there are {:.9g} instances, too many to list; narrow them with --set", all);
  std::vector<Point> configs;
  IdIndex seen;
  for (SpaceIterator iterator(space_, problems_.at(group), space_.size()); iterator.next();) {
    Point config = iterator.scope().config();
    if (seen.insert(hash_point(config)).second) configs.push_back(std::move(config));
  }
  if (!sweep_.family.lists_instances()) {
    std::ranges::sort(configs, [](const Point& a, const Point& b) {
      return std::ranges::lexicographical_compare(a, b, value_before);
    });
  }
  return configs;
}

double Instances::count(const std::string& group) const {
  const std::vector<PartialPoint>& problems = problems_.at(group);
  const std::optional<double> first = count_exact(space_, problems.front(), kCountingEffort);
  if (first && problems.size() == 1) return *first;
  // An estimate can be far off, so it must exceed the limit tenfold.
  if (const double least = first ? *first : estimate(problems.front());
      least > (first ? 1.0 : 10.0) * kMaxInstances)
    fail("there are about {:.2g} instances or more; narrow them with --set", least);
  // Problems share configs, so only an enumeration can count the distinct ones.
  IdIndex seen;
  double distinct = 0;
  SearchLimit limit(kLongestEnumerationS);
  for (SpaceIterator iterator(space_, problems, space_.size()); iterator.next();) {
    if (seen.insert(hash_point(iterator.scope().config())).second) ++distinct;
    if (distinct > kMaxInstances || limit.step()) fail_too_many();
  }
  return distinct;
}

double Instances::estimate(const PartialPoint& problem) const {
  Sweep one = sweep_;
  one.problems = {problem};
  return count_with_exclusions(Space(one, space_.device()), 0).valid;
}

std::string Instances::exclusions() const {
  return exclusion_lines(sweep_, count_with_exclusions(space_));
}

}  // namespace ksweep::orchestrator
