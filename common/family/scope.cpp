#include "common/family/scope.hpp"

#include <cmath>

namespace ksweep {
namespace {

/// Already names its place, so enclosing expressions pass it on.
class ExplainedError : public Error {
 public:
  using Error::Error;
};

}  // namespace

Scope::Scope(const Family& family, const DeviceFacts& device)
    : family_(&family),
      first_parameter_(device_facts().size()),
      first_derived_(first_parameter_ + family.parameters.size()),
      derived_(family.derived.size()),
      dependents_(family.parameters.size()) {
  for (const DeviceFact& fact : device_facts()) values_.push_back(fact.get(device));
  values_.resize(first_derived_);
  for (std::size_t i = 0; i < family.derived.size(); ++i) {
    for (const std::size_t index : family.derived[i].parameters) dependents_[index].push_back(i);
  }
}

void Scope::set(std::size_t parameter, const Value& value) {
  Value& held = values_[first_parameter_ + parameter];
  if (held.is_same(value)) return;
  held = value;
  for (const std::size_t i : dependents_[parameter]) derived_[i].reset();
}

void Scope::set(const Point& problem, const Point& config) {
  for (std::size_t i = 0; i < problem.size(); ++i) set(i, problem[i]);
  for (std::size_t i = 0; i < config.size(); ++i) set(problem.size() + i, config[i]);
}

const Value& Scope::lookup(std::size_t slot) {
  if (slot < first_derived_) return values_[slot];
  std::optional<Value>& known = derived_[slot - first_derived_];
  if (known) return *known;
  const Expression& expression = family_->derived[slot - first_derived_].expression;
  return known.emplace(evaluate(expression, [](Value value) { return value; }));
}

bool Scope::holds(const Expression& expression) {
  return evaluate(expression, [](const Value& value) { return value.truthy(); });
}

std::int64_t Scope::integer(const Expression& expression) {
  return evaluate(expression, [](const Value& value) { return value.integer(); });
}

double Scope::real(const Expression& expression) {
  return evaluate(expression, [](const Value& value) { return value.real(); });
}

double Scope::flops() {
  if (!family_->operation.flops) return NAN;
  return evaluate(*family_->operation.flops, [](const Value& value) {
    const double count = value.real();
    if (count < 0 || !std::isfinite(count))
      fail("flops is {}, but it counts operations, so it must be 0 or more", value.str());
    return count;
  });
}

Point Scope::point(std::size_t first, std::size_t last) {
  Point values;
  values.reserve(last - first);
  for (std::size_t i = first; i < last; ++i) values.push_back(parameter(i));
  return values;
}

void Scope::explain(const Expression& expression, const Error& error) {
  if (dynamic_cast<const ExplainedError*>(&error) != nullptr) throw ExplainedError(error.what());
  std::string where;
  for (const std::size_t i : family_->parameters_of(expression)) {
    where += fmt::format("{} {}={}", where.empty() ? " with" : "", family_->parameters[i].name,
                         parameter(i).str());
  }
  throw ExplainedError(fmt::format("{}: in \"{}\"{}: {}", expression.origin(), expression.text(),
                                   where, error.what()));
}

}  // namespace ksweep
