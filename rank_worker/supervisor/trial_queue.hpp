#pragma once

#include <list>
#include <unordered_map>

#include "rank_worker/supervisor/prepared_trial.hpp"

namespace ksweep::worker {

/// The trials that a worker holds and has not started.
class TrialQueue {
 public:
  void add(PreparedTrial trial) { building_.push_back(std::move(trial)); }

  /// Takes out the trials that have nothing left to build.
  std::list<PreparedTrial> take_built();
  /// Queues one of those trials for the device.
  void add_runnable(PreparedTrial trial);
  /// Stays with the last problem while it can, since that one's data is certainly on the device.
  std::optional<PreparedTrial> take_runnable();

  /// Gives up at most `count` trials, first those on which the least work was done.
  std::vector<TrialId> give_back(std::size_t count);

  [[nodiscard]] std::size_t size() const { return building_.size() + runnable_count_; }

 private:
  PreparedTrial pop(std::list<std::uint64_t>::iterator problem);

  std::list<PreparedTrial> building_;
  std::unordered_map<std::uint64_t, std::list<PreparedTrial>> runnable_;  ///< By problem.
  std::list<std::uint64_t> order_;  ///< The keys of `runnable_`, oldest first.
  std::size_t runnable_count_ = 0;
};

}  // namespace ksweep::worker
