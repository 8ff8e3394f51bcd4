#pragma once

#include <optional>
#include <unordered_map>

#include "results/results.hpp"

namespace ksweep::orchestrator {

/// The trials that were in flight when earlier jobs died. A trial in flight during two job deaths
/// is rerun with nothing else running. If the job dies again, the trial is recorded as `crash`.
class InterruptedTrials {
 public:
  explicit InterruptedTrials(const Results& results);

  [[nodiscard]] bool must_run_alone(TrialId id) const;
  /// The `crash` record of a trial that must not run again, under the rank that last ran it.
  [[nodiscard]] std::optional<Record> crash_record(const std::string& family,
                                                   const Trial& trial) const;

  /// The `crash` records of trials that passed, and then killed the job while they were retimed.
  [[nodiscard]] std::vector<Record> crashed_finalists(const Results& results) const;

 private:
  std::unordered_map<TrialId, std::vector<TrialStarted>> deaths_;  ///< At most one per run.
};

}  // namespace ksweep::orchestrator
