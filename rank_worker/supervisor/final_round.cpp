#include "rank_worker/supervisor/final_round.hpp"

#include <algorithm>

namespace ksweep {

FinalRound::FinalRound(std::vector<Job> finalists) {
  for (Job& job : finalists) finalists_.push_back({std::move(job)});
}

bool FinalRound::built() {
  return std::ranges::all_of(finalists_, [](Finalist& finalist) { return finalist.job.built(); });
}

const Job* FinalRound::current() const {
  return turn_ < finalists_.size() * kFinalTurns ? &finalists_[turn_ % finalists_.size()].job
                                                 : nullptr;
}

void FinalRound::take(const Outcome& outcome) {
  Finalist& finalist = finalists_[turn_ % finalists_.size()];
  finalist.status = outcome.status;
  finalist.samples_us.insert(finalist.samples_us.end(), outcome.samples_us.begin(),
                             outcome.samples_us.end());
  do {
    ++turn_;
  } while (current() != nullptr && !is_timed(finalists_[turn_ % finalists_.size()].status));
}

Final FinalRound::result(const DeviceFacts& device) const {
  Final final;
  for (const auto& [job, status, samples_us] : finalists_) {
    if (is_failure(status)) continue;
    Final::Entry entry{job.task().trial.id};
    if (is_timed(status)) entry = {entry.id, job.credible_time_us(samples_us, device), samples_us};
    final.entries.push_back(std::move(entry));
  }
  return final;
}

}  // namespace ksweep
