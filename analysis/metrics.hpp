#pragma once

#include "analysis/families.hpp"
#include "common/family/scope.hpp"

namespace ksweep {

/// Evaluates the manifests' expressions for recorded trials, each on the device that ran it.
class Metrics {
 public:
  explicit Metrics(const Results& results) : results_(&results), families_(families_of(results)) {}

  [[nodiscard]] const Family& family(const std::string& name) const { return families_.at(name); }
  /// Valid until the next call.
  Scope& scope_at(const Record& record);
  /// Its family's metrics, and then the values of `slots`. NaN where an expression breaks, as for
  /// want of a fact, or gives no number.
  std::vector<double> of(const Record& record, std::span<const std::size_t> slots = {});

 private:
  const Results* results_;
  std::map<std::string, Family> families_;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Scope> scopes_;
};

}  // namespace ksweep
