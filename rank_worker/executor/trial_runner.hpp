#pragma once

#include <list>

#include "rank_worker/executor/reference.hpp"
#include "rank_worker/executor/timing.hpp"

namespace ksweep::worker {

/// Runs, checks and times trials on one device, and keeps recent problems' data there.
class TrialRunner {
 public:
  TrialRunner(Device& device, const DeviceFacts& facts, BinaryKey support,
              const Modules::Fetch& fetch, Announce announce);

  /// Throws an Error if the device faults.
  Outcome run(const RunTrial& job);
  bool gives_known_answer() { return support_.gives_known_answer(); }

 private:
  Outcome attempt(const RunTrial& job);
  bool is_intact(ProblemData& data);
  /// Puts the job's data at the front of `problems_`, unless the reference fails.
  Outcome prepare(const RunTrial& job);
  void make_room(const Program& program);

  CheckKernels support_;
  Modules modules_;
  Launchers launchers_;
  WorkingBuffers stage_;
  WorkingBuffers reference_stage_;  ///< The extra checks must leave the kernel's buffers alone.
  Timer timer_;
  Announce announce_;
  std::list<ProblemData> problems_;  ///< The most recently used first.
};

}  // namespace ksweep::worker
