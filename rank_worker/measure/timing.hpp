#pragma once

#include <functional>
#include <vector>

#include "rank_worker/measure/stage.hpp"

namespace ksweep {

/// How many more samples to take; 0 once there are enough.
std::int64_t samples_wanted(const TimingPolicy& policy, const std::vector<float>& taken_us);

/// Times a stage's program between two time stamps on the device. A gate kernel holds the stream
/// until a whole round of samples is queued, so the host's launch latency is not in them.
class Timer {
 public:
  explicit Timer(Support& support);

  /// `announce(n)` is called before n executions are queued.
  std::vector<float> measure(Stage& stage, const TimingPolicy& policy,
                             const std::function<void(std::int64_t)>& announce);

 private:
  void time_round(Stage& stage, bool warm, std::size_t count, std::vector<float>& samples_us);
  void flush_cache();

  Support* support_;
  Memory zeros_;
};

}  // namespace ksweep
