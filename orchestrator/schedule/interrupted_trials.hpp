#pragma once

#include <optional>
#include <unordered_map>

#include "results/results.hpp"

namespace ksweep::orchestrator {

/// The trials that were in flight when earlier jobs died. A trial in flight during two job deaths
/// is rerun with nothing else running. If the job dies again, the trial is recorded as `crash`.
class InterruptedTrials {
 public:
  explicit InterruptedTrials(const Results& results) {
    for (const TrialStarted& started : results.interruptions()) {
      std::vector<TrialStarted>& deaths = deaths_[started.id];
      if (deaths.empty() || deaths.back().run != started.run) deaths.push_back(started);
    }
  }

  [[nodiscard]] bool must_run_alone(TrialId id) const {
    const auto found = deaths_.find(id);
    return found != deaths_.end() && found->second.size() >= kDeathsBeforeAlone;
  }

  /// The `crash` record of a trial that must not run again, under the rank that last ran it.
  [[nodiscard]] std::optional<Record> crash_record(const std::string& family,
                                                   const Trial& trial) const {
    const auto found = deaths_.find(trial.id);
    if (found == deaths_.end() || found->second.size() <= kDeathsBeforeAlone) return std::nullopt;
    return Record{.family = family,
                  .trial = trial,
                  .outcome = {Status::crash,
                              "the whole job died three times while this trial ran, the last time "
                              "with no other trial running"},
                  .run = found->second.back().run,
                  .rank = found->second.back().rank};
  }

  /// The `crash` records of trials that passed, and then killed the job while they were retimed.
  [[nodiscard]] std::vector<Record> crashed_finalists(const Results& results) const {
    std::vector<Record> records;
    for (const auto& [id, deaths] : deaths_) {
      if (!deaths.back().finalist) continue;
      const Record passed = results.get(id);
      if (auto record = crash_record(passed.family, passed.trial))
        records.push_back(std::move(*record));
    }
    return records;
  }

 private:
  static constexpr std::size_t kDeathsBeforeAlone = 2;

  std::unordered_map<TrialId, std::vector<TrialStarted>> deaths_;  ///< At most one per run.
};

}  // namespace ksweep::orchestrator
