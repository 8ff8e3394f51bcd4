#include "rank_worker/measure/timing.hpp"

#include <algorithm>
#include <numeric>

namespace ksweep {
namespace {

constexpr double kLoserRatio = 1.5;
constexpr double kEnoughUs = 250'000;
/// A stream takes about a thousand operations before a launch blocks, which the gate would not
/// survive.
constexpr std::size_t kOperationsPerRound = 256;
constexpr std::int64_t kCachesPerFlush = 3;

}  // namespace

std::int64_t samples_wanted(const TimingPolicy& policy, const std::vector<float>& taken_us) {
  const std::int64_t taken = std::ssize(taken_us);
  const std::int64_t least = std::min(policy.min_samples, policy.samples);
  if (taken < least) return least - taken;
  const bool clear_loser = *std::ranges::min_element(taken_us) > kLoserRatio * policy.best_us;
  const double spent_us = std::accumulate(taken_us.begin(), taken_us.end(), 0.0);
  if (clear_loser || spent_us >= kEnoughUs) return 0;
  const double affordable = (kEnoughUs - spent_us) / (spent_us / static_cast<double>(taken));
  return static_cast<std::int64_t>(
      std::min(static_cast<double>(policy.samples - taken), std::ceil(affordable)));
}

Timer::Timer(Support& support)
    : support_(&support),
      zeros_(support.device(),
             static_cast<std::size_t>(kCachesPerFlush *
                                      std::max<std::int64_t>(support.facts().cache_bytes, 4096))) {
  support.device().zero(zeros_.data(), zeros_.bytes());
  // A kernel's first launch may load it, which would wait for the gate.
  flush_cache();
  support.device().synchronize();
}

std::vector<float> Timer::measure(Stage& stage, const TimingPolicy& policy,
                                  const std::function<void(std::int64_t)>& announce) {
  const Program& program = stage.program();
  const std::size_t operations = program.launches.size() + (2 * program.buffers.size()) + 3;
  const std::size_t most = std::max<std::size_t>(kOperationsPerRound / operations, 1);
  // The check after the timings then shows that the timed executions wrote the outputs too.
  stage.rewind(true);
  std::vector<float> samples_us;
  while (const std::int64_t wanted = samples_wanted(policy, samples_us)) {
    const std::size_t count = std::min(static_cast<std::size_t>(wanted), most);
    announce(static_cast<std::int64_t>(count) + 1);
    time_round(stage, policy.warm, count, samples_us);
  }
  return samples_us;
}

void Timer::time_round(Stage& stage, bool warm, std::size_t count, std::vector<float>& samples_us) {
  Device& device = support_->device();
  const SharedFlag gate = device.gate_flag();
  if (gate.host != nullptr) {
    *gate.host = 0;
    support_->run("ks_gate", 1, gate.device);
  }
  if (warm && samples_us.empty()) stage.execute();
  for (std::size_t i = 0; i < count; ++i) {
    stage.rewind(false);
    if (!warm) flush_cache();
    device.mark(2 * i);
    stage.execute();
    device.mark((2 * i) + 1);
  }
  if (gate.host != nullptr) *gate.host = 1;
  device.synchronize();
  for (std::size_t i = 0; i < count; ++i)
    samples_us.push_back(device.elapsed_us(2 * i, (2 * i) + 1));
}

void Timer::flush_cache() {
  const auto words = static_cast<std::int64_t>(zeros_.bytes() / 16);
  support_->run("ks_flush", words, zeros_.data(), words);
}

}  // namespace ksweep
