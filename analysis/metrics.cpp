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

std::vector<double> Metrics::of(const Record& record) {
  Scope& scope = scope_at(record);
  std::vector<double> values;
  for (const Derived& metric : family(record.family).metrics) {
    try {
      values.push_back(metric.expression.evaluate(scope).real());
    } catch (const Error&) {
      values.push_back(NAN);
    }
  }
  return values;
}

}  // namespace ksweep
