#pragma once

#include "engine/load_sweep.hpp"
#include "engine/transport/transport.hpp"
#include "orchestrator/orchestrator.hpp"

namespace ksweep::engine {

/// This process's part in running sweeps, alone or as one rank of an MPI job. Rank 0 calls `start`
/// and then `run`, or else `cancel`. The other ranks only call `run`, and get their work from it.
class SweepRunner {
 public:
  /// Starts MPI, and makes SIGINT, SIGTERM and SIGUSR1 stop the run in good order.
  SweepRunner();

  [[nodiscard]] bool is_rank0() const { return transport_.rank() == 0; }

  /// Opens or resumes the result file, which records the version and the command. Throws if the
  /// file cannot be used.
  void start(RunRequest request, const Path& output, std::string version, std::string command);
  /// Lets the other ranks leave without any work.
  void cancel();
  /// Runs this rank's worker, and on rank 0 the orchestrator too, until the run ends.
  void run();
  /// Has the results and tells how the run ended. Only rank 0 has one, after `start`.
  [[nodiscard]] const orchestrator::Orchestrator& orchestrator() const { return *orchestrator_; }
  /// Releases the result file, and ends every rank without waiting for it.
  [[noreturn]] void abort(int exit_status);

 private:
  void send_to_worker(std::size_t rank, const ToWorker& message);

  double started_s_;
  Transport transport_;
  std::unique_ptr<orchestrator::Orchestrator> orchestrator_;
};

}  // namespace ksweep::engine
