#include "analysis/metrics.hpp"

namespace ksweep {

Scope& Metrics::scope_at(const Record& record) {
  Scope& scope = scopes_
                     .try_emplace({record.family, record.run, record.rank}, family(record.family),
                                  results_->worker(record).device)
                     .first->second;
  scope.set(record.trial.problem, record.trial.config);
  return scope;
}

std::vector<double> Metrics::of(const Record& record, std::span<const std::size_t> slots) {
  Scope& scope = scope_at(record);
  std::vector<double> values;
  const auto add = [&](auto compute) {
    try {
      const Value value = compute();
      values.push_back(value.is_number() ? value.real() : NAN);
    } catch (const Error&) {
      values.push_back(NAN);
    }
  };
  for (const Derived& metric : family(record.family).metrics)
    add([&] { return metric.expression.evaluate(scope); });
  for (const std::size_t slot : slots) add([&] { return scope.lookup(slot); });
  return values;
}

}  // namespace ksweep
