#pragma once

#include <optional>
#include <unordered_map>

#include "results/results.hpp"

namespace ksweep::orchestrator {

/// The trials that were in flight when earlier jobs died. Once is chance. After twice a trial runs
/// alone, and a death then is its own doing.
class InterruptedTrials {
 public:
  explicit InterruptedTrials(const Results& results);

  [[nodiscard]] bool must_run_alone(TrialId id) const;
  /// The `crash` of a trial that is not to run again, in the name of the rank that last had it.
  [[nodiscard]] std::optional<Record> verdict(const std::string& family, const Trial& trial) const;

  /// The same for the finalists, which passed once.
  [[nodiscard]] std::vector<Record> verdicts_on_finalists(const Results& results) const;

 private:
  std::unordered_map<TrialId, std::vector<TrialStarted>> deaths_;  ///< One for each run.
};

}  // namespace ksweep::orchestrator
