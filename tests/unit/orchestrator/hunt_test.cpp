#include <algorithm>
#include <map>
#include <set>

#include "common/support/random.hpp"
#include "orchestrator/search/shrink.hpp"
#include "orchestrator/search/strategy.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::hunt_test {
namespace {

std::vector<Trial> hunt(const Sweep& sweep, std::size_t most, std::uint64_t seed = 0) {
  const Space space(sweep, test_device());
  const auto strategy = strategy_factory("hunt")(space, sweep.problems, seed);
  std::vector<Trial> trials;
  for (std::optional<Trial> trial; trials.size() < most && (trial = strategy->ask());)
    trials.push_back(*trial);
  return trials;
}

constexpr const char* kWide = R"(
problem.n = { min = 1, max = 1_000_000 }
problem.pitch = { min = "n", max = "n + 1000" }
tune.TILE = [48, 80]
tune.COPY = { min = 1, max = 5 })";

TEST(Hunt, AnAlgorithmThatTakesFewProblemsGetsItsTurns) {
  const Sweep sweep = sweep_of(std::string(kWide) + "\ntune.WAY = ['any', 'aligned']",
                               "'WAY == \"any\" or n % 8 == pitch % 8 == 0'");
  const auto aligned = std::ranges::count_if(
      hunt(sweep, 1200), [](const Trial& trial) { return trial.config.back() == "aligned"; });
  EXPECT_NEAR(static_cast<double>(aligned), 600, 100);
}

TEST(Hunt, FavoursSmallSizesAndTheEdgesOfTheConfigsTiles) {
  std::map<std::string, int> counts;
  for (const Trial& trial : hunt(sweep_of(kWide), 2000)) {
    const std::int64_t n = trial.problem[0].integer();
    const std::int64_t pitch = trial.problem[1].integer();
    const std::int64_t tile = trial.config[0].integer();
    ASSERT_TRUE(n <= pitch && pitch <= n + 1000);
    ++counts[n == 1 ? "1" : n < 1000 ? "small" : "large"];
    if (n > 2 && (n + 1) % tile <= 2) ++counts["edge " + std::to_string((n + 1) % tile)];
    if (n == 7 || n == 11 || n == 13) ++counts["prime"];
    if (n == 8 || n == 10 || n == 12) ++counts["composite"];
  }
  // Uniform draws would give 0, 2, and 25 to 40 of each edge.
  for (const char* kind : {"1", "edge 0", "edge 1", "edge 2"}) EXPECT_GT(counts[kind], 100) << kind;
  for (const char* kind : {"small", "large"}) EXPECT_GT(counts[kind], 600) << kind;
  EXPECT_GT(counts["prime"], counts["composite"]);
}

TEST(Hunt, TrialsShareBinariesAndTheSeedDecidesThem) {
  const Sweep sweep = sweep_of(kWide);
  const std::vector<Trial> trials = hunt(sweep, 120, 1);
  std::set<TrialId> ids;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    EXPECT_EQ(trials[i].config, trials[i / 12 * 12].config);
    ids.insert(trials[i].id);
  }
  EXPECT_EQ(ids.size(), 120U);
  EXPECT_EQ(hunt(sweep, 120, 1).back().id, trials.back().id);
  EXPECT_NE(hunt(sweep, 120, 2).back().id, trials.back().id);
}

TEST(Hunt, UsesUpASmallSpace) {
  EXPECT_EQ(
      hunt(sweep_of("problem.n = { min = 1, max = 300 }\ntune.TILE = [8, 16]", "'n != 5'"), 1000)
          .size(),
      598U);
}

TEST(Hunt, NamesTheConstraintThatLeavesAlmostNothing) {
  EXPECT_TRUE(fails_with("\"n * pitch == 999983 * 999984\" excluded 100%", [] {
    hunt(sweep_of(kWide, "'n > 0', 'n * pitch == 999983 * 999984'"), 1);
  }));
}

ShrinkResult shrunk(const Sweep& sweep, const Point& problem, const Point& config,
                    const std::function<bool(const Trial&)>& fails, double limit_s = 1e9) {
  const auto first_failing = [&](std::span<const Trial> trials) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(trials, fails);
    return found == trials.end() ? std::nullopt
                                 : std::optional<std::size_t>(found - trials.begin());
  };
  return shrink(sweep, test_device(), make_trial(sweep.family, problem, config), first_failing,
                limit_s);
}

TEST(Shrink, NoSingleParameterCanGoLowerWhateverThePatternOfFailures) {
  const Sweep sweep =
      sweep_of("problem.a = { min = 1, max = 300 }\nproblem.b = { min = 4, max = 300, step = 4 }",
               "'a != b'");
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto fails_at = [&](std::int64_t a, std::int64_t b) {
      return (a == 299 && b == 300) ||
             Random(seed, static_cast<std::uint64_t>((1000 * a) + b)).below(60) == 0;
    };
    const ShrinkResult found = shrunk(sweep, {299, 300}, {}, [&](const Trial& t) {
      return fails_at(t.problem[0].integer(), t.problem[1].integer());
    });
    const std::int64_t a = found.trial.problem[0].integer();
    const std::int64_t b = found.trial.problem[1].integer();
    ASSERT_TRUE(found.smallest && fails_at(a, b) && a != b && b % 4 == 0) << seed;
    for (std::int64_t less = 1; less < a; ++less)
      ASSERT_TRUE(less == b || !fails_at(less, b)) << seed;
    for (std::int64_t less = 4; less < b; less += 4)
      ASSERT_TRUE(less == a || !fails_at(a, less)) << seed;
  }
}

TEST(Shrink, DependentValuesFollowAndAThresholdIsFoundExactly) {
  const Sweep sweep = sweep_of(R"(
problem.type = ["f16", "f32", "i8"]
problem.causal = [false, true]
problem.n = [2_000_000_000]
problem.pitch = { values = "[n, n + 8]" }
problem.alpha = [1.0, -2.0]
tune.TILE = [64, 16, 32]
shrink.n = { min = 1, max = "2 ** 40" })");
  const auto fails = [](const Trial& t) {
    return t.problem[0] != "f16" && t.problem[2].integer() >= 123'457 && t.config[0] != 16;
  };
  const Point start{"i8", true, 2'000'000'000, 2'000'000'008, -2.0};
  const ShrinkResult found = shrunk(sweep, start, {64}, fails);
  EXPECT_EQ(found.trial.problem, (Point{"f32", false, 123'457, 123'457, 1.0}));
  EXPECT_EQ(found.trial.config, Point{32});

  const ShrinkResult hurried = shrunk(sweep, start, {64}, fails, -1);
  EXPECT_EQ(hurried.trial.problem, start);
  EXPECT_FALSE(hurried.smallest);
}

}  // namespace
}  // namespace ksweep::orchestrator::hunt_test
