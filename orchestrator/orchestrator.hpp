#pragma once

#include "orchestrator/dispatcher.hpp"
#include "orchestrator/progress.hpp"
#include "orchestrator/schedule/rank_health.hpp"
#include "results/result_store.hpp"

namespace ksweep::orchestrator {

/// Rank 0's part of a run: it greets and places the workers, collects their records, keeps the
/// budget and publishes the result file. Like the worker, it is driven by its owner's loop.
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
    double started_s;
    std::size_t ranks;
    /// Picks the trials of earlier runs that are to be dropped from the file.
    std::function<bool(const Record&)> forget{};
  };

  /// Throws, having sent nothing, if the output cannot be used. The sweeps are of different
  /// families, with the baselines last, and the first one's options hold for the run.
  Orchestrator(std::vector<Sweep> sweeps, Invocation invocation, SendToWorker send);

  void handle(std::size_t rank, const FromWorker& message);
  void step();

  [[nodiscard]] bool done() const { return done_; }
  [[nodiscard]] End end() const { return end_; }
  /// Whether every worker has said `Goodbye`; if not, the job must be aborted.
  [[nodiscard]] bool all_left() const;
  [[nodiscard]] const Results& results() const { return results_; }

  [[nodiscard]] const RunOptions& options() const { return sweeps_.front().options; }

 private:
  void guarded(const std::function<void()>& action);
  void greet(std::size_t rank, const Hello& hello);
  void begin();
  void advance();
  void keep_verdicts();
  void call_roll();
  void retire(std::size_t rank, const std::string& why);
  void dismiss(std::size_t rank, RankHealth::State state, const std::string& why);
  void readmit(std::size_t rank);
  void keep_budget();
  void show_progress();
  void publish();
  void stop(End end, const std::string& message);
  void stop_on_signal(int signal);
  void conclude();
  [[nodiscard]] double search_deadline_s() const;
  [[nodiscard]] double elapsed_s() const;

  std::vector<Sweep> sweeps_;
  Invocation invocation_;
  SendToWorker send_;
  ResultStore output_;
  double loading_since_s_;
  Results results_;
  ProgressDisplay display_;
  std::vector<Hello> hellos_;
  RankHealth rank_health_;
  std::size_t greeted_ = 0;
  std::set<std::string> troubles_;  ///< The workers' errors that were printed.
  std::unique_ptr<TrialDispatcher> dispatcher_;

  double budget_s_;
  double leave_s_;  ///< When to stop for the end of the Slurm job.
  double reserve_s_ = 0, reserve_due_s_ = 0;
  double began_s_ = 0;
  double stopped_s_ = 0, roll_call_due_s_ = 0;  ///< By `unsuspended_s`.
  double publish_due_s_ = 0, publish_took_s_ = 0;
  std::size_t records_ = 0, applied_ = 0;  ///< Of this run.
  bool begun_ = false;
  bool working_ = false;    ///< A worker has proved its set-up, so the file may be touched.
  bool published_ = false;  ///< At least once by this run.
  bool has_news_ = true;
  End end_ = End::running;
  bool done_ = false;
};

}  // namespace ksweep::orchestrator
