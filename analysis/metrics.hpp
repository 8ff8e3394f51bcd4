#pragma once

#include "analysis/families.hpp"
#include "common/model/scope.hpp"

namespace ksweep {

/// Evaluates the manifests' expressions for recorded trials, each on the device that ran it.
class Metrics {
 public:
  explicit Metrics(const Results& results) : results_(&results), families_(families_of(results)) {}

  [[nodiscard]] const Family& family(const std::string& name) const { return families_.at(name); }
  /// Valid until the next call.
  Scope& scope_at(const Record& record);
  /// One for each of its family's metrics; NaN where the expression breaks, as for want of a fact.
  std::vector<double> of(const Record& record);

 private:
  const Results* results_;
  std::map<std::string, Family> families_;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Scope> scopes_;
};

}  // namespace ksweep
