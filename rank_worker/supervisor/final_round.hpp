#pragma once

#include "rank_worker/supervisor/job.hpp"

namespace ksweep {

/// One problem's finalists, which take turns so that a drift in clocks or temperature falls on
/// all of them alike.
class FinalRound {
 public:
  explicit FinalRound(std::vector<Job> finalists);

  [[nodiscard]] bool built();
  /// Whose turn it is; null once the round is over.
  [[nodiscard]] const Job* current() const;
  /// Ends the current turn. A finalist that does not pass takes no more turns.
  void take(const Outcome& outcome);

  /// The finalists that did not fail.
  [[nodiscard]] Final result(const DeviceFacts& device) const;

 private:
  struct Finalist {
    Job job;
    Status status = Status::pass;
    std::vector<float> samples_us{};
  };

  std::vector<Finalist> finalists_;
  std::size_t turn_ = 0;
};

}  // namespace ksweep
