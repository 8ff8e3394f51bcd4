#pragma once

#include <algorithm>

#include "common/protocol/measured.hpp"
#include "common/support/text.hpp"
#include "rank_worker/supervisor/prepared_trial.hpp"

namespace ksweep::worker {

/// One problem's finalists, which take turns so that a drift in clocks or temperature falls on
/// all of them alike.
class RetimingRound {
 public:
  /// Each finalist gets this many turns.
  explicit RetimingRound(std::size_t turns) : turns_each_(turns) {}

  void add(PreparedTrial finalist) { finalists_.push_back({std::move(finalist)}); }
  bool advance_builds() {
    return std::ranges::all_of(finalists_,
                               [](Finalist& finalist) { return finalist.trial.advance_builds(); });
  }

  /// The finalist whose turn it is; null once the round is over.
  [[nodiscard]] const PreparedTrial* current() const {
    return turn_ < finalists_.size() * turns_each_ ? &finalists_[turn_ % finalists_.size()].trial
                                                   : nullptr;
  }

  /// Ends the current turn. A finalist that does not pass takes no more turns.
  void end_turn(const Outcome& outcome) {
    Finalist& finalist = finalists_[turn_ % finalists_.size()];
    Outcome earlier = std::exchange(finalist.outcome, outcome);
    std::vector<float>& samples_us = finalist.outcome.samples_us;
    samples_us.insert(samples_us.begin(), earlier.samples_us.begin(), earlier.samples_us.end());
    // A measurement is the mean of the turns.
    ++finalist.turns;
    for (Measurement& now : finalist.outcome.measurements) {
      if (const Measurement* before = find_named(earlier.measurements, now.name))
        now.value = before->value + ((now.value - before->value) / finalist.turns);
    }
    do {
      ++turn_;
    } while (current() != nullptr &&
             !is_timed(finalists_[turn_ % finalists_.size()].outcome.status));
  }

  /// The times of the finalists that did not fail.
  [[nodiscard]] Retiming result(const DeviceFacts& device, std::span<Objective> objectives) const {
    Retiming retiming;
    for (const Finalist& finalist : finalists_) {
      if (is_failure(finalist.outcome.status)) continue;
      Retiming::Entry& entry =
          retiming.entries.emplace_back(Retiming::Entry{finalist.trial.task().trial.id});
      if (!is_timed(finalist.outcome.status)) continue;
      Record record = finalist.trial.record(finalist.outcome, device);
      objectives[finalist.trial.task().family].complete(record);
      entry = {entry.id, std::isnan(record.score()) ? NAN : record.time_us,
               record.outcome.samples_us, record.measured(kObjective)};
    }
    return retiming;
  }

 private:
  struct Finalist {
    PreparedTrial trial;
    Outcome outcome{};  ///< Of its last turn, with the samples of all.
    double turns = 0;
  };

  std::vector<Finalist> finalists_;
  std::size_t turns_each_;
  std::size_t turn_ = 0;
};

}  // namespace ksweep::worker
