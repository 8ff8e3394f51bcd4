#include "orchestrator/space/count.hpp"

#include "common/support/random.hpp"
#include "orchestrator/space/instances.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::count_test {
namespace {

std::optional<double> count_of(const Sweep& sweep, std::uint64_t effort = 1'000'000) {
  return count_exact(Space(sweep, test_device()), sweep.problems.front(), effort);
}

TEST(Count, AgreesWithTheListingOnRandomSpaces) {
  Random random(5);
  for (int round = 0; round < 100; ++round) {
    std::string parameters = "[tune]\nP0 = [1, 2, 3]\n";
    for (std::uint64_t i = 1; i < 6; ++i) {
      const std::string most = random.below(3) == 0 ? fmt::format("'P{}'", random.below(i)) : "3";
      parameters += fmt::format("P{} = {{ min = 1, max = {} }}\n", i, most);
    }
    std::string constraints;
    for (std::uint64_t left = random.below(4); left > 0; --left) {
      constraints += fmt::format("'(P{} + P{} * P{}) % 3 != 1',", random.below(6), random.below(6),
                                 random.below(6));
    }
    const Sweep sweep = sweep_of(parameters, constraints);
    ASSERT_EQ(count_of(sweep), Instances(sweep, test_device()).of("").size())
        << parameters << constraints;
  }
}

TEST(Count, MultipliesGroupsThatNothingLinks) {
  std::string parameters = "[tune]\n";
  for (const char name : {'A', 'B', 'C', 'D'})
    parameters += fmt::format("{} = {{ min = 1, max = 100 }}\n", name);
  const Sweep sweep = sweep_of(parameters, "'A < C', 'B < D'");
  EXPECT_EQ(count_of(sweep, 25'000), 4950 * 4950);
  EXPECT_EQ(count_of(sweep, 15'000), std::nullopt);
}

TEST(Count, AConstraintStillGuardsALaterOne) {
  const Sweep sweep = sweep_of("[tune]\nA = [0, 1]\nB = [1, 2]\nC = [1, 2]\nD = [1, 2]\n",
                               "'A * C > 0', 'B * D % A == 0'");
  EXPECT_EQ(Instances(sweep, test_device()).count(""), 8);
}

}  // namespace
}  // namespace ksweep::orchestrator::count_test
