#include "orchestrator/space/instances.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/support/random.hpp"
#include "common/support/text.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::instance_subset_test {
namespace {

/// Half of a space of five parameters, with a rare value among them.
Texts some_configs(Random& random) {
  Texts lines{fmt::format("A=rare{} B=0 C=0 D=0 E=0", random.next())};
  for (int i = 0; i < 1024; ++i) {
    if (random.below(2) == 0)
      lines.push_back(fmt::format("A={} B={} C={} D={} E={}", i % 4, i / 4 % 4, i / 16 % 4,
                                  i / 64 % 4, i / 256));
  }
  return lines;
}

std::set<std::string> values_in(const Texts& lines) {
  std::set<std::string> values;
  for (const std::string& line : lines) {
    for (const std::string_view word : words(line)) values.emplace(word);
  }
  return values;
}

TEST(InstanceSubset, CoversEveryValueWithAboutItsShareAndOutlastsAdditions) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const Texts lines = some_configs(random);
    const Texts picks = covering_subset(lines, 0.2);
    EXPECT_EQ(values_in(picks), values_in(lines));
    EXPECT_NEAR(static_cast<double>(picks.size()) / static_cast<double>(lines.size()), 0.2, 0.05);

    Texts more = some_configs(random);
    more.insert(more.end(), lines.begin(), lines.end());
    const Texts later = covering_subset(more, 0.2);
    const auto kept = std::ranges::count_if(
        picks, [&](const std::string& line) { return std::ranges::count(later, line) == 1; });
    EXPECT_GE(10 * kept, 9 * std::ssize(picks));
  }
}

TEST(InstanceSubset, IsNeverEmptyAndAtMostAll) {
  for (const Texts& lines : {Texts{"A=1"}, Texts{"first", "second"}, Texts{"v2:64,64"}}) {
    EXPECT_EQ(covering_subset(lines, 1e-9).size(), 1U);
    EXPECT_EQ(covering_subset(lines, 1), lines);
  }
}

TEST(InstanceSubset, TakesAClassAndEachOfItsArgumentsAsValues) {
  Texts lines;
  for (int i = 0; i < 400; ++i)
    lines.push_back(fmt::format("Common<{},Seq({},2),{}>", i % 8, i / 8 % 5, i / 40));
  const Texts rare{"Rare<0,Seq(0,2),0>", "Common<0, Seq(0,3), 0>", "Common<0,Seq(0,2),77>"};
  lines.insert(lines.end(), rare.begin(), rare.end());
  const Texts picks = covering_subset(lines, 1e-9);
  for (const std::string& line : rare) EXPECT_EQ(std::ranges::count(picks, line), 1) << line;
  EXPECT_LE(picks.size(), 8U + 5 + 10 + rare.size());
}

}  // namespace
}  // namespace ksweep::orchestrator::instance_subset_test
