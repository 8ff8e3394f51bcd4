// Resuming a sweep from the file and the journals that an earlier job left.

#include <algorithm>
#include <csignal>

#include "results/hdf5/result_file.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::resume_test {
namespace {

namespace fs = std::filesystem;

using Resume = System;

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
  plant(R"(while (n > 20 && !exists("go")) usleep(1000);)");
  write("sweep.toml", R"toml(kernel = "kernel.toml"
problem.n = { min = 1, max = 40 }
tune.BLOCK = 32
run.timeout = "10m"
)toml");
  Process job = start(sweep("sweep.toml"));
  ASSERT_TRUE(published(job, 1)) << job.wait().err;
  // Most of these are still only in the journal.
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
  const std::string bytes = read_file(path("results.h5"));
  edit("factor.h", "2", "1 + 1");

  const Finished refused = ksweep(sweep("kernel.toml"));
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "factor.h has changed"));
  EXPECT_TRUE(contains(refused.err, "--allow-changed"));
  EXPECT_TRUE(read_file(path("results.h5")) == bytes);

  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--allow-changed")), 0));
  EXPECT_EQ(results().count(Status::pass), 4U);
  for (const Row& row : rows()) EXPECT_EQ(row.run, 1) << row.describe();
}

TEST_F(Resume, AnotherDeviceModelNeedsConsentAndWinsApart) {
  use_stand_in_gpus("old card");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set BLOCK=32")), 0));
  use_stand_in_gpus("new card");
  const Finished refused = ksweep(sweep("kernel.toml"));
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "the device was old card"));

  const Finished job = ksweep(sweep("kernel.toml", "--allow-changed"));
  ASSERT_TRUE(exited(job, 0));
  const Results all = results();
  for (const Row& row : rows())
    EXPECT_EQ(all.worker(row).device.name, row["BLOCK"] == 32 ? "old card" : "new card");
  EXPECT_TRUE(contains(job.out, "Winners for 2 of 2 problems on old card"));
  EXPECT_TRUE(contains(job.out, "Winners for 2 of 2 problems on new card"));
}

TEST_F(Resume, RetryRepeatsOnlyTheChosenFailures) {
  plant(R"(if (n == 1 && !exists("mended")) __builtin_trap();
           if (n == 2) y[n] = 0;)");
  const std::string command = sweep("kernel.toml", "--set n=1,2,3 --set BLOCK=32 ");
  ASSERT_TRUE(exited(ksweep(command), 1));
  write("mended", "");
  ASSERT_TRUE(exited(ksweep(command), 1));
  EXPECT_EQ(results().describe_counts(), "1 pass, 1 crash, 1 wrong");

  ASSERT_TRUE(exited(ksweep(command + "--retry crash,timeout"), 1));
  EXPECT_EQ(results().describe_counts(), "2 pass, 1 wrong");
  for (const Row& row : rows()) EXPECT_EQ(row.run, row["n"] == 1 ? 2 : 0) << row.describe();
}

TEST_F(Resume, ATrialThatKillsThreeJobsIsACrash) {
  plant("if (n == 13) { kill(getppid(), 9); usleep(9000000); }");
  write("sweep.toml",
        "kernel = 'kernel.toml'\nproblem.n = { min = 1, max = 30 }\ntune.BLOCK = 32\n");
  for (const int ranks : {2, 0, 2}) {
    EXPECT_TRUE(exited(ksweep(sweep("sweep.toml"), ranks), 128 + SIGKILL));
    EXPECT_EQ(results().failures(), 0U);
  }
  EXPECT_EQ(results().count(Status::pass), 29U);

  const Finished job = ksweep(sweep("sweep.toml"));
  EXPECT_TRUE(exited(job, 1));
  EXPECT_TRUE(contains(job.out, "1 x crash, such as n=13 "));
  EXPECT_TRUE(contains(job.out, "the whole job died three times"));
  EXPECT_EQ(read_result_file(path("results.h5")).describe_counts(), "29 pass, 1 crash");
}

TEST_F(Resume, AFinalistThatKillsThreeJobsIsACrash) {
  // BLOCK=32 is the fastest by far, and turns bad once the other has run.
  plant(R"(if (BLOCK == 64) usleep(50000);
           if (BLOCK == 32 && exists("armed")) { kill(getppid(), 9); usleep(9000000); })");
  const std::string command = sweep("kernel.toml", "--set n=5 --samples 3 ");
  ASSERT_TRUE(exited(ksweep(command + "--set BLOCK=32"), 0));
  write("armed", "");
  for (int death = 0; death < 3; ++death) EXPECT_TRUE(exited(ksweep(command), 128 + SIGKILL));
  const Finished job = ksweep(command);
  EXPECT_TRUE(exited(job, 1));
  EXPECT_TRUE(contains(job.out, "1 x crash, such as n=5 BLOCK=32"));
  EXPECT_TRUE(contains(job.out, "Winners for 1 of 1"));
}

TEST_F(Resume, AStopThatWasAskedForBlamesNoTrial) {
  plant(R"(mkdir("running", 0777); while (!exists("go")) usleep(1000);)");
  const std::string command = sweep("kernel.toml", "--set n=5 --set BLOCK=32 --timeout 10m");
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
    Process job = start(command);
    ASSERT_TRUE(eventually([&] { return fs::exists(path("running")) || !job.running(); }));
    job.signal(signal);
    ASSERT_TRUE(exited(job.wait(), 75));
    fs::remove(path("running"));
  }
  write("go", "");
  EXPECT_TRUE(exited(ksweep(command), 0));
}

TEST_F(Resume, RebuildMakesTheFileFromTheJournals) {
  Process job = start(sweep(endless_sweep(), "--strategy random"));
  ASSERT_TRUE(published(job, 1)) << job.wait().err;
  EXPECT_TRUE(exited(ksweep("rebuild results.h5"), 2));
  job.signal(SIGKILL);
  job.wait();
  const std::vector<Row> left = rows();

  write("results.h5", "damaged");
  EXPECT_TRUE(contains(ksweep("show results.h5").err, "ksweep rebuild"));
  const Finished rebuilt = ksweep("rebuild results.h5");
  ASSERT_TRUE(exited(rebuilt, 0));
  EXPECT_TRUE(contains(rebuilt.err, "results.h5.damaged"));
  EXPECT_EQ(read_file(path("results.h5.damaged")), "damaged");
  EXPECT_FALSE(fs::exists(path("results.h5.journal")));
  EXPECT_EQ(results().size(), left.size());
  expect_kept(left, results());
  EXPECT_TRUE(contains(ksweep("rebuild results.h5").out, "no journals"));
  EXPECT_TRUE(exited(ksweep("rebuild absent.h5"), 2));
}

TEST_F(Resume, AFullDiskLeavesTheLastGoodFile) {
  // Small problems with one config each make for quick trials and no finals.
  write("sweep.toml",
        "kernel = 'kernel.toml'\nproblem.n = { min = 1, max = 300 }\ntune.BLOCK = 64\n");
  const std::string command = sweep("sweep.toml", "--samples 1 --trials ");
  ASSERT_TRUE(exited(ksweep(command + "100"), 0));
  // A limit on file sizes fails the same writes, and needs no file system of its own. It must leave
  // room for the binaries, which the host back end loads through files in memory.
  constexpr int kMostBytes = 60'000;
  const Finished full = program(fmt::format("prlimit --fsize={} {} {}300", kMostBytes,
                                            (install_prefix() / "bin/ksweep").string(), command));
  EXPECT_TRUE(exited(full, 2));
  EXPECT_TRUE(contains(full.err, "rank0.log: cannot write: File too large"));
  EXPECT_TRUE(contains(full.err, "next.h5: cannot write: File too large"));
  EXPECT_GE(read_result_file(path("results.h5")).size(), 100U);
  const std::vector<Row> left = rows();
  EXPECT_GT(left.size(), 100U);

  ASSERT_TRUE(exited(ksweep(command + "300"), 0));
  EXPECT_EQ(results().count(Status::pass), 300U);
  expect_kept(left, results());
}

}  // namespace
}  // namespace ksweep::test::resume_test
