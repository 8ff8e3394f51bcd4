#pragma once

#include <list>

#include "rank_worker/measure/reference.hpp"
#include "rank_worker/measure/timing.hpp"

namespace ksweep {

/// Runs, checks and times trials on one device, and keeps recent problems' data there.
class Bench {
 public:
  Bench(Device& device, const DeviceFacts& facts, BinaryKey support, const Modules::Fetch& fetch,
        Announce announce);

  /// Throws an Error if the device faults.
  Outcome run(const Execute& job);
  bool gives_known_answer() { return support_.gives_known_answer(); }

 private:
  Outcome attempt(const Execute& job);
  bool is_intact(const ProblemData& data);
  Outcome over_limit(const Program& program, const Execute& job);
  /// Puts the job's data at the front of `problems_`, unless the reference fails.
  Outcome prepare(const Execute& job);
  void make_room(const Program& program);

  Support support_;
  Modules modules_;
  Stage stage_;
  Stage reference_stage_;  ///< For the extra checks, which must leave the kernel's buffers alone.
  Timer timer_;
  Announce announce_;
  std::list<ProblemData> problems_;  ///< The most recently used first.
};

}  // namespace ksweep
