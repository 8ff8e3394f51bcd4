#pragma once

#include <list>
#include <unordered_map>

#include "rank_worker/supervisor/job.hpp"

namespace ksweep {

/// The trials that a worker holds and has not started.
class Backlog {
 public:
  void add(Job job) { building_.push_back(std::move(job)); }

  /// Takes out the jobs that have nothing left to build.
  std::list<Job> take_built();
  /// Queues one of those for the device.
  void add_runnable(Job job);
  /// Stays with the last problem while it can: that one's data is on the device for certain.
  std::optional<Job> take_runnable();

  /// Gives up at most `count` jobs, first those on which the least was spent.
  std::vector<TrialId> give_back(std::size_t count);

  [[nodiscard]] std::size_t size() const { return building_.size() + runnable_count_; }

 private:
  Job pop(std::list<std::uint64_t>::iterator problem);

  std::list<Job> building_;
  std::unordered_map<std::uint64_t, std::list<Job>> runnable_;  ///< By problem.
  std::list<std::uint64_t> order_;                              ///< Of the problems in `runnable_`.
  std::size_t runnable_count_ = 0;
};

}  // namespace ksweep
