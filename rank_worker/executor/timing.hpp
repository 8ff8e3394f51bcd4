#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

/// How many more samples to take before asking again; 0 once there are enough.
std::int64_t samples_wanted(const TimingPolicy& policy, const std::vector<float>& taken_us);

/// What launching an empty kernel adds to a pair of time stamps, from recent readings. On an H100
/// it is about 2 us, and moves by 0.2 us between processes and with the host's load.
class LaunchCost {
 public:
  static constexpr std::size_t kReadings = 128;

  void add(float reading_us);
  /// The mean of the middle half, since the device's clock has coarse steps.
  [[nodiscard]] float typical_us() const;
  /// Noise never takes a sample to zero.
  [[nodiscard]] std::vector<float> taken_from(std::vector<float> readings_us) const;

 private:
  std::deque<float> readings_us_;
};

/// Times a stage's program between two time stamps on the device. A gate kernel holds the stream
/// until both are queued, so the host's launch latency is not between them.
///
/// Each sample has a gate of its own. With several behind one gate, all but the last three read
/// up to 1 us longer on an H100. There a time also depends on the stream, and when cold on where
/// the buffers lie, by up to 0.4 us each. So the samples go through several of both.
class Timer {
 public:
  explicit Timer(CheckKernels& support);

  /// `announce(n)` is called before n executions. `between()` is called between two samples.
  std::vector<float> measure(WorkingBuffers& stage, const TimingPolicy& policy,
                             const std::function<void(std::int64_t)>& announce,
                             const std::function<void()>& between);
  /// Times one execution where the last one ran, which finds the pattern in shared memory.
  float time_in_place(WorkingBuffers& stage, device::SharedPattern unwritten);
  /// What was taken off the last samples.
  [[nodiscard]] float launch_us() const { return launch_cost_.typical_us(); }

 private:
  void gated(const std::function<void()>& queue);
  void time_launches(std::size_t count);
  float time_execution(WorkingBuffers& stage, const std::function<void()>& before);
  float take_sample(WorkingBuffers& stage, bool warm);

  CheckKernels* support_;
  Memory zeros_;
  LaunchCost launch_cost_;
};

}  // namespace ksweep::worker
