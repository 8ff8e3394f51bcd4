#pragma once

#include <deque>
#include <map>

#include "orchestrator/schedule/interrupted_trials.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Deals the re-timing of each problem's finalists to workers with the right device model.
class RetimingSchedule {
 public:
  struct Deal {
    std::size_t worker;
    std::vector<Trial> finalists;
    std::string family{};
  };

  /// `models` has each worker's device model. They can run the `families`, or any if none is named.
  RetimingSchedule(const Results& results, std::vector<std::string> models,
                   std::vector<std::string> families = {});

  /// Once all that it dealt is back, it looks through the results again: a finalist that failed
  /// leaves its place to another.
  std::vector<Deal> deals();
  void finished(std::size_t worker);
  /// The worker gets nothing until it is admitted again. What it holds comes up anew.
  void dismiss(std::size_t worker);
  void admit(std::size_t worker) { absent_[worker] = false; }
  /// After `deals`: there is nothing to re-time.
  [[nodiscard]] bool idle() const { return dealt_ == 0; }

  /// For how long the workers would be busy with the present finalists.
  [[nodiscard]] double estimate_s() const;

 private:
  void refill();
  [[nodiscard]] bool has_worker(const std::string& model) const;

  const Results* results_;
  InterruptedTrials interrupted_;
  std::vector<std::string> models_, families_;
  std::map<std::string, std::deque<const ProblemRanking*>> queues_;  ///< By model.
  std::vector<std::size_t> held_;
  std::vector<bool> absent_;
  std::size_t dealt_ = 0;
};

}  // namespace ksweep::orchestrator
