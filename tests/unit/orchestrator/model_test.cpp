// The model strategy, on made-up timings.

#include <algorithm>
#include <deque>
#include <set>

#include "common/plan/planner.hpp"
#include "common/support/random.hpp"
#include "common/support/statistics.hpp"
#include "orchestrator/search/bayesian/config_encoder.hpp"
#include "orchestrator/search/search.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::model_test {
namespace {

constexpr const char* kFourParameters = R"(
[tune]
A = { min = 0, max = 9 }
B = { min = 0, max = 9 }
C = { min = 0, max = 9 }
D = { min = 0, max = 9 })";

/// 1 at A=7, B=2, C=5, D=4, and ever slower away from there.
double bowl_us(const Trial& trial) {
  constexpr std::array kBest{7, 2, 5, 4};
  double time_us = 1;
  for (std::size_t i = 0; i < kBest.size(); ++i)
    time_us += 0.1 * std::abs(trial.config.at(i).real() - kBest.at(i));
  return time_us;
}

using Timing = std::function<double(const Trial&)>;

Sweep searched(const std::string& parameters, std::int64_t trials, std::int64_t seed = 0,
               const std::string& constraints = "") {
  Sweep sweep = sweep_of(parameters, constraints);
  sweep.options.strategy = "model";
  sweep.options.per_problem = true;
  sweep.options.trials = trials;
  sweep.options.seed = seed;
  return sweep;
}

/// Up to `width` trials are in flight, and end in a random order. A NaN stands for a crash.
std::vector<Record> run(const Sweep& sweep, const Timing& time_us, std::size_t width = 1,
                        const Results& earlier = {}) {
  const Space space(sweep, test_device());
  Search search(space, earlier, width);
  Random random(1);
  std::vector<Trial> in_flight;
  std::vector<Record> records;
  while (!search.over()) {
    for (std::optional<Trial> trial; in_flight.size() < width && (trial = search.next());)
      in_flight.push_back(*trial);
    if (in_flight.empty()) break;
    std::swap(in_flight.at(random.below(in_flight.size())), in_flight.back());
    const double own_us = time_us(in_flight.back());
    Record record = std::isnan(own_us) ? ended(1, Status::crash) : passed(1, own_us);
    record.trial = in_flight.back();
    in_flight.pop_back();
    search.finished(record);
    records.push_back(std::move(record));
  }
  return records;
}

double best_us(std::span<const Record> records) {
  double best = NAN;
  for (const Record& record : records) best = std::fmin(best, record.time_us);
  return best;
}

std::size_t distinct(const std::vector<Record>& records) {
  std::set<TrialId> ids;
  for (const Record& record : records) ids.insert(record.trial.id);
  return ids.size();
}

/// Results on another device for 400 random configs, of a problem with other parameters.
Prior prior_of(const Timing& time_us) {
  Prior prior{std::nullopt, "another"};
  Sweep sweep = searched(kFourParameters, 400, 99);
  sweep.options.strategy = "random";
  for (const Record& record : run(sweep, time_us))
    prior.scores.emplace_back(record.trial.config, record.time_us);
  return prior;
}

std::string with_estimate(const std::string& estimate) {
  return fmt::format("estimate = '{}'{}", estimate, kFourParameters);
}

double mean_best_us(std::int64_t trials, const std::vector<Prior>& priors,
                    const std::string& parameters = kFourParameters) {
  constexpr int kSeeds = 4;
  double sum = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Sweep sweep = searched(parameters, trials, seed);
    sweep.priors = priors;
    sum += best_us(run(sweep, bowl_us));
  }
  return sum / kSeeds;
}

TEST(Prior, AGoodOneSavesMostTrialsAndAMisleadingOneCostsFew) {
  const Prior slower_device = prior_of([](const Trial& trial) { return 3 * bowl_us(trial); });
  EXPECT_LT(mean_best_us(5, {slower_device}), mean_best_us(15, {}));
  const Prior upside_down = prior_of([](const Trial& trial) { return 1 / bowl_us(trial); });
  EXPECT_LE(mean_best_us(50, {upside_down}), mean_best_us(30, {}) + 1e-9);
}

TEST(Estimate, TheFirstTrialIsItsLowestAndTheNextAreNearButUnlike) {
  // Random configs hardly ever have the rare way, and there B and C can only change together.
  const std::string parameters = with_estimate(
                                     "(20 if WAY == \"rare\" else 30) + abs(A - n) + abs(B - 2) + "
                                     "abs(D - device.wave_size / 16)") +
                                 "\nWAY = ['common', 'rare']\n[problem]\nn = [1, 8]";
  const auto records = run(searched(parameters, 4, 0, "'WAY == \"common\" or B == C'"), bowl_us);
  for (const int n : {1, 8}) {
    std::vector<Point> configs;
    for (const Record& record : records) {
      if (record.trial.problem == Point{n}) configs.push_back(record.trial.config);
    }
    ASSERT_EQ(configs.size(), 4U);
    EXPECT_EQ(configs[0], (Point{n, 2, 2, 4, "rare"}));
    for (const Point& config : std::span(configs).subspan(1)) {
      EXPECT_EQ(config.back(), Value("rare"));
      EXPECT_GE(std::ranges::count_if(std::array{0U, 1U, 2U, 3U},
                                      [&](std::size_t i) { return config[i] != configs[0][i]; }),
                2);
    }
  }
}

TEST(Estimate, ARoughOneSavesTrialsAndAMisleadingOneCostsFew) {
  // It is off by one in A, and knows nothing of D.
  const std::string rough = with_estimate("10 + abs(A - 6) + abs(B - 2) + abs(C - 5)");
  EXPECT_LT(mean_best_us(8, {}, rough), mean_best_us(14, {}));
  const std::string upside_down =
      with_estimate("40 - abs(A - 7) - abs(B - 2) - abs(C - 5) - abs(D - 4)");
  EXPECT_LE(mean_best_us(22, {}, upside_down), mean_best_us(14, {}));
}

TEST(Estimate, EveryConfigIsStillProposedOnce) {
  const auto records = run(
      searched("estimate = 'A'\n[tune]\nA = [0, 1, 2, 3, 4]\nB = ['x', 'y', 'z']", 100),
      [](const Trial&) { return 1; }, 3);
  EXPECT_EQ(records.size(), 15U);
  EXPECT_EQ(distinct(records), 15U);
}

TEST(Estimate, ABadOneIsAnErrorThatNamesItsLineAndConfig) {
  const auto search_with = [](const std::string& estimate) {
    return [=] { run(searched(with_estimate(estimate), 5), bowl_us); };
  };
  EXPECT_TRUE(fails_with("unknown name 'E'", search_with("E")));
  EXPECT_TRUE(
      fails_with("kernel.toml:7: in \"A - 1\" with A=0: the estimate is -1", search_with("A - 1")));
  EXPECT_TRUE(fails_with("must be a number", search_with("[A]")));
}

TEST(Model, FindsTheBestOfTenThousandInAHundredTrialsInAnyOrderOfResults) {
  for (const std::size_t width : {1U, 8U}) {
    for (std::int64_t seed = 0; seed < 3; ++seed) {
      const auto records = run(searched(kFourParameters, 100, seed), bowl_us, width);
      EXPECT_EQ(distinct(records), 100U);
      EXPECT_EQ(best_us(records), 1) << "seed " << seed << ", " << width << " in flight";
    }
  }
}

TEST(Model, ProposesEveryValidConfigOnceAndNoOther) {
  const char* parameters = R"(
[tune]
A = [1, 2, 3, 4, 6]
B = { values = "[1, A, 2 * A + 1]" }
C = ["x", "y", "z"]
D = [false, true])";
  const auto timing = [](const Trial& trial) { return 1.0 + static_cast<double>(trial.id % 7); };
  Sweep sweep = searched(parameters, 1000, 0, "'C != \"y\" or A > B'");
  const auto records = run(sweep, timing, 5);
  sweep.options.strategy = "grid";
  std::vector<Record> both = run(sweep, timing);
  EXPECT_EQ(records.size(), both.size());
  EXPECT_EQ(distinct(records), both.size());
  both.insert(both.end(), records.begin(), records.end());
  EXPECT_EQ(distinct(both), records.size());
}

TEST(Model, LearnsToAvoidFailures) {
  // Random search would spend six trials in ten there.
  const auto records = run(searched(kFourParameters, 80), [](const Trial& trial) {
    return trial.config[0].integer() < 6 ? NAN : bowl_us(trial);
  });
  const auto crashed = [](const Record& record) { return record.outcome.status == Status::crash; };
  EXPECT_LT(std::ranges::count_if(std::span(records).last(50), crashed), 10);
  EXPECT_EQ(best_us(records), 1);
}

TEST(Model, TriesAnAlgorithmThatHasFewConfigsEarly) {
  const std::string parameters = std::string(kFourParameters) + "\nWAY = ['common', 'rare']";
  const auto records =
      run(searched(parameters, 10, 0, "'WAY == \"common\" or A * B > 60'"), bowl_us, 10);
  const auto is_rare = [](const Record& record) { return record.trial.config.back() == "rare"; };
  EXPECT_EQ(std::ranges::count_if(records, is_rare), 5);
}

TEST(Model, GoesOnWhenEverythingFails) {
  EXPECT_EQ(distinct(run(searched(kFourParameters, 40), [](const Trial&) { return NAN; })), 40U);
}

TEST(Model, SearchesASpaceTooLargeToList) {
  std::string parameters = "[tune]\n";
  for (int i = 0; i < 6; ++i) parameters += fmt::format("P{} = {{ min = 1, max = 4096 }}\n", i);
  const auto timing = [](const Trial& trial) {
    return 1 + std::abs(std::log2(trial.config[0].real() / 24)) +
           std::abs(std::log2(trial.config[3].real() / 300));
  };
  Sweep sweep = searched(parameters, 100);
  const double model_us = best_us(run(sweep, timing));
  sweep.options.strategy = "random";
  sweep.options.trials = 1000;
  EXPECT_LT(model_us, 1.25);
  EXPECT_LT(model_us, best_us(run(sweep, timing)));
}

TEST(Model, ProblemsLearnFromEachOther) {
  const std::string parameters = std::string("problem.n = { min = 1, max = 12 }") + kFourParameters;
  const auto records = run(
      searched(parameters, 25),
      [](const Trial& trial) { return trial.problem.at(0).real() * bowl_us(trial); }, 8);
  std::map<std::int64_t, std::vector<Record>> by_problem;
  for (const Record& record : records)
    by_problem[record.trial.problem[0].integer()].push_back(record);
  ASSERT_EQ(by_problem.size(), 12U);
  for (const auto& [n, own] : by_problem) {
    EXPECT_EQ(own.size(), 25U);
    EXPECT_LE(best_us(own), 1.11 * static_cast<double>(n));
  }
  // A build costs far more than a trial, so the problems share configs.
  std::set<std::uint64_t> configs;
  for (const Record& record : records) configs.insert(hash_point(record.trial.config));
  EXPECT_LT(configs.size(), records.size() / 2);
}

TEST(Model, ALimitForTheWholeSweepReachesEveryProblem) {
  for (const std::int64_t trials : {5, 10, 23}) {
    Sweep sweep = searched(std::string("problem.n = [0, 1, 2, 3, 4]") + kFourParameters, trials);
    sweep.options.per_problem = false;
    std::array<std::int64_t, 5> counts{};
    for (const Record& record : run(sweep, bowl_us, 16))
      ++counts.at(static_cast<std::size_t>(record.trial.problem[0].integer()));
    EXPECT_EQ(std::ranges::min(counts), trials / 5);
  }
}

TEST(Model, ResumesFromWhatTheFileHolds) {
  const auto first = run(searched(kFourParameters, 40), bowl_us);
  RunInfo info = run_of(0);
  info.families = {info_of(searched(kFourParameters, 1).family)};
  Results earlier;
  earlier.add(info);
  for (const Record& record : first) earlier.add(record);
  auto later = run(searched(kFourParameters, 50), bowl_us, 1, earlier);
  ASSERT_EQ(later.size(), 10U);
  // A search that began anew would draw these at random, and they would take 2.1 on average.
  double sum_us = 0;
  for (const Record& record : later) sum_us += record.time_us;
  EXPECT_LT(sum_us / 10, 1.6);
  later.insert(later.end(), first.begin(), first.end());
  EXPECT_EQ(distinct(later), 50U);
}

TEST(Model, MovesAParameterTogetherWithThoseTiedToIt) {
  // The other parameters make the space too large for a random config to be the best.
  const std::string parameters = std::string(kFourParameters) + R"(
TILE = [1, 2, 3, 4, 5, 6]
WAVE = { values = "TILE" }
STEP = { values = "2 * TILE" })";
  const auto time_us = [](const Trial& trial) {
    return bowl_us(trial) + (0.02 * std::abs(trial.config.at(4).real() - 4));
  };
  for (std::int64_t seed = 0; seed < 4; ++seed) {
    const auto records = run(searched(parameters, 80, seed), time_us);
    EXPECT_EQ(std::ranges::min(records, {}, &Record::time_us).time_us, 1) << seed;
  }
}

TEST(ConfigEncoder, AConfigsChangesIncludeValuesThatFewConfigsHave) {
  const Sweep sweep = sweep_of(R"([tune]
A = { min = 0, max = 99999 }
B = { values = "[1, 2, 3] if A == 5 else [1, 2]" })");
  const Space space(sweep, test_device());
  Scope scope = space.scope();
  scope.set({}, {std::int64_t{5}, std::int64_t{1}});
  Random random(0);
  std::set<std::int64_t> others;
  for (const auto& [parameter, value] : bayesian::ConfigEncoder(space).changes_of(scope, random)) {
    if (parameter == 1) others.insert(value.integer());
  }
  EXPECT_EQ(others, (std::set<std::int64_t>{2, 3}));
}

}  // namespace
}  // namespace ksweep::orchestrator::model_test
