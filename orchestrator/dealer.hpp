#pragma once

#include <functional>

#include "common/model/planner.hpp"
#include "common/protocol/rank_messages.hpp"
#include "orchestrator/schedule/finals.hpp"
#include "orchestrator/schedule/scheduler.hpp"
#include "orchestrator/schedule/suspects.hpp"
#include "orchestrator/search/search.hpp"
#include "orchestrator/space/reference_configs.hpp"

namespace ksweep {

using SendToWorker = std::function<void(std::size_t rank, const ToWorker&)>;

/// Keeps the workers supplied: with the search's trials, and then with the finalists.
class Dealer {
 public:
  /// Samples the first trials and evaluates their launches, so that an empty space or a broken
  /// expression throws before any work. The space is cut for the first worker's device.
  Dealer(const Sweep& sweep, const Results& results, const std::vector<WorkerInfo>& workers,
         SendToWorker send);

  void on(std::size_t rank, const Request& request) { scheduler_.request(rank, request.trials); }
  void on(std::size_t rank, const Returned& returned) { scheduler_.returned(rank, returned.ids); }
  void on(std::size_t rank, const Record& record);
  void on(std::size_t rank, const Final& final);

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
  [[nodiscard]] const Census& census() const { return census_; }
  [[nodiscard]] const Search& search() const { return search_; }
  [[nodiscard]] const FinalsSchedule& finals() const { return finals_; }

 private:
  void sample();
  std::optional<Record> verdict_on(const Trial& trial);
  Scheduler::Item take_on(const Trial& trial);
  [[noreturn]] void fail_empty() const;
  Task task_of(Trial trial, std::size_t rank);

  const Sweep* sweep_;
  const Results* results_;
  std::int64_t run_;
  SendToWorker send_;
  std::vector<std::string> models_;
  Space space_;
  Census census_;
  Planner planner_;
  ReferenceConfigs references_;
  Search search_;
  Scheduler scheduler_;
  FinalsSchedule finals_;
  /// Sampled and not finished, in their byte form, which is a tenth of the size.
  std::unordered_map<TrialId, std::string> trials_;
  Suspects suspects_;
  std::vector<Trial> alone_;  ///< Each waits until no other trial is left in the scheduler.
  bool one_alone_ = false;    ///< One of those is waiting or running, so nothing is sampled.
  std::vector<Record> verdicts_;
  std::size_t sampled_ = 0;
  bool closed_ = false;
  bool finals_due_ = true;
};

}  // namespace ksweep
