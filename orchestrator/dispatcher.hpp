#pragma once

#include <functional>

#include "common/plan/planner.hpp"
#include "common/protocol/rank_messages.hpp"
#include "orchestrator/schedule/interrupted_trials.hpp"
#include "orchestrator/schedule/retiming.hpp"
#include "orchestrator/schedule/scheduler.hpp"
#include "orchestrator/search/search.hpp"
#include "orchestrator/space/default_configs.hpp"

namespace ksweep::orchestrator {

using SendToWorker = std::function<void(std::size_t rank, const ToWorker&)>;

/// Keeps the workers supplied: with the search's trials, and then with the finalists.
class TrialDispatcher {
 public:
  /// Samples the first trials and evaluates their launches, so that an empty space or a broken
  /// expression throws before any work. The space is cut for the first worker's device.
  TrialDispatcher(std::span<const Sweep> sweeps, const Results& results,
                  const std::vector<WorkerInfo>& workers, SendToWorker send);

  void on(std::size_t rank, const WorkRequest& request) {
    scheduler_.request(rank, request.trials);
  }
  void on(std::size_t rank, const RecalledTrials& returned) {
    scheduler_.returned(rank, returned.ids);
  }
  void on(std::size_t rank, const Record& record);
  void on(std::size_t rank, const Retiming& final);

  /// Deals what the rank holds to others. Its messages must not come here until it is admitted.
  void dismiss(std::size_t rank);
  void admit(std::size_t rank);

  /// Starts no more trials, and turns to the finalists.
  void close_sweep();
  /// Deals what can be dealt. True once everything is done.
  bool step();
  /// The trials that have ended without a worker, since the last call.
  std::vector<Record> take_verdicts() { return std::exchange(verdicts_, {}); }

  [[nodiscard]] bool retiming() const { return closed_; }
  [[nodiscard]] const SpaceSize& space_size() const { return census_; }
  /// These three are the sums of the searches' own.
  [[nodiscard]] double resumed() const;
  [[nodiscard]] double limit() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] const RetimingSchedule& finals() const { return finals_; }

 private:
  /// One family's sweep.
  struct Part {
    Part(const Sweep& sweep, const Results& results, const DeviceFacts& device, std::size_t width);
    Space space;
    Planner planner;
    DefaultConfigs references;
    Search search;
  };

  void sample();
  /// Once the trials that were drawn have ended, ends a sweep whose search has given up.
  void end_if_stuck();
  /// How many trials to draw now.
  [[nodiscard]] std::size_t wanted() const;
  /// From the most urgent search. Nothing if that gives up.
  std::optional<Task> draw();
  std::optional<Record> verdict_on(const Task& task);
  Scheduler::Item take_on(const Task& task);
  [[noreturn]] void fail_empty() const;
  [[nodiscard]] std::size_t part_of(const std::string& family) const;
  Task for_rank(Task task, std::size_t rank);

  std::span<const Sweep> sweeps_;
  const Results* results_;
  std::int64_t run_;
  SendToWorker send_;
  std::vector<std::string> models_;
  std::size_t width_;  ///< How many trials keep the compilers and devices busy.
  std::deque<Part> parts_;
  SpaceSize census_;
  Scheduler scheduler_;
  RetimingSchedule finals_;
  /// Sampled and not finished, in their byte form, which is a tenth of the size.
  std::unordered_map<TrialId, std::string> trials_;
  InterruptedTrials interrupted_;
  std::vector<Task> alone_;  ///< Each waits until no other trial is left in the scheduler.
  bool one_alone_ = false;   ///< One of those is waiting or running, so nothing is sampled.
  std::vector<Record> verdicts_;
  std::size_t sampled_ = 0;
  bool slow_draws_ = false;  ///< So those that were drawn run before more are sought.
  std::string gave_up_;      ///< Why no further trial can be drawn, if so.
  bool closed_ = false;
  bool finals_due_ = true;
};

}  // namespace ksweep::orchestrator
