#include "analysis/shortlist.hpp"

#include <algorithm>
#include <bit>

#include "common/support/random.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::set_cover_test {
namespace {

using Needs = std::vector<std::vector<std::size_t>>;

Needs random_needs(Random& random, std::size_t count, std::size_t items, std::size_t each) {
  Needs needs(count);
  for (auto& need : needs) {
    while (need.size() < each) {
      const std::size_t item = random.below(items);
      if (std::ranges::count(need, item) == 0) need.push_back(item);
    }
  }
  return needs;
}

bool covers(const Needs& needs, const std::function<bool(std::size_t)>& picked) {
  return std::ranges::all_of(needs,
                             [&](const auto& need) { return std::ranges::any_of(need, picked); });
}

bool covers(const Needs& needs, const Cover& cover) {
  return covers(needs,
                [&](std::size_t item) { return std::ranges::count(cover.picks, item) == 1; });
}

TEST(SetCover, IsAsSmallAsAnExhaustiveSearchFinds) {
  constexpr int kItems = 10;
  Random random(3);
  for (int round = 0; round < 20; ++round) {
    const Needs needs = random_needs(random, 1 + random.below(25), kItems, 1 + random.below(4));
    int least = kItems;
    for (unsigned set = 0; set < (1U << unsigned{kItems}); ++set) {
      if (covers(needs, [&](std::size_t item) { return ((set >> item) & 1U) != 0; }))
        least = std::min(least, std::popcount(set));
    }
    const Cover cover = smallest_cover(needs, 60);
    EXPECT_TRUE(cover.smallest && covers(needs, cover)) << round;
    EXPECT_EQ(std::ssize(cover.picks), least) << round;
  }
}

TEST(SetCover, OutOfTimeItStillCoversAndSaysSo) {
  Random random(4);
  const Needs needs = random_needs(random, 600, 300, 12);
  const Cover cover = smallest_cover(needs, 0.01);
  EXPECT_FALSE(cover.smallest);
  EXPECT_TRUE(covers(needs, cover));
  EXPECT_LT(cover.picks.size(), 70U);
}

}  // namespace
}  // namespace ksweep::set_cover_test
