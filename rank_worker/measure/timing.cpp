#include "rank_worker/measure/timing.hpp"

#include <algorithm>
#include <numeric>

#include "common/support/statistics.hpp"

namespace ksweep {
namespace {

constexpr double kLoserRatio = 1.5;
constexpr double kContenderRatio = 1.15;
constexpr double kEnoughUs = 250'000;
/// Fewer say little about the spread.
constexpr std::int64_t kSamplesToJudge = 9;
/// The median's standard error, over the median.
constexpr double kPrecision = 0.001;
constexpr std::int64_t kCachesPerFlush = 3;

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

Timer::Timer(Support& support)
    : support_(&support),
      zeros_(support.device(),
             static_cast<std::size_t>(kCachesPerFlush *
                                      std::max<std::int64_t>(support.facts().cache_bytes, 4096))) {
  support.device().zero(zeros_.data(), zeros_.bytes());
  support.run("ks_flush", 1, zeros_.data(), std::int64_t{1});  // Shows that the kernels run.
  support.device().synchronize();
}

std::vector<float> Timer::measure(Stage& stage, const TimingPolicy& policy,
                                  const std::function<void(std::int64_t)>& announce) {
  // The check after the timings then shows that the timed executions wrote the outputs too.
  stage.rewind(true);
  std::vector<float> samples_us;
  while (const std::int64_t wanted = samples_wanted(policy, samples_us)) {
    announce(wanted + 1);
    if (policy.warm && samples_us.empty()) stage.execute();
    for (std::int64_t i = 0; i < wanted; ++i) samples_us.push_back(sample_us(stage, policy.warm));
  }
  return samples_us;
}

float Timer::sample_us(Stage& stage, bool warm) {
  Device& device = support_->device();
  const SharedFlag gate = device.gate_flag();
  if (!warm) stage.relocate();
  stage.rewind(false);
  if (gate.host != nullptr) {
    *gate.host = 0;
    support_->run("ks_gate", 1, gate.device);
  }
  const auto words = static_cast<std::int64_t>(zeros_.bytes() / 16);
  if (!warm) support_->run("ks_flush", words, zeros_.data(), words);
  device.mark(0);
  stage.execute();
  device.mark(1);
  if (gate.host != nullptr) *gate.host = 1;
  device.change_stream();
  return device.elapsed_us(0, 1);
}

}  // namespace ksweep
