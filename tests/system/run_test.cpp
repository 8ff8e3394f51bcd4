// Jobs: ranks, resuming, stopping, and the choice of a winner.

#include <algorithm>
#include <csignal>
#include <set>

#include "common/support/text.hpp"
#include "tests/support/families.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test {
namespace {

using Job = System;
using Resume = System;

std::set<TrialId> ids_of(const std::vector<Row>& rows) {
  std::set<TrialId> ids;
  for (const Row& row : rows) ids.insert(row.trial.id);
  return ids;
}

/// Each earlier trial is there with its first timings, and only the others were run since.
void expect_kept(const std::vector<Row>& earlier, const Results& now) {
  for (const Row& row : earlier) {
    ASSERT_TRUE(now.status(row.trial.id)) << "lost: " << row.describe();
    EXPECT_EQ(now.get(row.trial.id).run, row.run) << row.describe();
    EXPECT_TRUE(now.get(row.trial.id).outcome.samples_us == row.outcome.samples_us);
  }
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
  const auto trials = [&](const std::string& seed, int ranks) {
    std::filesystem::remove(path("results.h5"));
    const std::string options = "--samples 1 --trials 40 --seed " + seed;
    EXPECT_TRUE(exited(ksweep(sweep(endless_sweep(), options), ranks), 0));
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
  const Finished job = ksweep(sweep(endless_sweep(), "--time 5s"));
  ASSERT_TRUE(exited(job, 0));
  EXPECT_TRUE(contains(job.err, "budget"));
  EXPECT_TRUE(contains(job.out, "Winners"));
  EXPECT_TRUE(results().runs().at(0).complete);
}

TEST_F(Job, ASignalStopsItWithWorkRemaining) {
  for (const int ranks : {0, 2}) {
    std::filesystem::remove(path("results.h5"));
    Process job = start(sweep(endless_sweep(), "--strategy random"), ranks);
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
  Process job = start(sweep(endless_sweep(), "--strategy random --heartbeat 100ms"));
  ASSERT_TRUE(published(job, 50)) << job.wait().err;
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
  Process first = start(sweep(endless_sweep(), "--strategy random"));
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
  ASSERT_EQ(finalists.size(), all.contests().at(0).finalists().size());
  const Final::Entry fastest = std::ranges::min(finalists, {}, &Final::Entry::time_us);
  EXPECT_GT(fastest.samples_us.size(), 4U);
  EXPECT_EQ(all.winner(all.contests().at(0)).value_or(Winner{}).id, fastest.id);
}

TEST_F(Resume, TheSameCommandAddsNothingAndMoreTrialsExtend) {
  const std::string command = sweep(endless_sweep(), "--samples 1 --trials ");
  ASSERT_TRUE(exited(ksweep(command + "10"), 0));
  const std::vector<Row> first = rows();
  ASSERT_EQ(first.size(), 10U);

  const Finished again = ksweep(command + "10");
  ASSERT_TRUE(exited(again, 0));
  EXPECT_TRUE(contains(again.err, "resuming results.h5, which holds 10 trials"));
  EXPECT_EQ(results().size(), 10U);
  expect_kept(first, results());

  ASSERT_TRUE(exited(ksweep(command + "25"), 0));
  EXPECT_EQ(results().size(), 25U);
  expect_kept(first, results());
}

TEST_F(Resume, AKillLosesNothingAndDoublesNothing) {
  // Larger sizes wait for a file, so the kill always meets a job in its middle.
  edit("twice.hip", "extern",
       "extern \"C\" int access(const char*, int), usleep(unsigned);\nextern");
  edit(
      "twice.hip", "  if (i < n)",
      "  while (n > 20 && access(\"" + path("go").string() + "\", 0)) usleep(1000);\n  if (i < n)");
  write("sweep.toml", R"toml(kernel = "kernel.toml"
problem.n = { min = 1, max = 40 }
tune.BLOCK = 32
run.timeout = "10m"
)toml");
  Process job = start(sweep("sweep.toml"));
  ASSERT_TRUE(published(job, 1)) << job.wait().err;
  // Most of these are only in the journal as yet.
  ASSERT_TRUE(eventually([&] { return results().size() >= 10 || !job.running(); }));
  const std::vector<Row> seen = rows();
  job.signal(SIGKILL);
  ASSERT_TRUE(exited(job.wait(), 128 + SIGKILL));
  expect_kept(seen, results());
  const std::vector<Row> left = rows();
  EXPECT_TRUE(contains(ksweep("show results.h5").out, "not complete"));

  write("go", "");
  ASSERT_TRUE(exited(ksweep(sweep("sweep.toml"), 2), 0));
  expect_kept(left, results());
  EXPECT_EQ(results().count(Status::pass), 40U);
  // The reader would merge two rows of one trial, so they are counted in the table itself.
  EXPECT_TRUE(contains(program("h5dump -H -d trials/twice results.h5").out, "SIMPLE { ( 40 )"));
  EXPECT_FALSE(std::filesystem::exists(path("results.h5.journal")));
}

TEST_F(Resume, AChangedKernelNeedsConsent) {
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=100")), 0));
  const std::vector<Row> first = rows();
  const std::string bytes = read_file(path("results.h5"));
  edit("factor.h", "2", "1 + 1");

  const Finished refused = ksweep(sweep("kernel.toml"));
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "twice.hip or a header of it has changed"));
  EXPECT_TRUE(contains(refused.err, "--allow-changed"));
  EXPECT_TRUE(read_file(path("results.h5")) == bytes);

  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--allow-changed")), 0));
  EXPECT_EQ(results().count(Status::pass), 4U);
  expect_kept(first, results());
}

}  // namespace
}  // namespace ksweep::test
