#include "rank_worker/supervisor/retiming_round.hpp"

#include <algorithm>

namespace ksweep::worker {

bool RetimingRound::advance_builds() {
  return std::ranges::all_of(finalists_,
                             [](Finalist& finalist) { return finalist.trial.advance_builds(); });
}

const PreparedTrial* RetimingRound::current() const {
  return turn_ < finalists_.size() * kFinalTurns ? &finalists_[turn_ % finalists_.size()].trial
                                                 : nullptr;
}

void RetimingRound::end_turn(const Outcome& outcome) {
  Finalist& finalist = finalists_[turn_ % finalists_.size()];
  finalist.status = outcome.status;
  finalist.samples_us.insert(finalist.samples_us.end(), outcome.samples_us.begin(),
                             outcome.samples_us.end());
  do {
    ++turn_;
  } while (current() != nullptr && !is_timed(finalists_[turn_ % finalists_.size()].status));
}

Retiming RetimingRound::result(const DeviceFacts& device) const {
  Retiming retiming;
  for (const auto& [trial, status, samples_us] : finalists_) {
    if (is_failure(status)) continue;
    Retiming::Entry entry{trial.task().trial.id};
    if (is_timed(status))
      entry = {entry.id, trial.credible_time_us(samples_us, device), samples_us};
    retiming.entries.push_back(std::move(entry));
  }
  return retiming;
}

}  // namespace ksweep::worker
