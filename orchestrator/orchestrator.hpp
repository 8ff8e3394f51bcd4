#pragma once

#include "common/support/clock.hpp"
#include "orchestrator/dispatcher.hpp"
#include "orchestrator/progress.hpp"
#include "orchestrator/publisher.hpp"
#include "orchestrator/schedule/rank_health.hpp"
#include "orchestrator/time_budget.hpp"

namespace ksweep::orchestrator {

/// The orchestrator's sources of time, which tests replace.
struct Clock {
  std::function<double()> now_s = ksweep::now_s;
  std::function<double()> unsuspended_s = ksweep::unsuspended_s;  ///< For judging silent ranks.
};

/// Rank 0's part of a run. It assigns devices to the workers, has trials dealt to them, collects
/// their records, enforces the time budget and has the result file published. Its owner's event
/// loop passes it each message, and calls `step` often.
class Orchestrator {
 public:
  enum class End : unsigned char {
    running,
    complete,  ///< Every trial is done, or the budget is spent.
    stopped,   ///< By a signal or the end of the Slurm job, with work remaining.
    error,
  };
  struct Invocation {
    std::string version;
    std::string command;
    Path output;
    double started_s;  ///< By `Clock::now_s`.
    std::size_t ranks;
    /// Picks the trials of earlier runs that are to be dropped from the file.
    std::function<bool(const Record&)> forget{};
  };

  /// Throws, having sent nothing, if the output cannot be used. Each sweep is of another family,
  /// the baselines come last, and the first sweep's options apply to the whole run.
  Orchestrator(std::vector<Sweep> sweeps, Invocation invocation, SendToWorker send,
               Clock clock = {});
  Orchestrator(const Orchestrator&) = delete;
  Orchestrator& operator=(const Orchestrator&) = delete;

  void handle(std::size_t rank, const FromWorker& message);
  void step();

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] End end() const { return end_; }
  /// Whether every worker has said `Goodbye`; if not, the job must be aborted.
  [[nodiscard]] bool all_left() const;
  [[nodiscard]] const Results& results() const { return results_; }

  [[nodiscard]] const RunOptions& options() const { return sweeps_.front().options; }

 private:
  /// Runs `action`, and turns an exception into an orderly stop.
  void stop_on_error(const auto& action);
  void load_results();
  void on_hello(std::size_t rank, const Hello& hello);
  void begin_run();
  void advance();
  void store_local_results();
  void check_heartbeats();
  void on_device_lost(std::size_t rank, const std::string& why);
  void reassign_work_of(std::size_t rank, RankHealth::State state, const std::string& why);
  void on_rank_recovered(std::size_t rank);
  void enforce_time_budget();
  void show_progress();
  void stop(End end, const std::string& message);
  void stop_on_signal(int signal);
  void finalize();
  [[nodiscard]] double search_deadline_s() const;
  /// What is left of the budget, less the time to write the file.
  [[nodiscard]] double usable_s() const { return budget_->left_s() - publisher_.duration_s(); }
  [[nodiscard]] double elapsed_s() const { return clock_.now_s() - invocation_.started_s; }

  std::vector<Sweep> sweeps_;
  Invocation invocation_;
  SendToWorker send_;
  Clock clock_;
  ResultStore store_;
  Results results_;
  Publisher publisher_;
  std::optional<TimeBudget> budget_;  ///< Set once the results are loaded.
  ProgressDisplay display_;
  std::vector<Hello> hellos_;
  RankHealth rank_health_;
  std::size_t hellos_received_ = 0;
  std::set<std::string> worker_errors_;  ///< Those that were printed.
  std::unique_ptr<TrialDispatcher> dispatcher_;

  double began_s_ = 0;
  double stopped_s_ = 0, next_heartbeat_check_s_ = 0;  ///< By `Clock::unsuspended_s`.
  std::size_t records_ = 0;  ///< How many the workers have sent in this run.
  std::size_t counted_ = 0;  ///< How many of those count toward `--trials`.
  bool begun_ = false;
  bool any_worker_ready_ =
      false;  ///< Until then the set-up is unproven, and the file is left alone.
  End end_ = End::running;
  bool done_ = false;
};

}  // namespace ksweep::orchestrator
