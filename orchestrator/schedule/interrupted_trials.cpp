#include "orchestrator/schedule/interrupted_trials.hpp"

namespace ksweep::orchestrator {
namespace {

constexpr std::size_t kDeathsBeforeAlone = 2;

}  // namespace

InterruptedTrials::InterruptedTrials(const Results& results) {
  for (const TrialStarted& started : results.interruptions()) {
    std::vector<TrialStarted>& deaths = deaths_[started.id];
    if (deaths.empty() || deaths.back().run != started.run) deaths.push_back(started);
  }
}

bool InterruptedTrials::must_run_alone(TrialId id) const {
  const auto found = deaths_.find(id);
  return found != deaths_.end() && found->second.size() >= kDeathsBeforeAlone;
}

std::optional<Record> InterruptedTrials::crash_record(const std::string& family,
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

std::vector<Record> InterruptedTrials::crashed_finalists(const Results& results) const {
  std::vector<Record> records;
  for (const auto& [id, deaths] : deaths_) {
    if (!deaths.back().finalist) continue;
    const Record passed = results.get(id);
    if (auto record = crash_record(passed.family, passed.trial))
      records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace ksweep::orchestrator
