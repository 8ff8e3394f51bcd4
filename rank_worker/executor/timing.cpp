#include "rank_worker/executor/timing.hpp"

#include <numeric>
#include <thread>

#include "common/support/statistics.hpp"
#include "rank_worker/executor/gate.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

constexpr double kLoserRatio = 1.5;
constexpr double kContenderRatio = 1.15;
constexpr double kEnoughUs = 250'000;
/// Fewer samples say little about the spread.
constexpr std::int64_t kSamplesToJudge = 9;
/// Sampling stops when the median's relative standard error is below this.
constexpr double kPrecision = 0.001;
constexpr float kLeastKept = 0.25F;
constexpr std::int64_t kCachesPerFlush = 3;
/// The time that work on another stream gets to run ahead of a closed gate.
constexpr std::chrono::microseconds kHeadStart{500};

}  // namespace

std::int64_t samples_wanted(const TimingPolicy& policy, const std::vector<float>& taken_us) {
  const std::int64_t taken = std::ssize(taken_us);
  const std::int64_t least = std::min(policy.min_samples, policy.samples);
  if (taken < least) return least - taken;
  const bool clear_loser = *std::ranges::min_element(taken_us) > kLoserRatio * policy.best_us;
  const double spent_us = std::accumulate(taken_us.begin(), taken_us.end(), 0.0);
  if (clear_loser || spent_us >= kEnoughUs) return 0;
  const auto count = static_cast<double>(taken);
  if (taken >= kSamplesToJudge) {
    // For normal noise, a median's standard error is about the interquartile range over sqrt(n).
    const auto [median, spread] = summarise(taken_us);
    if (median > kContenderRatio * policy.best_us || spread <= kPrecision * std::sqrt(count))
      return 0;
  }
  const std::int64_t goal = std::min(policy.samples, std::max(kSamplesToJudge, 2 * taken));
  const double affordable = std::ceil((kEnoughUs - spent_us) / (spent_us / count));
  return static_cast<std::int64_t>(std::min(static_cast<double>(goal - taken), affordable));
}

void LaunchCost::add(float reading_us) {
  readings_us_.push_back(reading_us);
  if (readings_us_.size() > kReadings) readings_us_.pop_front();
}

float LaunchCost::typical_us() const {
  std::vector<float> sorted(readings_us_.begin(), readings_us_.end());
  std::ranges::sort(sorted);
  const std::ptrdiff_t cut = std::ssize(sorted) / 4;
  const float sum = std::accumulate(sorted.begin() + cut, sorted.end() - cut, 0.0F);
  return sum > 0 ? sum / static_cast<float>(std::ssize(sorted) - (2 * cut)) : 0;
}

std::vector<float> LaunchCost::subtracted_from(std::vector<float> readings_us) const {
  const float cost_us = typical_us();
  for (float& reading : readings_us) reading = std::max(reading - cost_us, kLeastKept * reading);
  return readings_us;
}

Timer::Timer(CheckKernels& kernels)
    : kernels_(&kernels),
      zeros_(kernels.device(),
             static_cast<std::size_t>(kCachesPerFlush *
                                      std::max<std::int64_t>(kernels.facts().cache_bytes, 4096))) {
  kernels.device().zero(zeros_.data(), zeros_.bytes());
  // A kernel's first launch may load it and wait for the device, so it must not be behind a gate.
  kernels.run("ks_flush", 1, zeros_.data(), std::int64_t{1});
  kernels.run("ks_nothing", 1);
  time_launches(LaunchCost::kReadings);
}

std::vector<float> Timer::measure(WorkingBuffers& working, const TimingPolicy& policy,
                                  const std::function<void(std::int64_t)>& before_executions,
                                  const std::function<void()>& between) {
  std::vector<float> readings_us;
  std::vector<float> samples_us;
  while (const std::int64_t wanted = samples_wanted(policy, samples_us)) {
    before_executions(wanted + 1);
    if (policy.warm && samples_us.empty()) working.execute();
    for (std::int64_t i = 0; i < wanted; ++i) {
      if (!readings_us.empty()) between();
      readings_us.push_back(take_sample(working, policy, working.program().launches));
    }
    time_launches(std::min(static_cast<std::size_t>(wanted / 2), LaunchCost::kReadings));
    samples_us = launch_cost_.subtracted_from(readings_us);
  }
  return samples_us;
}

void Timer::behind_gate(bool gated, const std::function<void()>& queue) {
  {
    std::optional<Gate> gate;
    if (gated) gate.emplace(*kernels_);
    queue();
    waits_for_device_ |= gate && gate->has_expired();
  }
  kernels_->device().change_stream();
}

void Timer::execute_within_stream(WorkingBuffers& working) {
  Device& device = kernels_->device();
  const std::vector<Buffer>& buffers = working.program().buffers;
  std::vector<Memory> in_time(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].present) device.zero(working.current(i), guarded_bytes(buffers[i]));
    if (buffers[i].is_output()) in_time[i] = Memory(device, guarded_bytes(buffers[i]));
  }
  device.synchronize();
  behind_gate(true, [&] {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].present) working.restore(i);
    }
    working.initialise_scratch();
    working.execute();
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].is_output())
        device.copy(in_time[i].data(), working.current(i), in_time[i].bytes());
    }
    std::this_thread::sleep_for(kHeadStart);
  });
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].is_output())
      device.copy(working.current(i), in_time[i].data(), in_time[i].bytes());
  }
}

void Timer::time_launches(std::size_t count) {
  Device& device = kernels_->device();
  for (std::size_t i = 0; i < count; ++i) {
    behind_gate(true, [&] {
      device.record_event(0);
      device.record_event(1);
      kernels_->run("ks_nothing", 1);
      device.record_event(2);
    });
    launch_cost_.add(device.elapsed_us(1, 2) - device.elapsed_us(0, 1));
  }
}

float Timer::time_in_place(WorkingBuffers& working, device::SharedPattern unwritten) {
  const float reading_us = time_execution(working, working.program().launches,
                                          [&] { kernels_->dirty_shared_memory(unwritten); });
  return launch_cost_.subtracted_from({reading_us}).front();
}

float Timer::sample(WorkingBuffers& working, const TimingPolicy& policy,
                    std::span<const Launch> launches) {
  return launch_cost_.subtracted_from({take_sample(working, policy, launches)}).front();
}

float Timer::take_sample(WorkingBuffers& working, const TimingPolicy& policy,
                         std::span<const Launch> launches) {
  if (policy.warm) return time_execution(working, launches, [] {});
  working.relocate();
  if (policy.dirty)
    return time_execution(working, launches,
                          [&] { kernels_->device().zero(zeros_.data(), zeros_.bytes()); });
  const auto words = static_cast<std::int64_t>(zeros_.bytes() / 16);
  return time_execution(working, launches,
                        [&] { kernels_->run("ks_flush", words, zeros_.data(), words); });
}

float Timer::time_execution(WorkingBuffers& working, std::span<const Launch> launches,
                            const std::function<void()>& before) {
  Device& device = kernels_->device();
  working.restore_outputs(false);
  // Each run of timed launches lies between two events.
  std::size_t events = 0;
  behind_gate(!waits_for_device_, [&] {
    for (const Launch& launch : launches) {
      if (launch.timed && events == 0) before();
      if (launch.timed == (events % 2 == 0)) device.record_event(events++);
      working.launch(launch);
    }
    if (events % 2 == 1) device.record_event(events++);
  });
  float reading_us = device.elapsed_us(0, 1);
  for (std::size_t i = 2; i < events; i += 2)
    reading_us += std::max(device.elapsed_us(i, i + 1) - launch_cost_.typical_us(), 0.0F);
  return reading_us;
}

}  // namespace ksweep::worker
