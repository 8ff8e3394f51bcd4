#pragma once

#include <functional>
#include <vector>

#include "rank_worker/measure/stage.hpp"

namespace ksweep {

/// How many more samples to take before asking again; 0 once there are enough.
std::int64_t samples_wanted(const TimingPolicy& policy, const std::vector<float>& taken_us);

/// Times a stage's program between two time stamps on the device. A gate kernel holds the stream
/// until both are queued, so the host's launch latency is not between them.
///
/// Each sample has a gate of its own. With several behind one gate, all but the last three read
/// up to 1 us longer on an H100. There a time also depends on the stream, and when cold on where
/// the buffers lie, by up to 0.4 us each. So the samples go through several of both.
class Timer {
 public:
  explicit Timer(Support& support);

  /// `announce(n)` is called before n executions.
  std::vector<float> measure(Stage& stage, const TimingPolicy& policy,
                             const std::function<void(std::int64_t)>& announce);

 private:
  float sample_us(Stage& stage, bool warm);

  Support* support_;
  Memory zeros_;
};

}  // namespace ksweep
