#include "rank_worker/executor/timing.hpp"

#include "tests/unit/fixtures.hpp"

namespace ksweep::worker::timing_test {
namespace {

/// How many samples a kernel gets whose times alternate between `time_us` and `noise` more.
std::size_t samples_taken(const TimingPolicy& policy, float time_us, float noise = 0.1F) {
  std::vector<float> taken;
  while (const std::int64_t wanted = samples_wanted(policy, taken)) {
    for (std::int64_t i = 0; i < wanted; ++i)
      taken.push_back(taken.size() % 2 == 0 ? time_us : time_us * (1 + noise));
  }
  return taken.size();
}

TEST(Timing, ANoisyContenderGetsEverySample) {
  EXPECT_EQ(samples_taken({.samples = 31, .min_samples = 3, .best_us = 10}, 10), 31U);
  EXPECT_EQ(samples_taken({.samples = 31, .min_samples = 3}, 100), 31U);
}

TEST(Timing, ASteadyKernelNeedsFewer) {
  EXPECT_LT(samples_taken({.samples = 31, .min_samples = 3}, 10, 0), 31U);
}

TEST(Timing, AClearLoserOrASlowKernelGetsTheMinimum) {
  EXPECT_EQ(samples_taken({.samples = 31, .min_samples = 3, .best_us = 10}, 20), 3U);
  EXPECT_EQ(samples_taken({.samples = 31, .min_samples = 3}, 1e6), 3U);
}

TEST(Timing, TheLimitWinsOverTheMinimum) {
  EXPECT_EQ(samples_taken({.samples = 1, .min_samples = 3}, 10), 1U);
}

TEST(Timing, TheTypicalRecentLaunchIsTakenOffButNeverEverything) {
  LaunchCost cost;
  for (const float reading : {2.0F, 3.0F, 0.0F, 90.0F}) cost.add(reading);
  EXPECT_EQ(cost.subtracted_from({12.5F, 2, 0}), (std::vector{10.0F, 0.5F, 0.0F}));
  for (std::size_t i = 0; i < LaunchCost::kReadings; ++i) cost.add(-1);
  EXPECT_EQ(cost.typical_us(), 0);
}

}  // namespace
}  // namespace ksweep::worker::timing_test
