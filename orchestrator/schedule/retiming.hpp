#pragma once

#include <deque>
#include <map>
#include <set>

#include "orchestrator/schedule/interrupted_trials.hpp"
#include "results/results.hpp"

namespace ksweep::orchestrator {

/// Hands out the finals. In the finals of a problem, the fastest configs of all implementations of
/// its operation are timed again in turns, on one GPU of the model that they ran on. If time is
/// short, every problem gets a shorter final, since a gain that no final has shown is seldom
/// served.
class RetimingSchedule {
 public:
  struct Assign {
    std::size_t worker;
    std::vector<Record> finalists;
    std::size_t turns;
  };
  /// The name of the operation of each family that the workers can run, by the family's name.
  using Operations = std::map<std::string, std::string>;

  /// The trial that each gain is measured against, by its family and the hash of its problem.
  using Baselines = std::map<std::pair<std::string, std::uint64_t>, TrialId>;
  /// How often the application calls each problem, by the same key.
  using Calls = std::map<std::pair<std::string, std::uint64_t>, double>;

  /// `models` has each worker's device model. A baseline is in its final, however slow it is.
  RetimingSchedule(const Results& results, std::vector<std::string> models, Operations operations,
                   Baselines baselines = {}, Calls calls = {});

  /// The finals to send now. When all that were sent are back, it looks through the results again,
  /// since a finalist that failed leaves its place to another. All should end within `left_s`.
  std::vector<Assign> assign(double left_s = INFINITY);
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
    double calls = 0;
  };
  struct Waiting {
    const Problem* problem;
    double whole_s;  ///< How long its final would take without shortening.
  };
  /// The finals that wait for the workers of one device model.
  struct Queue {
    std::deque<Waiting> problems{};
    double whole_s = 0;

    void pop() {
      whole_s -= problems.front().whole_s;
      problems.pop_front();
    }
  };

  const std::deque<Problem>& problems() const;
  /// Empty if the problem needs no final.
  [[nodiscard]] Finalists finalists(const Problem& problem) const;
  /// The baselines, and the best config of each implementation that may win. No final omits them.
  [[nodiscard]] static Finalists leaders(const Problem& problem, Finalists finalists);
  /// For how long one turn of each of these finalists holds the device.
  [[nodiscard]] double round_s(const Problem& problem, const Finalists& trials) const;
  [[nodiscard]] double whole_s(const Problem& problem) const;
  /// The share of their whole length that the finals of a device model can have within `left_s`.
  [[nodiscard]] double affordable_share(const std::string& model, double left_s) const;
  Assign plan(std::size_t worker, const Waiting& waiting, double share);
  void refill();
  [[nodiscard]] bool has_worker(const std::string& model) const;

  const Results* results_;
  InterruptedTrials interrupted_;
  std::vector<std::string> models_;
  Operations operations_;
  Baselines baselines_;
  Calls calls_;
  // `problems` extends these four as the results gain rankings.
  mutable std::deque<Problem> problems_;
  mutable std::map<Key, Problem*> problem_of_;
  mutable std::vector<const ProblemRanking*> unsorted_;
  mutable std::size_t rankings_seen_ = 0;
  std::map<std::string, Queue> queues_;   ///< By device model.
  std::set<const Problem*> shortened_;    ///< Those that were sent without some of their finalists.
  std::vector<std::deque<double>> held_;  ///< By worker, the planned length of each of its finals.
  std::vector<bool> absent_;
  std::size_t assigned_ = 0;
};

}  // namespace ksweep::orchestrator
