#pragma once

#include "analysis/families.hpp"
#include "common/family/scope.hpp"

namespace ksweep {

/// Evaluates the manifests' expressions for recorded trials, each on the device that ran it.
class Metrics {
 public:
  explicit Metrics(const Results& results) : results_(&results), families_(families_of(results)) {}

  [[nodiscard]] const Family& family(const std::string& name) const { return families_.at(name); }
  /// A scope with the trial's values, which is valid until the next call.
  Scope& scope_at(const Record& record);
  /// The values of the family's metrics, and then those of `slots`. A value is NaN if it is not a
  /// number or cannot be computed, as when a device fact is missing.
  std::vector<double> of(const Record& record, std::span<const std::size_t> slots = {});

 private:
  const Results* results_;
  std::map<std::string, Family> families_;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, Scope> scopes_;
};

}  // namespace ksweep
