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

/// Keeps the workers supplied, first with the searches' trials and then with the finals.
class TrialDispatcher {
 public:
  /// Draws the first trials and plans their launches, so that an empty space or a broken expression
  /// throws before any work. Constraints are evaluated for the first worker's device.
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

  /// Gives the rank's work to others. Its messages must not be passed here until it is admitted.
  void reassign_work_of(std::size_t rank);
  void admit(std::size_t rank);

  /// Starts no more trials, and turns to the finals.
  void start_finals();
  /// Sends the workers whatever work is ready. Returns true once everything is done. The finals are
  /// shortened to end within `left_s`.
  bool step(double left_s = INFINITY);
  /// The records, since the last call, of trials that ended on rank 0 without being run.
  std::vector<Record> take_local_results() { return std::exchange(local_results_, {}); }

  [[nodiscard]] bool retiming() const { return retiming_; }
  /// Whether the searches have ended because more trials are unlikely to pay.
  [[nodiscard]] bool settled() const;
  [[nodiscard]] const SpaceSize& space_size() const { return space_size_; }
  /// These three combine the values of all the families' searches.
  [[nodiscard]] double resumed() const;
  [[nodiscard]] double limit() const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] const RetimingSchedule& finals() const { return finals_; }

 private:
  struct FamilySearch {
    FamilySearch(const Sweep& sweep, const Results& results, const DeviceFacts& device,
                 std::size_t capacity);
    Space space;
    Planner planner;
    DefaultConfigs defaults;
    Search search;
  };

  /// Trials that go to the scheduler together, so that it can group them by binary and problem.
  struct Window {
    std::size_t size = 0, drawn = 0;
    double spent_s = 0;
    std::vector<Scheduler::Item> items{};
  };

  void sample();
  void fill_window();
  /// Ends a sweep whose search has given up, once the trials that it drew have ended.
  void end_if_stuck();
  /// How many trials to draw next; 0 while the workers have enough.
  [[nodiscard]] std::size_t window_size() const;
  /// Asks the search with the highest priority. Gives nothing if it has no trial or gives up.
  std::optional<Task> draw();
  std::optional<Record> result_without_running(const Task& task);
  Scheduler::Item enqueue(const Task& task);
  [[noreturn]] void fail_empty() const;
  [[nodiscard]] std::size_t family_index(const std::string& family) const;
  [[nodiscard]] bool scheduler_is_empty() const {
    return scheduler_.dealt() + scheduler_.undealt() == 0;
  }
  /// Adds the default config, and the time to beat on the rank's device model.
  Task complete_task(Task task, std::size_t rank);

  std::span<const Sweep> sweeps_;
  const Results* results_;
  std::int64_t run_;
  SendToWorker send_;
  std::vector<std::string> models_;
  std::size_t pipeline_capacity_;  ///< How many trials keep the compilers and devices busy.
  std::deque<FamilySearch> families_;
  SpaceSize space_size_;
  Scheduler scheduler_;
  RetimingSchedule finals_;
  /// The tasks that are drawn and not finished. Encoded, they take a tenth of the memory.
  std::unordered_map<TrialId, std::string> trials_;
  InterruptedTrials interrupted_;
  std::vector<Task> run_in_isolation_;  ///< Each waits until the scheduler is empty.
  bool isolating_ = false;  ///< An isolated trial is waiting or running, so nothing is drawn.
  std::vector<Record> local_results_;
  Window window_;
  std::size_t sampled_ = 0;
  bool slow_draws_ = false;       ///< If so, the drawn trials run before more are drawn.
  std::string sampling_failure_;  ///< Why no further trial can be drawn; else empty.
  bool retiming_ = false;
  bool finals_due_ = true;
};

}  // namespace ksweep::orchestrator
