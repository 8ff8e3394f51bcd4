#pragma once

#include "engine/load_sweep.hpp"
#include "engine/transport/transport.hpp"
#include "orchestrator/orchestrator.hpp"
#include "rank_worker/supervisor/platform.hpp"

namespace ksweep::engine {

/// This process's part in running sweeps, alone or as one rank of a job. For each run, rank 0 calls
/// `start` and then `run`, or else `cancel`. The other ranks only call `run`, and get their work
/// from it.
class SweepRunner {
 public:
  /// Starts or joins the job, and makes SIGINT, SIGTERM and SIGUSR1 stop a run in good order.
  SweepRunner(Ranks ranks, worker::Platform& platform);

  [[nodiscard]] bool is_rank0() const { return transport_.rank() == 0; }
  [[nodiscard]] const Transport& transport() const { return transport_; }

  /// Opens or resumes the result file, which records the version and the command. Throws if the
  /// file cannot be used.
  void start(RunRequest request, const Path& output, std::string version, std::string command);
  /// What rank 0 has done so far does not count against the run's budget.
  void restart_clock();
  /// Lets the other ranks leave without any work.
  void cancel();
  /// Runs this rank's worker, and on rank 0 the orchestrator too, until the run ends.
  void run();
  /// Has the results and tells how the run ended. Only rank 0 has one, after `start`.
  [[nodiscard]] const orchestrator::Orchestrator& orchestrator() const { return *orchestrator_; }
  /// Between two runs: gives every rank the value that rank 0 passes. Rank 0 first releases the
  /// result file, and the next run's time starts now.
  int broadcast(int value);
  /// Releases the result file, and ends every rank without waiting for it.
  [[noreturn]] void abort(int exit_status);

 private:
  void send_to_worker(std::size_t rank, const ToWorker& message);
  std::string await(Transport::Port port);

  double started_s_;
  Transport transport_;
  worker::Platform* platform_;
  std::unique_ptr<orchestrator::Orchestrator> orchestrator_;
};

}  // namespace ksweep::engine
