#pragma once

#include "rank_worker/supervisor/prepared_trial.hpp"

namespace ksweep::worker {

/// One problem's finalists, which take turns so that a drift in clocks or temperature falls on
/// all of them alike.
class RetimingRound {
 public:
  void add(PreparedTrial finalist) { finalists_.push_back({std::move(finalist)}); }
  bool advance_builds();
  /// The finalist whose turn it is; null once the round is over.
  [[nodiscard]] const PreparedTrial* current() const;
  /// Ends the current turn. A finalist that does not pass takes no more turns.
  void end_turn(const Outcome& outcome);

  /// The times of the finalists that did not fail.
  [[nodiscard]] Retiming result(const DeviceFacts& device) const;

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
