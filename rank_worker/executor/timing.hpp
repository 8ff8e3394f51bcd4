#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

/// How many more samples to take before asking again; 0 once there are enough.
std::int64_t samples_wanted(const TimingPolicy& policy, const std::vector<float>& taken_us);

/// The time that launching an empty kernel adds between two events, from recent readings. On an
/// H100 it is about 2 us, and moves by 0.2 us between processes and with the host's load.
class LaunchCost {
 public:
  static constexpr std::size_t kReadings = 128;

  void add(float reading_us);
  /// The mean of the middle half, since the device's clock has coarse steps.
  [[nodiscard]] float typical_us() const;
  /// Subtracts the cost from each reading, but leaves enough that noise cannot make a sample zero.
  [[nodiscard]] std::vector<float> subtracted_from(std::vector<float> readings_us) const;

 private:
  std::deque<float> readings_us_;
};

/// Times a program between two events on the device. A gate kernel holds the stream until both are
/// queued, so the host's launch latency is not between them.
///
/// Each sample has a gate of its own. With several behind one gate, all but the last three read up
/// to 1 us longer on an H100. There a time also depends on the stream, and with a cold cache on the
/// buffers' addresses, by up to 0.4 us each. So the samples rotate through several of both.
class Timer {
 public:
  explicit Timer(CheckKernels& kernels);

  /// Calls `before_executions(n)` before each group of n executions, and `between()` between
  /// samples.
  std::vector<float> measure(WorkingBuffers& working, const TimingPolicy& policy,
                             const std::function<void(std::int64_t)>& before_executions,
                             const std::function<void()>& between);
  /// Takes one sample of other launches than the program's.
  float sample(WorkingBuffers& working, const TimingPolicy& policy,
               std::span<const Launch> launches);
  /// Times one execution at the last one's addresses, with this pattern in shared memory.
  float time_in_place(WorkingBuffers& working, device::SharedPattern unwritten);
  /// The launch cost that was subtracted from the last samples.
  [[nodiscard]] float launch_us() const { return launch_cost_.typical_us(); }
  /// Whether the trial's program has waited for the device, and so is timed without a gate.
  [[nodiscard]] bool waits_for_device() const { return waits_for_device_; }
  void start_trial() { waits_for_device_ = false; }

  /// Executes the program so that its outputs are right only if all its work would lie between a
  /// sample's events. Work that another stream starts too early finds zeros in the inputs, and what
  /// one writes too late is undone.
  void execute_within_stream(WorkingBuffers& working);

 private:
  void behind_gate(bool gated, const std::function<void()>& queue);
  void time_launches(std::size_t count);
  float time_execution(WorkingBuffers& working, std::span<const Launch> launches,
                       const std::function<void()>& before);
  float take_sample(WorkingBuffers& working, const TimingPolicy& policy,
                    std::span<const Launch> launches);

  CheckKernels* kernels_;
  Memory zeros_;
  LaunchCost launch_cost_;
  bool waits_for_device_ = false;
};

}  // namespace ksweep::worker
