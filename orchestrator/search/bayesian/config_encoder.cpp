#include "orchestrator/search/bayesian/config_encoder.hpp"

#include <algorithm>
#include <bit>

#include "orchestrator/search/strategy.hpp"

namespace ksweep::orchestrator::bayesian {
namespace {

constexpr std::size_t kFewValues = 64;
constexpr std::size_t kSampleSize = 256;
constexpr std::size_t kMaxPairs = 300;

/// The values of a parameter. If they depend on other parameters, these are the ones in `sample`. A
/// long range gives only the values at doubling distances from its start.
std::vector<Value> observed_values(const Space& space, std::size_t index,
                                   std::span<const Trial> sample) {
  const Sweep& sweep = space.sweep();
  std::vector<Value> values;
  if (space.inputs(index).empty()) {
    Scope scope = space.scope();
    const DomainValues choices = space.choices(PartialPoint(space.size()), index, scope);
    const bool sparse = choices.is_range() && choices.size() > kFewValues;
    for (std::uint64_t at = 0; at < choices.size(); at += sparse ? at + 1 : 1)
      values.push_back(choices.at(at));
    if (sparse) values.push_back(choices.at(choices.size() - 1));
    return values;
  }
  for (const Trial& trial : sample) {
    const Value& value = trial.config[index - sweep.family.problem_size];
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

}  // namespace

ConfigEncoder::ConfigEncoder(const Space& space) : space_(&space) {
  std::vector<Trial> sample;
  const auto draws = random_factory()(space, space.sweep().problems, 0);
  for (std::optional<Trial> trial; sample.size() < kSampleSize && (trial = draws->ask());)
    sample.push_back(std::move(*trial));
  const std::size_t first = space.sweep().family.problem_size;
  for (std::size_t i = first; i < space.size(); ++i) {
    Axis axis{i - first, {}, observed_values(space, i, sample)};
    if (axis.values.size() < 2) continue;
    for (const Value& value : axis.values) {
      if (value.is_number()) axis.scale.push_back(value.real());
    }
    std::ranges::sort(axis.scale);
    if (axis.values.size() > kFewValues) axis.values.clear();
    axes_.push_back(std::move(axis));
  }
}

Feature ConfigEncoder::Axis::feature(const Value& value) {
  Feature result{0, codes.try_emplace(value.repr(), codes.size()).first->second, 0};
  if (!value.is_number() || scale.size() < 2) return result;
  const double x = std::clamp(value.real(), scale.front(), scale.back());
  const auto above = std::lower_bound(scale.begin() + 1, scale.end(), x);
  const double rank = static_cast<double>(above - scale.begin()) -
                      (*above == x ? 0 : (*above - x) / (*above - above[-1]));
  result.position = static_cast<float>(rank / static_cast<double>(scale.size() - 1));
  const bool power =
      value.is_whole() && std::has_single_bit(static_cast<std::uint64_t>(value.integer()));
  result.power_of_two = power && scale.size() > 2 ? 1 : 0;
  return result;
}

ConfigId ConfigEncoder::intern(const Point& config) {
  const auto [known, inserted] = ids_.try_emplace(hash_point(config), entries_.size());
  if (inserted) {
    Entry& entry = entries_.emplace_back(Entry{config, {}});
    for (Axis& axis : axes_) entry.features.push_back(axis.feature(config[axis.parameter]));
  }
  return known->second;
}

std::vector<Value> ConfigEncoder::alternatives(const Axis& axis, Scope& scope,
                                               Random& random) const {
  const std::size_t index = space_->sweep().family.problem_size + axis.parameter;
  const Value own = scope.parameter(index);
  const DomainValues choices = space_->choices(PartialPoint(space_->size()), index, scope);
  std::vector<Value> values = axis.values;
  if (choices.is_range() && choices.size() > kFewValues) {
    const std::int64_t step = choices.at(1).integer() - choices.at(0).integer();
    const std::int64_t width = choices.at(choices.size() - 1).integer() - choices.at(0).integer();
    for (std::int64_t distance = step; distance <= width / 2; distance *= 2)
      values.insert(values.end(), {own.integer() - distance, own.integer() + distance});
  } else if (choices.size() <= kFewValues) {
    // The sample may lack a value that few configs have.
    for (std::uint64_t i = 0; i < choices.size(); ++i) {
      if (std::ranges::count(values, choices.at(i)) == 0) values.push_back(choices.at(i));
    }
  } else if (values.empty()) {
    for (std::size_t i = 0; i < kFewValues; ++i)
      values.push_back(choices.at(random.below(choices.size())));
  }
  std::erase(values, own);
  return values;
}

std::vector<std::pair<std::size_t, Value>> ConfigEncoder::changes_of(Scope& scope,
                                                                     Random& random) const {
  std::vector<std::pair<std::size_t, Value>> changes;
  for (const Axis& axis : axes_) {
    for (Value& value : alternatives(axis, scope, random))
      changes.emplace_back(axis.parameter, std::move(value));
  }
  return changes;
}

std::vector<Point> with_two_changes(const Point& centre,
                                    std::span<const std::pair<std::size_t, Value>> changes,
                                    Random& random) {
  const std::size_t pairs = changes.size() * changes.size() / 2;
  std::vector<Point> configs;
  for (std::size_t a = 0; a < changes.size(); ++a) {
    for (std::size_t b = a + 1; b < changes.size(); ++b) {
      if (changes[a].first == changes[b].first || random.below(pairs) >= kMaxPairs) continue;
      Point& config = configs.emplace_back(centre);
      for (const std::size_t i : {a, b}) config[changes[i].first] = changes[i].second;
    }
  }
  return configs;
}

}  // namespace ksweep::orchestrator::bayesian
