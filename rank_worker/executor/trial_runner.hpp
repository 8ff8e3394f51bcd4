#pragma once

#include <list>

#include "rank_worker/executor/reference.hpp"
#include "rank_worker/executor/sensors.hpp"
#include "rank_worker/executor/timing.hpp"

namespace ksweep::worker {

/// Runs, checks and times trials on one device, and keeps recent problems' data there.
class TrialRunner {
 public:
  TrialRunner(Device& device, const DeviceFacts& facts, std::span<const BinaryKey> kernels,
              const Modules::Fetch& fetch, ReportPhase report_phase);

  /// Throws an Error if the device faults.
  Outcome run(const RunTrial& trial);
  bool passes_self_test() { return kernels_.passes_self_test(); }
  /// Frees what a run has left. In the next one, the same keys may stand for other code and data.
  void forget_run();

 private:
  Outcome attempt(const RunTrial& trial);
  bool is_intact(ProblemData& data);
  /// Puts the trial's data at the front of `problems_`, unless the reference fails.
  Outcome prepare(const RunTrial& trial);
  void make_room(const Program& program);

  Sensors sensors_;
  CheckKernels kernels_;
  Modules modules_;
  Launchers launchers_;
  WorkingBuffers working_;
  WorkingBuffers reference_working_;  ///< The extra checks must leave the kernel's buffers alone.
  Timer timer_;
  ReportPhase report_phase_;
  std::list<ProblemData> problems_;  ///< The most recently used first.
};

}  // namespace ksweep::worker
