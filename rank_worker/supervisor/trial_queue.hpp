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

  /// A problem's trials run together, since its data is then certainly on the device. Those that
  /// become runnable meanwhile wait for its next turn, or a search could starve all other problems.
  std::optional<PreparedTrial> take_runnable() {
    if (order_.empty()) return std::nullopt;
    if (left_in_turn_ == 0) left_in_turn_ = runnable_.at(order_.front()).size();
    const std::uint64_t problem = order_.front();
    --left_in_turn_;
    PreparedTrial trial = pop(order_.begin());
    if (left_in_turn_ == 0 && runnable_.contains(problem))
      order_.splice(order_.end(), order_, order_.begin());
    return trial;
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
      if (problem == order_.begin()) left_in_turn_ = 0;
      runnable_.erase(*problem);
      order_.erase(problem);
    }
    return trial;
  }

  std::list<PreparedTrial> building_;
  std::unordered_map<std::uint64_t, std::list<PreparedTrial>> runnable_;  ///< By problem.
  std::list<std::uint64_t> order_;  ///< The keys of `runnable_`, oldest first.
  std::size_t runnable_count_ = 0;
  std::size_t left_in_turn_ = 0;  ///< Of the first problem.
};

}  // namespace ksweep::worker
