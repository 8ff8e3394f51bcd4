#pragma once

#include <map>

#include "common/family/scope.hpp"
#include "results/results.hpp"

namespace ksweep {

/// The families of a result file by name, each as the latest run that had it defined it.
std::map<std::string, Family> families_of(const Results& results);

/// What the families' passes were compared with, as in `checked against a Python reference`. It is
/// empty if they only describe imported results, or if the trials were only built.
std::string describe_checks(std::span<const Family> families);
std::string describe_checks(const Results& results);

/// The current trials, with another objective. An empty one is the time.
Results ranked_by(const Results& results, const std::string& objective);

/// The named family, or else the only one that is not a baseline. Throws if there is no such
/// family.
FamilyInfo choose_family(const Results& results, const std::optional<std::string>& name);

/// The family's name and the problem, without the parameters for which the manifest has one value.
std::string short_form(const Family& family, const Point& problem);

/// The problem's value of the parameter `type`, or an empty text if the family has none.
std::string type_of(const Family& family, const Point& problem);

/// The values of all the family's parameters: the problem's, and then the config's.
Point all_values(const Trial& trial);

/// Whether it is the whole text of a rocMLIR config, whose fields are the other parameters.
bool is_perf_config(const Parameter& parameter);

/// The indices of the problem parameters that vary or are constant over some problems. Those that
/// the manifest computes from others are left out.
struct ProblemParameters {
  ProblemParameters(const Family& family, std::span<const Point> problems);

  std::vector<std::size_t> varying, constant;
};

/// Evaluates the manifests' expressions for recorded trials, each on the device that ran it.
class Metrics {
 public:
  explicit Metrics(const Results& results) : results_(&results), families_(families_of(results)) {}

  [[nodiscard]] const std::map<std::string, Family>& families() const { return families_; }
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
