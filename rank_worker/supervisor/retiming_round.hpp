#pragma once

#include <algorithm>

#include "rank_worker/supervisor/prepared_trial.hpp"

namespace ksweep::worker {

/// One problem's finalists, which take turns so that a drift in clocks or temperature falls on
/// all of them alike.
class RetimingRound {
 public:
  void add(PreparedTrial finalist) { finalists_.push_back({std::move(finalist)}); }
  bool advance_builds() {
    return std::ranges::all_of(finalists_,
                               [](Finalist& finalist) { return finalist.trial.advance_builds(); });
  }

  /// The finalist whose turn it is; null once the round is over.
  [[nodiscard]] const PreparedTrial* current() const {
    return turn_ < finalists_.size() * kFinalTurns ? &finalists_[turn_ % finalists_.size()].trial
                                                   : nullptr;
  }

  /// Ends the current turn. A finalist that does not pass takes no more turns.
  void end_turn(const Outcome& outcome) {
    Finalist& finalist = finalists_[turn_ % finalists_.size()];
    finalist.status = outcome.status;
    finalist.samples_us.insert(finalist.samples_us.end(), outcome.samples_us.begin(),
                               outcome.samples_us.end());
    do {
      ++turn_;
    } while (current() != nullptr && !is_timed(finalists_[turn_ % finalists_.size()].status));
  }

  /// The times of the finalists that did not fail.
  [[nodiscard]] Retiming result(const DeviceFacts& device) const {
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

 private:
  struct Finalist {
    PreparedTrial trial;
    Status status = Status::pass;
    std::vector<float> samples_us{};
  };

  std::vector<Finalist> finalists_;
  std::size_t turn_ = 0;
};

}  // namespace ksweep::worker
