#include "orchestrator/search/search.hpp"

#include <algorithm>
#include <set>

#include "common/support/random.hpp"
#include "orchestrator/space/count.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "orchestrator/space/sampler.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::search_test {
namespace {

/// The tuning parameters P0, P1 and so on, each from 1 to `most`.
std::string ranges(int count, int most) {
  std::string text = "[tune]\n";
  for (int i = 0; i < count; ++i) text += fmt::format("P{} = {{ min = 1, max = {} }}\n", i, most);
  return text;
}

SpaceSize size_of(const Sweep& sweep) { return count_with_exclusions(Space(sweep, test_device())); }

std::vector<Point> ask(const std::string& name, const Sweep& sweep, std::size_t most = SIZE_MAX,
                       std::uint64_t seed = 0) {
  const Space space(sweep, test_device());
  const auto strategy = strategy_factory(name)(space, sweep.problems, seed);
  std::vector<Point> configs;
  for (std::optional<Trial> trial; configs.size() < most && (trial = strategy->ask());)
    configs.push_back(trial->config);
  return configs;
}

std::set<std::uint64_t> distinct(const std::vector<Point>& points) {
  std::set<std::uint64_t> hashes;
  for (const Point& point : points) hashes.insert(hash_point(point));
  return hashes;
}

TEST(Space, TheEstimateFindsASmallCorner) {
  const Sweep sweep = sweep_of(ranges(3, 1'000'000), "'P0 * P1 * P2 <= 1000'");
  double exact = 0;
  for (int a = 1; a <= 1000; ++a) {
    for (int b = 1; a * b <= 1000; ++b) exact += std::floor(1000.0 / (a * b));
  }
  const SpaceSize space_size = size_of(sweep);
  EXPECT_FALSE(space_size.exact);
  EXPECT_NEAR(space_size.valid / exact, 1, 0.5);
}

TEST(Space, TheSamplersCacheChangesNoDraw) {
  const Sweep sweep = sweep_of(R"(
problem.kind = ['a', 'b']
problem.n = { min = 1, max = 3000 }
tune.P = { values = "[n % 7, 2] if kind == 'a' else [n % 3, 5, 9]" }
tune.Q = { min = 0, max = 'P' }
derived.odd = "kind == 'b' and n % 2 == 1")",
                               "'P != 9 or odd', 'Q != 4 or n % 3 != 0', 'P != 5 or Q > 1'");
  const Space space(sweep, test_device());
  const std::array<PartialPoint, 3> problems{sweep.problems.at(0),
                                             pin_problem(sweep.family, {"a", 6}),
                                             pin_problem(sweep.family, {"b", 6})};
  int drawn = 0;
  for (std::uint64_t seed = 0; seed < 20'000; ++seed) {
    Random first(seed);
    Random second(seed);
    const PartialPoint& pinned = problems.at(seed % 3);
    const auto remembered = space.sampler().draw(pinned, first, 2);
    if (seed % 100 != 0) continue;
    const Trial fresh = RandomSampler(space).draw(pinned, second, 2).value_or(Trial{});
    ASSERT_EQ(remembered.value_or(Trial{}).id, fresh.id) << seed;
    drawn += fresh.id != 0 ? 1 : 0;
  }
  EXPECT_GT(drawn, 50);
}

TEST(Space, CountGridAndRandomAgreeWithNestedLoops) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    const int product = static_cast<int>(random.below(30));
    const int divisor = static_cast<int>(1 + random.below(4));
    const Sweep sweep = sweep_of(
        ranges(4, 5), fmt::format("'P0 * P2 <= {}', '(P0 + P3) % {} == 0'", product, divisor));
    std::vector<Point> valid;
    std::array<double, 2> excluded{};
    for (int i = 0; i < 625; ++i) {
      const std::array p{(i / 125) + 1, (i / 25 % 5) + 1, (i / 5 % 5) + 1, (i % 5) + 1};
      if (p[0] * p[2] > product) {
        ++excluded[0];
      } else if ((p[0] + p[3]) % divisor != 0) {
        ++excluded[1];
      } else {
        valid.emplace_back(p.begin(), p.end());
      }
    }
    const SpaceSize space_size = size_of(sweep);
    ASSERT_EQ(space_size.valid, static_cast<double>(valid.size())) << round;
    ASSERT_EQ((std::array{space_size.excluded[0].points, space_size.excluded[1].points}), excluded);
    ASSERT_EQ(ask("grid", sweep), valid);
    const auto drawn = ask("random", sweep);
    ASSERT_EQ(drawn.size(), valid.size());
    ASSERT_EQ(distinct(drawn), distinct(valid));
  }
}

TEST(Space, ARangeMayDependOnEarlierParametersAndTheDevice) {
  const Sweep sweep = sweep_of(
      "[derived]\ntop = 'A * device.wave_size'\n[tune]\nA = [0, 1, 2]\nB = { min = 64, max = "
      "'top', step = 64 }");
  EXPECT_EQ(ask("grid", sweep), (std::vector<Point>{{1, 64}, {2, 64}, {2, 128}}));
  EXPECT_EQ(size_of(sweep).valid, 3);
}

TEST(Space, ASweepsOwnValuesFilterListedProblems) {
  Sweep sweep = sweep_of("[problem]\nn = [1, 2]\n" + ranges(1, 3));
  sweep.problems = {pin_problem(sweep.family, {2}), pin_problem(sweep.family, {7})};
  EXPECT_EQ(size_of(sweep).valid, 6);
  sweep.narrowed[0] = true;
  EXPECT_EQ(size_of(sweep).valid, 3);
}

TEST(SpaceSize, CountsAHugeSpaceExactly) {
  const SpaceSize space_size = size_of(sweep_of(ranges(14, 10), "'P0 < P1', 'P5 == P13'"));
  EXPECT_TRUE(space_size.exact);
  EXPECT_EQ(space_size.valid, 45e11);
  EXPECT_EQ(space_size.excluded[0].points, 55e12);
}

TEST(SpaceSize, EstimatesWhatWouldTakeTooLong) {
  const SpaceSize space_size = size_of(sweep_of(ranges(4, 1000), "'(P0 + P1 + P2 + P3) % 4 == 0'"));
  EXPECT_FALSE(space_size.exact);
  EXPECT_NEAR(space_size.valid, 25e10, 1e10);
}

TEST(RandomStrategy, TheSeedFixesTheSequence) {
  const Sweep sweep = sweep_of(ranges(20, 1000));
  auto many = ask("random", sweep, 200, 7);
  EXPECT_EQ(distinct(many).size(), 200U);
  many.resize(10);
  EXPECT_EQ(ask("random", sweep, 10, 7), many);
  EXPECT_NE(ask("random", sweep, 10, 8), many);
}

TEST(RandomStrategy, FindsEveryPointOfASparseSpace) {
  const Sweep sweep =
      sweep_of(ranges(6, 30), "'P0 == P1', 'P1 == P2', 'P2 == P3', 'P3 == P4', 'P4 == P5'");
  EXPECT_EQ(distinct(ask("random", sweep)).size(), 30U);
}

TEST(Strategy, AnEmptySpaceGivesNothing) {
  const Sweep sweep = sweep_of(ranges(2, 5), "'device.wave_size == 1'");
  EXPECT_TRUE(ask("grid", sweep).empty());
  EXPECT_TRUE(ask("random", sweep).empty());
}

TEST(DefaultConfigs, AreTheFirstValidOnesOrElseTheTrialsOwn) {
  const Sweep sweep = sweep_of("[problem]\nn = 1\n" + ranges(1, 5), "'P0 >= n'");
  DefaultConfigs configs(sweep.family, test_device());
  EXPECT_EQ(configs.of({0, {1}, {5}}), Point{1});
  EXPECT_EQ(configs.of({0, {3}, {5}}), Point{3});
  EXPECT_EQ(configs.of({0, {8}, {9}}), Point{9});
}

/// A search for five trials.
class Quota : public ::testing::Test {
 public:
  Quota() {
    sweep.options.trials = 5;
    sweep.options.strategy = "grid";
  }

  /// Keeps up to `width` in flight and ends the newest first. Multiples of `invalid` do not apply.
  std::vector<Point> run(std::size_t width, std::int64_t invalid = 1000) {
    const Space space(sweep, test_device());
    Search search(space, results);
    std::vector<Point> started;
    std::vector<Trial> in_flight;
    for (;; in_flight.pop_back()) {
      for (std::optional<Trial> trial; in_flight.size() < width && (trial = search.next());) {
        started.push_back({trial->problem[0], trial->config[0]});
        in_flight.push_back(*trial);
      }
      if (in_flight.empty()) break;
      EXPECT_FALSE(search.over());
      const bool applies = in_flight.back().config[0].integer() % invalid != 0;
      search.finished(ended(in_flight.back().id, applies ? Status::wrong : Status::invalid));
    }
    EXPECT_TRUE(search.over());
    warnings = search.warnings();
    return started;
  }

  Sweep sweep = sweep_of("[problem]\nn = [1, 2, 3]\n" + ranges(1, 900), "'n * P0 != 3 * P0'");
  Results results;
  Texts warnings;
};

TEST_F(Quota, TrialsThatDoNotApplyAreReplacedHoweverManyAreInFlight) {
  const std::vector<Point> expected{{1, 1}, {1, 2}, {1, 3}, {1, 4}, {1, 5}, {1, 6}, {1, 7}};
  for (const std::size_t width : {1U, 3U, 100U}) EXPECT_EQ(run(width, 3), expected) << width;
}

TEST_F(Quota, EarlierResultsCountAndAreNotRunAgain) {
  results.add(run_of(0));
  for (const int done : {1, 4}) results.add(passed(make_trial(sweep.family, {1}, {done}).id, 1));
  EXPECT_EQ(run(100), (std::vector<Point>{{1, 2}, {1, 3}, {1, 5}}));
}

TEST_F(Quota, PerProblemEachGetsItsTrialsAndAllShareTheirConfigs) {
  sweep.options.per_problem = true;
  sweep.options.strategy = "random";
  std::array<Point, 2> configs;
  for (const Point& trial : run(100))
    configs.at(static_cast<std::size_t>(trial[0].integer() - 1)).push_back(trial[1]);
  EXPECT_EQ(configs[0].size(), 5U);
  EXPECT_EQ(configs[0], configs[1]);
  EXPECT_EQ(warnings, Texts{"the constraints leave no config for n=3"});
}

TEST_F(Quota, SamplingGivesUpWhereNothingApplies) {
  EXPECT_EQ(run(1, 1).size(), 1000U);
  EXPECT_EQ(warnings, Texts{"gave up sampling: 1000 trials did not apply, and 0 did"});
}

TEST(Search, GivingUpDoesNotDependOnWhichTrialsEndFirst) {
  Sweep sweep = sweep_of(ranges(1, 20'000));
  sweep.options.strategy = "grid";
  sweep.options.trials = 5000;
  const Space space(sweep, test_device());
  const Results results;
  for (const bool passes_are_slow : {false, true}) {
    Search search(space, results);
    std::vector<TrialId> slow;
    std::size_t asked = 0;
    while (!search.over()) {
      while (const auto trial = search.next()) {
        const bool applies = ++asked <= 3;
        if (applies && passes_are_slow) {
          slow.push_back(trial->id);
        } else {
          search.finished(ended(trial->id, applies ? Status::pass : Status::invalid));
        }
      }
      for (const TrialId id : std::exchange(slow, {})) search.finished(ended(id, Status::pass));
    }
    EXPECT_EQ(asked, 4003U);
    EXPECT_TRUE(contains(search.warnings().at(0), "4000 trials did not apply, and 3 did"));
  }
}

}  // namespace
}  // namespace ksweep::orchestrator::search_test
