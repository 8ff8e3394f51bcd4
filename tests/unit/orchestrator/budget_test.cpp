// How `tune` shares a time budget between problems and implementations, on made-up timings.

#include <algorithm>

#include "common/protocol/measured.hpp"
#include "orchestrator/dispatcher.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::budget_test {
namespace {

/// A kernel and a vendor's library on the problems n = 0 and n = 1, with one device.
class Budget : public ::testing::Test {
 public:
  /// Gives a time from the problem and the number of its trials so far.
  using Timing = std::function<double(std::size_t, int)>;
  struct Use {
    int trials = 0;
    double seconds = 0;
  };

  Budget() {
    for (Sweep& sweep : sweeps) {
      sweep.options.tuning = sweep.options.per_problem = true;
      sweep.options.time_s = 100;
      sweep.options.strategy = "grid";
      sweep.problems = {{0, std::nullopt}, {1, std::nullopt}};
      sweep.calls = {1, 1};
    }
    Sweep& library = sweeps[1];
    library.family.name = "vendor";
    library.baseline = true;
    library.problems = {{0, "first"}, {1, "first"}};
  }

  /// Runs trials of 5 ms, each with any survey, until the searches end or the time is spent.
  void play(double seconds) {
    std::vector<Task> held;
    Results results;
    std::vector<WorkerInfo> workers = run_of(0).workers;
    workers[0].compilers = 16;
    TrialDispatcher dispatcher(sweeps, results, workers, [&](std::size_t, const ToWorker& message) {
      if (const auto* batch = std::get_if<Batch>(&message))
        std::ranges::copy(batch->tasks, std::back_inserter(held));
    });
    for (std::size_t next = 0; seconds > 0 && !dispatcher.retiming();) {
      dispatcher.on(0, WorkRequest{100});
      dispatcher.step();
      if (next == held.size()) continue;
      const Record record = run(held[next++]);
      seconds -= record.run_s;
      dispatcher.on(0, record);
    }
    settled = dispatcher.settled();
  }

  Record run(const Task& task) {
    const auto n = static_cast<std::size_t>(task.trial.problem[0].integer());
    const Timing& time_us = task.family == 0 ? kernel_us : vendor_us;
    Use& use = (task.family == 0 ? kernel : vendor).at(n);
    Record record{
        .trial = task.trial, .time_us = time_us(n, use.trials), .run_s = 0.005 + task.survey_s};
    use = {use.trials + 1, use.seconds + record.run_s};
    if (task.family == 1) surveys_s.at(n).push_back(task.survey_s);
    if (task.survey_s == 0) return record;
    record.outcome.measurements = {{std::string(kSurveyTime), task.survey_s}};
    for (int i = 0; i < 3; ++i)
      record.outcome.proposals += fmt::format("a{}_{}={} ", use.trials, i, time_us(n, use.trials));
    return record;
  }

  std::vector<Sweep> sweeps{sweep_of("problem.n = [0, 1]\ntune.BLOCK = { min = 1, max = 5000 }"),
                            sweep_of("problem.n = [0, 1]\ntune.ALGORITHM = ['first']")};
  Timing kernel_us = [](std::size_t, int) { return 100; };
  Timing vendor_us = kernel_us;
  std::array<Use, 2> kernel, vendor;
  std::array<std::vector<double>, 2> surveys_s;
  bool settled = false;
};

TEST_F(Budget, TimeGrowsWithTheRootOfTheCallsAndSurveysGetNoMoreThanTheKernels) {
  for (Sweep& sweep : sweeps) sweep.calls = {9, 1};
  play(4);
  EXPECT_NEAR(kernel[0].seconds / kernel[1].seconds, 3, 0.3);
  EXPECT_NEAR(vendor[0].seconds / kernel[0].seconds, 1, 0.2);
}

TEST_F(Budget, AKernelFarBehindTheVendorYieldsButNotForItsDefaultAlone) {
  kernel_us = [](std::size_t n, int trials) { return n == 0 || trials == 0 ? 300 : 100; };
  play(4);
  EXPECT_GE(kernel[0].trials, 10);
  EXPECT_GT(kernel[1].trials, 5 * kernel[0].trials);
}

TEST_F(Budget, ASearchThatStillImprovesGetsMoreThanOneThatHasStopped) {
  sweeps.pop_back();
  kernel_us = [](std::size_t n, int trials) { return 100 * std::pow(0.999, n == 0 ? 0 : trials); };
  play(1);
  EXPECT_GT(kernel[1].trials, 1.5 * kernel[0].trials);
}

TEST_F(Budget, AProposalThatPromisesAGainRunsAtOnceAndWithoutASurvey) {
  for (Sweep& sweep : sweeps) sweep.calls = {10'000, 1};
  vendor_us = [](std::size_t n, int trials) { return n == 1 && trials > 0 ? 90 : 100; };
  play(0.5);
  EXPECT_GT(surveys_s[1].at(0), 0);
  EXPECT_EQ(surveys_s[1].at(1), 0);
  EXPECT_EQ(std::ranges::count(surveys_s[0], 0.0), 0);
}

TEST_F(Budget, SurveysAreShorterIfTheBudgetIs) {
  for (Sweep& sweep : sweeps) sweep.options.time_s = 0.2;
  play(0.1);
  EXPECT_LT(surveys_s[0].at(0) + surveys_s[1].at(0), 0.05);
}

TEST_F(Budget, SearchesThatFindNothingEndBeforeTheBudgetUnlessTrialsAreAskedFor) {
  sweeps[0].options.strategy = "model";
  kernel_us = [](std::size_t, int) { return 1000; };
  play(100);
  EXPECT_TRUE(settled);
  EXPECT_LT(kernel[0].trials, 60);
  EXPECT_LT(vendor[0].seconds, 10);

  kernel = vendor = {};
  sweeps[0].options.strategy = "grid";
  for (Sweep& sweep : sweeps) sweep.options.trials = 400;
  play(100);
  EXPECT_FALSE(settled);
  EXPECT_EQ(vendor[0].trials, 400);
}

}  // namespace
}  // namespace ksweep::orchestrator::budget_test
