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
  std::list<PreparedTrial> take_built() {
    std::list<PreparedTrial> built;
    for (auto trial = building_.begin(); trial != building_.end();) {
      const auto current = trial++;
      if (current->advance_builds()) built.splice(built.end(), building_, current);
    }
    return built;
  }

  /// Queues one of those trials for the device.
  void add_runnable(PreparedTrial trial) {
    std::list<PreparedTrial>& trials = runnable_[trial.problem_key()];
    if (trials.empty()) order_.push_back(trial.problem_key());
    trials.push_back(std::move(trial));
    ++runnable_count_;
  }

  /// Stays with the last problem while it can, since that one's data is certainly on the device.
  std::optional<PreparedTrial> take_runnable() {
    if (order_.empty()) return std::nullopt;
    return pop(order_.begin());
  }

  /// Gives up at most `count` trials, first those on which the least work was done.
  std::vector<TrialId> give_back(std::size_t count) {
    std::vector<TrialId> ids;
    for (; ids.size() < count && !building_.empty(); building_.pop_back())
      ids.push_back(building_.back().task().trial.id);
    while (ids.size() < count && !order_.empty())
      ids.push_back(pop(std::prev(order_.end())).task().trial.id);
    return ids;
  }

  [[nodiscard]] std::size_t size() const { return building_.size() + runnable_count_; }

 private:
  PreparedTrial pop(std::list<std::uint64_t>::iterator problem) {
    std::list<PreparedTrial>& trials = runnable_.at(*problem);
    PreparedTrial trial = std::move(trials.front());
    trials.pop_front();
    --runnable_count_;
    if (trials.empty()) {
      runnable_.erase(*problem);
      order_.erase(problem);
    }
    return trial;
  }

  std::list<PreparedTrial> building_;
  std::unordered_map<std::uint64_t, std::list<PreparedTrial>> runnable_;  ///< By problem.
  std::list<std::uint64_t> order_;  ///< The keys of `runnable_`, oldest first.
  std::size_t runnable_count_ = 0;
};

}  // namespace ksweep::worker
