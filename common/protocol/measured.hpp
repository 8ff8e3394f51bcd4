#pragma once

// Expressions that may use what was measured of a trial: the metrics and the objective. Their slots
// are the family's, then the measured quantities, then the family's metrics.

#include "common/family/scope.hpp"
#include "common/protocol/record.hpp"

namespace ksweep {

/// The measurement of how much of a trial's `run_s` went to a survey of a vendor's algorithms.
inline constexpr std::string_view kSurveyTime = "survey_s";

/// A name of the family's own hides a quantity of that name. Throws on an unknown name.
Expression measured_expression(const Family& family, std::string text, std::string origin);

/// Whether the expression needs the energy meter, directly or through a metric.
bool needs_energy(const Family& family, const Expression& expression);

/// NaN if the result is no finite number, as when something was not measured. The scope must be at
/// the record's trial.
double evaluate_measured(const Expression& expression, const Family& family, Scope& scope,
                         const Record& record);

/// What a family's trials are ranked by, and what must be measured for that and for its metrics.
class Objective {
 public:
  /// With an empty text, the objective is the time.
  Objective(const Family& family, const DeviceFacts& device, const std::string& text);

  [[nodiscard]] bool needs_energy() const { return needs_energy_; }
  /// Sets the measurements that derive from the record's others: `bytes`, `gbps` and `objective`.
  void complete(Record& record);

 private:
  const Family* family_;
  Scope scope_;
  std::optional<Expression> expression_;
  bool needs_energy_ = false;
};

/// For how long a trial held the device, apart from any survey.
inline double own_run_s(const Record& record) {
  return std::max(record.run_s - std::fmax(record.measured(kSurveyTime), 0.0), 0.0);
}

}  // namespace ksweep
