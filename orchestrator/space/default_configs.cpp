#include "orchestrator/space/default_configs.hpp"

#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kMaxCachedConfigs = 65536;
constexpr std::uint64_t kMaxDefaultValues = 1024;

Sweep with_defaults_first(const Family& family) {
  Sweep sweep = whole_sweep(family);
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    const Parameter& parameter = family.parameters[i];
    if (!parameter.default_domain) continue;
    const std::array domains{*parameter.default_domain, parameter.domain};
    ListedSpec listed{};
    for (const Domain& domain : domains)
      std::ranges::move(expressions_of(domain), std::back_inserter(listed.inputs));
    listed.values = [parameter, domains](Scope& scope) {
      Value::List values;
      for (const Domain& domain : domains) {
        const DomainValues choices(parameter, domain, scope);
        for (std::uint64_t at = 0; at < std::min(choices.size(), kMaxDefaultValues); ++at)
          values.push_back(choices.at(at));
      }
      return Value::list(std::move(values));
    };
    sweep.domains[i] = std::move(listed);
  }
  return sweep;
}

}  // namespace

DefaultConfigs::DefaultConfigs(const Family& family, const DeviceFacts& device)
    : whole_(with_defaults_first(family)), space_(whole_, device) {}

std::optional<Point> DefaultConfigs::default_config(const Point& problem) {
  if (cache_.size() >= kMaxCachedConfigs) cache_.clear();
  const auto [entry, inserted] = cache_.try_emplace(hash_point(problem));
  if (inserted) {
    const PartialPoint pinned = pin_problem(whole_.family, problem);
    SpaceIterator iterator(space_, {&pinned, 1}, space_.size());
    if (iterator.next()) entry->second = iterator.scope().config();
  }
  return entry->second;
}

Point DefaultConfigs::of(const Trial& trial) {
  if (whole_.family.implementation.commands) return trial.config;
  return default_config(trial.problem).value_or(trial.config);
}

}  // namespace ksweep::orchestrator
