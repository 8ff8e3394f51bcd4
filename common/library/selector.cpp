#include "common/library/selector.hpp"

#include <algorithm>

#include "common/model/choices.hpp"

namespace ksweep {
namespace {

/// More than any difference in size: an entry of another type, layout or option is the last resort.
constexpr double kOtherKind = 1000;
/// Less than any difference in size.
constexpr double kOtherScalar = 1e-13;

/// Real numbers are scalars such as alpha, whose only special values are these.
double class_of(double scalar) { return scalar == 0 || std::abs(scalar) == 1 ? scalar : 2; }

double distance(const Value& a, const Value& b) {
  if (a == b) return 0;
  if (!a.is_number() || !b.is_number() || a.is_bool() || b.is_bool()) return kOtherKind;
  if (!a.is_integer() || !b.is_integer())
    return class_of(a.real()) == class_of(b.real()) ? 0 : kOtherScalar;
  const auto size = [](const Value& value) { return std::max(std::abs(value.real()), 0.5); };
  return std::max(std::abs(std::log(size(a) / size(b))), kOtherScalar);
}

}  // namespace

std::string_view Selection::match_name() const {
  constexpr std::array kNames{"exact", "nearest", "miss"};
  return kNames.at(static_cast<std::size_t>(match));
}

double problem_distance(const Point& a, const std::vector<bool>& a_follows, const Point& b,
                        const std::vector<bool>& b_follows) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    sum += a_follows[i] && b_follows[i] ? 0 : distance(a[i], b[i]);
  return sum;
}

Selector::Selector(const Shelf& shelf) : shelf_(&shelf) {
  for (const Family& family : shelf.families) {
    planners_.emplace_back(family, shelf.device);
    scopes_.emplace_back(family, shelf.device);
  }
  for (const Shelf::Entry& entry : shelf.entries)
    followers_.push_back(followers(entry.family, entry.problem));
}

std::vector<bool> Selector::followers(std::size_t family, const Point& problem) {
  const Family& own = shelf_->families[family];
  Scope& scope = scopes_[family];
  scope.set(problem, {});
  std::vector<bool> follows(problem.size());
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const Parameter& parameter = own.parameters[i];
    const auto depends = [&](const Expression& e) { return !own.parameters_of(e).empty(); };
    if (std::ranges::none_of(expressions_of(parameter.domain), depends)) continue;
    const Choices choices(parameter, parameter.domain, scope);
    follows[i] = choices.size() == 1 && choices.at(0) == problem[i];
  }
  return follows;
}

Point Selector::complete(std::size_t family, std::span<const NamedValue> values) {
  const Family& own = shelf_->families[family];
  Pinned given(own.problem_size);
  for (const NamedValue& value : values) {
    const std::size_t i = own.parameter_index(value.name);
    if (i >= given.size()) fail("{} belongs to the config, not to the problem", value.name);
    given[i] = own.parameters[i].coerce(value.value);
  }
  Scope& scope = scopes_[family];
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::optional<Value>& value = given[i];
    scope.set(i,
              value ? *value : Choices(own.parameters[i], own.parameters[i].domain, scope).at(0));
  }
  return scope.problem();
}

Selection Selector::apply(const Shelf::Entry& entry, const Point& problem) {
  Selection selection{Selection::Match::nearest, &entry, 0,
                      make_trial(shelf_->families[entry.family], problem, entry.config)};
  auto planned = planners_[entry.family].plan_kernel_alone(selection.trial);
  if (!std::holds_alternative<Plan>(planned)) return {};
  selection.plan = std::get<Plan>(std::move(planned));
  for (const BinarySpec& spec : selection.plan.binaries) {
    selection.codes.push_back(shelf_->code_for(entry.family, spec));
    if (selection.codes.back() == nullptr) return {};
  }
  return selection;
}

Selection Selector::select(std::string_view family, std::span<const NamedValue> values) {
  std::vector<Point> problems(shelf_->families.size());
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t index = 0; index < problems.size(); ++index) {
    if (shelf_->families[index].name != family) continue;
    problems[index] = complete(index, values);
    const std::vector<bool> follows = followers(index, problems[index]);
    for (std::size_t i = 0; i < shelf_->entries.size(); ++i) {
      const Shelf::Entry& entry = shelf_->entries[i];
      if (entry.family == index)
        order.emplace_back(problem_distance(problems[index], follows, entry.problem, followers_[i]),
                           i);
    }
  }
  std::ranges::sort(order);
  for (const auto& [apart, i] : order) {
    const Shelf::Entry& entry = shelf_->entries[i];
    Selection selection = apply(entry, problems[entry.family]);
    if (selection.match == Selection::Match::miss) continue;
    selection.distance = apart;
    if (apart == 0) selection.match = Selection::Match::exact;
    return selection;
  }
  return {};
}

}  // namespace ksweep
