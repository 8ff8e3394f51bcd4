#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace ksweep::orchestrator {

/// What rank 0 knows of each rank's health. Times are in seconds, on the caller's clock.
class RankHealth {
 public:
  enum class State : unsigned char {
    starting,  ///< The rank has not yet sent `Hello`.
    working,
    stalled,  ///< The rank stopped sending, and has not yet dropped the trials that it held.
    retired,
    left,  ///< The rank has sent `Goodbye`.
  };

  RankHealth(std::size_t ranks, double now_s) : ranks_(ranks, {State::starting, now_s}) {}

  [[nodiscard]] State state(std::size_t rank) const { return ranks_[rank].state; }
  void set(std::size_t rank, State state) { ranks_[rank].state = state; }
  void heard(std::size_t rank, double now_s) { ranks_[rank].heard_s = now_s; }

  [[nodiscard]] std::size_t count(State state) const {
    return static_cast<std::size_t>(std::ranges::count(ranks_, state, &Rank::state));
  }
  /// The ranks in this state that have sent nothing since `since_s`.
  [[nodiscard]] std::vector<std::size_t> silent(State state, double since_s) const {
    std::vector<std::size_t> found;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
      if (ranks_[rank].state == state && ranks_[rank].heard_s < since_s) found.push_back(rank);
    }
    return found;
  }

 private:
  struct Rank {
    State state;
    double heard_s;
  };
  std::vector<Rank> ranks_;
};

}  // namespace ksweep::orchestrator
