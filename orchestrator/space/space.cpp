#include "orchestrator/space/space.hpp"

#include <algorithm>

#include "orchestrator/space/sampler.hpp"

namespace ksweep::orchestrator {
namespace {

void add_new(std::vector<std::size_t>& known, const std::vector<std::size_t>& more) {
  for (const std::size_t i : more) {
    if (std::ranges::count(known, i) == 0) known.push_back(i);
  }
}

}  // namespace

Space::Space(const Sweep& sweep, DeviceFacts device)
    : sweep_(&sweep),
      device_(std::move(device)),
      fixed_(size()),
      constraints_(size() + 1),
      frontiers_(size() + 1),
      inputs_(size()),
      constrained_(size() + 1) {
  const Family& family = sweep.family;
  std::vector<std::size_t> needed_until(size());  // The last depth at which each parameter is read.
  const auto need = [&](const std::vector<std::size_t>& parameters, std::size_t depth) {
    for (const std::size_t i : parameters) needed_until[i] = std::max(needed_until[i], depth);
  };
  Scope empty = scope();
  for (std::size_t i = 0; i < size(); ++i) {
    for (const Expression& expression : expressions_of(sweep.domains[i]))
      add_new(inputs_[i], family.parameters_of(expression));
    need(inputs_[i], i);
    if (inputs_[i].empty()) fixed_[i] = DomainValues(family.parameters[i], sweep.domains[i], empty);
  }
  for (std::size_t i = 0; i < sweep.constraints.size(); ++i) {
    const auto parameters = family.parameters_of(sweep.constraints[i]);
    const std::size_t depth = parameters.empty() ? 0 : parameters.back() + 1;
    constraints_[depth].push_back(i);
    add_new(constrained_[depth], parameters);
    if (!parameters.empty()) need(parameters, parameters.back());
  }
  for (std::size_t i = 0; i < size(); ++i) {
    for (std::size_t depth = i + 1; depth <= needed_until[i]; ++depth)
      frontiers_[depth].push_back(i);
  }
}

Space::~Space() = default;

RandomSampler& Space::sampler() const {
  if (!sampler_) sampler_ = std::make_unique<RandomSampler>(*this);
  return *sampler_;
}

DomainValues Space::choices(const PartialPoint& pinned, std::size_t index, Scope& scope) const {
  const std::optional<Value>& only = pinned[index];
  if (only && !sweep_->narrowed[index]) return DomainValues(*only);
  const std::optional<DomainValues>& fixed = fixed_[index];
  DomainValues all =
      fixed ? *fixed
            : DomainValues(sweep_->family.parameters[index], sweep_->domains[index], scope);
  if (!only) return all;
  return all.contains(*only) ? DomainValues(*only) : DomainValues();
}

double Space::nominal_size(const PartialPoint& pinned, std::size_t index) const {
  const std::optional<DomainValues>& fixed = fixed_[index];
  return pinned[index] || !fixed ? 1 : static_cast<double>(fixed->size());
}

std::optional<std::size_t> Space::violated(std::size_t depth, Scope& scope) const {
  for (const std::size_t i : constraints_[depth]) {
    if (!scope.holds(sweep_->constraints[i])) return i;
  }
  return std::nullopt;
}

bool Space::holds(const PartialPoint& pinned, Scope& scope) const {
  for (std::size_t depth = 0; !violated(depth, scope); ++depth) {
    if (depth == size()) return true;
    if (!choices(pinned, depth, scope).contains(scope.parameter(depth))) break;
  }
  return false;
}

PartialPoint pin_problem(const Family& family, const Point& problem) {
  PartialPoint pinned(problem.begin(), problem.end());
  pinned.resize(family.parameters.size());
  return pinned;
}

}  // namespace ksweep::orchestrator
