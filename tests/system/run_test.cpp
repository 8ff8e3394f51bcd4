// Jobs: ranks, stopping, and the choice of a winner.

#include <algorithm>
#include <csignal>
#include <ctime>
#include <set>

#include "common/support/text.hpp"
#include "tests/support/families.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::run_test {
namespace {

using Job = System;

std::set<TrialId> ids_of(const std::vector<Row>& rows) {
  std::set<TrialId> ids;
  for (const Row& row : rows) ids.insert(row.trial.id);
  return ids;
}

TEST_F(Job, APriorOfOtherProblemsGuidesTheModelAndLendsItNoTrial) {
  ASSERT_TRUE(exited(ksweep("run kernel.toml --backend host -o old.h5"), 0));
  const Finished guided = ksweep(sweep("kernel.toml", "--prior old.h5 --set n=77 --trials 1"));
  ASSERT_TRUE(exited(guided, 0));
  EXPECT_EQ(results().runs().back().strategy, "model");
  EXPECT_EQ(results().describe_counts(), "1 pass");

  EXPECT_TRUE(contains(ksweep(sweep("kernel.toml", "--prior old.h5 --strategy grid")).err,
                       "--prior needs --strategy model"));
  const Finished unrelated = ksweep("run gemm --backend host --prior old.h5 -o gemm.h5");
  EXPECT_TRUE(exited(unrelated, 2));
  EXPECT_TRUE(contains(unrelated.err, "old.h5: has no timed trial with the tuning parameters"));
}

TEST_F(Job, PlantedFaultsGetTheirStatusesOnThreeRanks) {
  write_planted_faults(*this);
  const Finished job = ksweep(sweep("kernel.toml", "--timeout 3s"), 3);
  ASSERT_TRUE(exited(job, 1));
  EXPECT_TRUE(contains(job.err, "9 trials failed"));
  expect_planted_faults(rows());
  EXPECT_EQ(results().runs().at(0).workers.size(), 3U);
  EXPECT_TRUE(results().runs().at(0).complete);
}

TEST_F(Job, TheSeedDecidesTheTrialsAndTheNumberOfRanksDoesNot) {
  write("sizes.toml", "kernel = 'kernel.toml'\nproblem.n = { min = 1, max = 20_000 }\n");
  const auto trials = [&](const std::string& seed, int ranks) {
    std::filesystem::remove(path("results.h5"));
    const std::string options = "--samples 1 --trials 40 --seed " + seed;
    EXPECT_TRUE(exited(ksweep(sweep("sizes.toml", options), ranks), 0));
    return rows();
  };
  const std::set<TrialId> alone = ids_of(trials("5", 1));
  const std::vector<Row> together = trials("5", 3);
  EXPECT_EQ(alone.size(), 40U);
  EXPECT_EQ(ids_of(together), alone);
  EXPECT_TRUE(std::ranges::any_of(together, [](const Row& row) { return row.rank != 0; }));
  EXPECT_NE(ids_of(trials("6", 0)), alone);
}

TEST_F(Job, ASpentBudgetIsASuccess) {
  // With the binaries in the cache, the budget does not go on building.
  ASSERT_TRUE(exited(ksweep("run kernel.toml -o warm.h5 --backend host"), 0));
  const Finished job = ksweep(sweep(endless_sweep(), "--samples 1 --time 3s"));
  ASSERT_TRUE(exited(job, 0));
  EXPECT_TRUE(contains(job.err, "budget"));
  EXPECT_TRUE(contains(job.out, "Winners"));
  EXPECT_TRUE(results().runs().at(0).complete);
}

TEST_F(Job, ASignalStopsItWithWorkRemaining) {
  for (const int ranks : {0, 2}) {
    std::filesystem::remove(path("results.h5"));
    Process job = start(sweep(endless_sweep(), "--strategy random --samples 1"), ranks);
    ASSERT_TRUE(published(job, 1)) << job.wait().err;
    job.signal(SIGUSR1);
    const Finished stopped = job.wait();
    EXPECT_TRUE(exited(stopped, 75));
    EXPECT_TRUE(contains(stopped.err, "the same command resumes"));
    EXPECT_TRUE(contains(stopped.out, "not complete"));
    EXPECT_FALSE(results().runs().at(0).complete);
    EXPECT_FALSE(std::filesystem::exists(path("results.h5.journal")));
  }
}

TEST_F(Job, ALogGetsHeartbeatLines) {
  Process job = start(sweep(endless_sweep(), "--strategy random --samples 1 --heartbeat 100ms"));
  ASSERT_TRUE(job.prints(" pass ") && job.prints(" left\n")) << job.wait().err;
  job.signal(SIGTERM);
  const Finished stopped = job.wait();
  const auto beats = std::ranges::count_if(split(stopped.err, '\n'), [](std::string_view line) {
    return line.find(" of 400000 trials, ") != std::string_view::npos &&
           line.find("/s ") != std::string_view::npos &&
           line.find(" pass ") != std::string_view::npos && line.ends_with(" left");
  });
  EXPECT_GE(beats, 1) << stopped.err;
  EXPECT_EQ(stopped.err.find_first_of("\r\033"), std::string::npos);
  EXPECT_FALSE(contains(stopped.out, "/s "));
}

TEST_F(Job, ASecondJobCannotWriteTheSameFile) {
  Process first = start(sweep(endless_sweep(), "--strategy random --samples 1"));
  ASSERT_TRUE(published(first, 1)) << first.wait().err;
  const Finished second = ksweep(sweep("kernel.toml"));
  EXPECT_TRUE(exited(second, 2));
  EXPECT_TRUE(contains(second.err, "another ksweep is writing it"));
  first.signal(SIGUSR1);
  EXPECT_TRUE(exited(first.wait(), 75));
  EXPECT_EQ(results().runs().size(), 1U);
}

TEST_F(Job, WhenNothingPassesItSaysWhy) {
  const Finished refused = ksweep(sweep("kernel.toml", "--set n=0"));
  EXPECT_TRUE(exited(refused, 1));
  EXPECT_TRUE(contains(refused.err, "no trial passed (2 invalid)"));
  EXPECT_TRUE(contains(refused.err, "a side of the grid is 0"));

  std::filesystem::remove(path("results.h5"));
  edit("factor.h", "2", "3");
  const Finished wrong = ksweep(sweep("kernel.toml"));
  EXPECT_TRUE(exited(wrong, 1));
  EXPECT_TRUE(contains(wrong.err, "no trial passed (4 wrong)"));
  EXPECT_TRUE(contains(wrong.err, "elements of y differ"));
}

TEST_F(Job, LosersStopEarlyAndFinalistsAreTimedAgain) {
  // The last config is thousands of times slower, so no noise can change the order.
  edit("twice.hip", "  if (i < n)",
       "  if (BLOCK == 8 && i == 0) for (auto t = clock64(); clock64() - t < 30000000;) {}\n"
       "  if (i < n)");
  const std::string options =
      "--set n=8 --set BLOCK=16,32,8 --compilers 1 --samples 4 --min-samples 2";
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", options)), 0));
  const Results all = results();
  const std::vector<Row> trials = rows();
  ASSERT_EQ(trials.size(), 3U);
  const Row& loser = trials.back();
  ASSERT_EQ(loser["BLOCK"].integer(), 8);
  EXPECT_EQ(trials.front().outcome.samples_us.size(), 4U);
  EXPECT_EQ(loser.outcome.samples_us.size(), 2U);
  EXPECT_EQ(all.retimed(loser.trial.id), nullptr);

  ASSERT_EQ(all.finals().size(), 1U);
  const auto& finalists = all.finals().front().entries;
  ASSERT_EQ(finalists.size(), all.rankings().at(0).finalists().size());
  const Retiming::Entry fastest = std::ranges::min(finalists, {}, &Retiming::Entry::time_us);
  EXPECT_GT(fastest.samples_us.size(), 4U);
  EXPECT_LE(fastest.samples_us.size(), 5 * 4U);
  EXPECT_EQ(all.winner(all.rankings().at(0)).value_or(Winner{}).id, fastest.id);
}

TEST_F(Job, TheEndOfTheSlurmJobStopsItWithWorkRemaining) {
  set_variable("SLURM_JOB_END_TIME", std::to_string(std::time(nullptr) + 8));
  const Finished job = ksweep(sweep(endless_sweep(), "--time 1h"), 2);
  EXPECT_TRUE(exited(job, 75));
  EXPECT_TRUE(contains(job.err, "the Slurm job is about to end"));
  EXPECT_FALSE(results().runs().at(0).complete);
  EXPECT_FALSE(std::filesystem::exists(path("results.h5.journal")));
}

}  // namespace
}  // namespace ksweep::test::run_test
