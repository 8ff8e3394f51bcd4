#include "common/support/hash.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"
#include "rank_worker/executor/timing.hpp"
#include "rank_worker/supervisor/binary_cache.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::worker::worker_test {
namespace {

namespace fs = std::filesystem;

class Cache : public ::testing::Test {
 public:
  [[nodiscard]] Path entry(BinaryKey key) const {
    return folder / "binaries-1" / (to_hex(key) + ".bin");
  }

  Folder folder;
  BinaryCache cache{folder / "", 3500};
  Binary binary{.code = std::string(1000, 'x')};
};

TEST_F(Cache, AnotherRankFindsWhatOneStored) {
  cache.store(1, binary);
  const BinaryCache other(folder / "", 3500);
  EXPECT_EQ(other.find(1).value().code, binary.code);
  EXPECT_FALSE(other.find(2));
}

TEST_F(Cache, ADamagedOrMisplacedEntryIsAMiss) {
  cache.store(1, binary);
  const std::string bytes = read_file(entry(1));
  write_file(entry(2), bytes);
  EXPECT_FALSE(cache.find(2));
  for (const std::string& damaged :
       {std::string(), bytes.substr(0, 500), replaced(bytes, "xx", "xy")}) {
    write_file(entry(1), damaged);
    EXPECT_FALSE(cache.find(1));
  }
  cache.store(1, binary);
  EXPECT_TRUE(cache.find(1));
}

TEST_F(Cache, PastItsBoundTheLeastRecentlyUsedGoes) {
  for (BinaryKey key = 1; key <= 3; ++key) {
    cache.store(key, binary);
    fs::last_write_time(entry(key), fs::last_write_time(entry(key)) - std::chrono::hours(10 - key));
  }
  EXPECT_TRUE(cache.find(1));
  cache.store(4, binary);
  for (BinaryKey key = 1; key <= 4; ++key) EXPECT_EQ(fs::exists(entry(key)), key != 2) << key;
}

TEST_F(Cache, ABoundOfZeroTurnsItOff) {
  BinaryCache off(folder / "off", 0);
  off.store(1, binary);
  EXPECT_FALSE(off.find(1));
  EXPECT_FALSE(fs::exists(folder / "off"));
}

TEST_F(Cache, AnUnusableFolderOnlyCostsBuilds) {
  BinaryCache broken(folder.write("file", ""), 3500);
  broken.store(1, binary);
  EXPECT_FALSE(broken.find(1));
  EXPECT_TRUE(contains(broken.warning(), "cannot be written"));
}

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

Buffer matrix(std::vector<Axis> axes) {
  return {.name = "C", .present = true, .axes = std::move(axes)};
}

TEST(Image, TheSecondGuardBandStartsRightAfterTheLastElement) {
  const Buffer buffer = matrix({{3, 10}, {5, 1}});
  const device::GuardLayout layout = guard_layout(buffer, false);
  EXPECT_EQ(layout.begin * 4, kGuardBytes);
  EXPECT_EQ(layout.end - layout.begin, 25);
  EXPECT_EQ(guarded_bytes(buffer), std::size_t{256 + (2 * kGuardBytes)});
}

TEST(Image, AxesThatContinueOneAnotherMerge) {
  const Buffer transposed = matrix({{5, 1}, {1, 999}, {3, 5}});
  EXPECT_EQ(view_of(transposed).axes, 1);
  EXPECT_EQ(view_of(transposed).elements, 15);
  EXPECT_FALSE(has_gaps(transposed));
  EXPECT_FALSE(has_gaps(matrix({{4, 0}, {5, 1}})));
  EXPECT_TRUE(has_gaps(matrix({{3, 6}, {5, 1}})));
  EXPECT_TRUE(has_gaps(matrix({{5, 2}})));
}

TEST(Image, AnOffsetIsNamedByItsIndicesWhereItHasAny) {
  const Buffer buffer = matrix({{3, 10}, {5, 1}});
  EXPECT_EQ((Texts{element_name(buffer, 23), element_name(buffer, 7), element_name(buffer, 25),
                   element_name(buffer, -1)}),
            (Texts{"C[2, 3]", "C + 7", "C + 25", "C - 1"}));
  EXPECT_EQ(element_name(matrix({{5, 1}, {3, 5}}), 7), "C[2, 1]");
}

TEST(Image, ElementsPrintAsNumbers) {
  using enum ElementType;
  EXPECT_EQ(
      (Texts{format_element(f16, 0xbe00), format_element(f16, 0x7c00), format_element(f16, 0x7e00),
             format_element(bf16, 0x3fc0), format_element(f32, 0x3e800000),
             format_element(i8, 0x80), format_element(u8, 0x80)}),
      (Texts{"-1.5", "inf", "nan", "1.5", "0.25", "-128", "128"}));
}

}  // namespace
}  // namespace ksweep::worker::worker_test
