#pragma once

#include <deque>
#include <map>

#include "orchestrator/schedule/interrupted_trials.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Hands out the finals. In the finals of a problem, the fastest configs of all implementations of
/// its operation are timed again in turns, on one GPU of the model that they ran on.
class RetimingSchedule {
 public:
  struct Assign {
    std::size_t worker;
    std::vector<Record> finalists;
  };
  /// The name of the operation of each family that the workers can run, by the family's name.
  using Operations = std::map<std::string, std::string>;

  /// The trial that each gain is measured against, by its family and the hash of its problem.
  using Baselines = std::map<std::pair<std::string, std::uint64_t>, TrialId>;

  /// `models` has each worker's device model. A baseline is in its final, however slow it is.
  RetimingSchedule(const Results& results, std::vector<std::string> models, Operations operations,
                   Baselines baselines = {});

  /// The finals to send now. When all that were sent are back, it looks through the results again,
  /// since a finalist that failed leaves its place to another.
  std::vector<Assign> assign();
  void finished(std::size_t worker);
  /// The worker gets nothing until it is admitted again, and its finals go to others.
  void dismiss(std::size_t worker);
  void admit(std::size_t worker) { absent_[worker] = false; }
  /// After `assign`: there is nothing left to time.
  [[nodiscard]] bool idle() const { return assigned_ == 0; }

  /// For how long the workers would be busy with the present finalists.
  [[nodiscard]] double estimate_s() const;

 private:
  using Finalists = std::vector<ProblemRanking::TimedTrial>;
  /// A device model, an operation and the hash of a problem.
  using Key = std::tuple<std::string, std::string, std::uint64_t>;
  struct Problem {
    std::string model;
    std::vector<const ProblemRanking*> rankings{};  ///< One for each implementation.
    std::vector<TrialId> baselines{};
  };

  const std::deque<Problem>& problems() const;
  /// Empty if the problem needs no final.
  [[nodiscard]] Finalists finalists(const Problem& problem) const;
  void refill();
  [[nodiscard]] bool has_worker(const std::string& model) const;

  const Results* results_;
  InterruptedTrials interrupted_;
  std::vector<std::string> models_;
  Operations operations_;
  Baselines baselines_;
  // `problems` extends these four as the results gain rankings.
  mutable std::deque<Problem> problems_;
  mutable std::map<Key, Problem*> problem_of_;
  mutable std::vector<const ProblemRanking*> unsorted_;
  mutable std::size_t rankings_seen_ = 0;
  std::map<std::string, std::deque<const Problem*>> queues_;  ///< By device model.
  std::vector<std::size_t> held_;
  std::vector<bool> absent_;
  std::size_t assigned_ = 0;
};

}  // namespace ksweep::orchestrator
