// Submits the batch scripts to a real Slurm.

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "tests/cluster/cluster.hpp"

namespace ksweep::test::slurm_test {
namespace {

using Names = std::set<std::string>;

/// The spaces and the quote must survive the way to ksweep.
const std::string kOutput = "a user's results.h5";
const std::string kSweep =
    "'the kernel.toml' -o " + shell_quote(kOutput) +
    " --backend host --strategy random --seed 3 --trials 400 --samples 1 --compilers 1";

class Slurm : public Cluster {
 protected:
  /// The kernel leaves a file `used-NODE-GPU of VISIBLE`. With DAWDLE set, the first start of a job
  /// is too slow to finish the sweep.
  Slurm() {
    set_variable("KSWEEP_PROGRAM", install_prefix() / "bin/ksweep");
    write("the kernel.toml", R"toml(name = "twice"
source = "twice.hip"
problem.n = { min = 1, max = 1000 }
buffers.x = { type = "f32", size = "n", role = "in" }
buffers.y = { type = "f32", size = "n", role = "out" }
launch = [{ entry = "twice", grid = [1], block = [1], args = ["y", "x", "i32(n)"] }]
reference = [{ entry = "reference", grid = [1], block = [1], args = ["y", "x", "i32(n)"] }]
)toml");
    write("twice.hip", R"hip(extern "C" {
char* getenv(const char*);
int creat(const char*, unsigned), close(int), usleep(unsigned);

__global__ void twice(float* y, const float* x, int n) {
  if (const char* node = getenv("SLURMD_NODENAME")) {
    char name[4096];
    __builtin_snprintf(name, sizeof name, "%s/used-%s-%s of %s", getenv("STAND_IN_FOLDER"), node,
                       getenv("STAND_IN_GPU"), getenv("CUDA_VISIBLE_DEVICES"));
    close(creat(name, 0644));
  }
  if (getenv("DAWDLE") && !getenv("SLURM_RESTART_COUNT")) usleep(400000);
  for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
}
__global__ void reference(float* y, const float* x, int n) {
  for (int i = 0; i < n; ++i) y[i] = x[i] + x[i];
}
}
)hip");
  }

  std::string submit(const std::string& options, const std::string& script,
                     const std::string& arguments = kSweep) {
    const Path file = Path(KSWEEP_SOURCE_DIR) / "slurm" / (script + ".sbatch");
    return sbatch(options + " " + shell_quote(file.string()) + " " + arguments);
  }

  /// Submits a slow sweep, and returns once each of its four ranks has finished a trial.
  std::string submit_and_let_work(const std::string& options, const std::string& script) {
    set_variable("DAWDLE", "1");
    std::string job = submit(options, script);
    std::set<std::int64_t> ranks;
    eventually([&] {
      if (std::filesystem::exists(path(kOutput))) {
        for (const Row& row : rows(kOutput)) ranks.insert(row.rank);
      }
      return ranks.size() == 4 || !in_queue(job);
    });
    EXPECT_EQ(ranks.size(), 4U) << log(job);
    return job;
  }

  /// The GPUs, as `NODE-GPU of VISIBLE`, are those that the file names and on which kernels ran.
  void expect_gpus(const Names& expected) const {
    Names gpus;
    for (const std::string& name : expected) gpus.emplace(words(name).front());
    const Results all = results(kOutput);
    for (const RunInfo& run : all.runs()) {
      Names named;
      for (const WorkerInfo& worker : run.workers)
        named.insert(worker.host + "-" + worker.device.uuid);
      EXPECT_EQ(run.workers.size(), expected.size());
      EXPECT_EQ(named, gpus);
    }
    Names used;
    for (const auto& entry : std::filesystem::directory_iterator(path(""))) {
      const std::string name = entry.path().filename();
      if (name.starts_with("used-")) used.insert(name.substr(5));
    }
    EXPECT_EQ(used, expected);
  }

  /// The job starts a second time, and ends with the trials of an undisturbed run, once each.
  void expect_one_restart(const std::string& job, const std::string& reason) {
    const Finished ended = wait_for_end(job);
    ASSERT_TRUE(exited(ended, 0));
    EXPECT_EQ(field(job, "Restarts"), "1");
    EXPECT_TRUE(contains(ended.out, reason));
    const Results all = results(kOutput);
    ASSERT_EQ(all.runs().size(), 2U) << ended.out;
    EXPECT_FALSE(all.runs().front().complete);
    EXPECT_TRUE(all.runs().back().complete);
    EXPECT_EQ(all.count(Status::pass), 400U) << ended.out;
    const std::vector<Row> trials = rows(kOutput);
    EXPECT_GE(std::ranges::count(trials, 0, &Row::run), 4);
    EXPECT_GE(std::ranges::count(trials, 1, &Row::run), 4);
    // The reader would merge two rows of one trial, so they are counted in the table itself.
    EXPECT_TRUE(contains(program("h5dump -H -d trials/twice " + shell_quote(kOutput)).out,
                         "SIMPLE { ( 400 )"));
    EXPECT_FALSE(std::filesystem::exists(path(kOutput + ".requeue")));

    const std::set<TrialId> disturbed = ids();
    std::filesystem::remove(path(kOutput));
    set_variable("SLURM_RESTART_COUNT", "1");  // No dawdling.
    ASSERT_TRUE(exited(ksweep("run " + kSweep), 0));
    EXPECT_EQ(disturbed, ids());
  }

  /// Puts a shell script in the place of `ksweep run`. The other commands stay as they are.
  void replace_run(const std::string& script) {
    write("ksweep", fmt::format("#!/bin/sh\n[ \"$1\" = run ] || exec {} \"$@\"\n{}\n",
                                shell_quote((install_prefix() / "bin/ksweep").string()), script));
    std::filesystem::permissions(path("ksweep"), std::filesystem::perms::owner_all);
    set_variable("KSWEEP_PROGRAM", path("ksweep"));
  }

 private:
  [[nodiscard]] std::set<TrialId> ids() const {
    std::set<TrialId> found;
    for (const Row& row : rows(kOutput)) found.insert(row.trial.id);
    return found;
  }
};

TEST_F(Slurm, OneNodeUsesFourGpusAndRequeuesWhenWarnedOfItsEnd) {
  const std::string job = submit_and_let_work("-w n1 --gpus-per-node=4 -t 30", "one_node");
  // Slurm itself then sends the warning, when it next looks at the limits.
  ASSERT_TRUE(exited(program("scontrol update TimeLimit=1 JobId=" + job), 0));
  wait_for_end(job);
  expect_gpus({"n1-0 of 0,1,2,3", "n1-1 of 0,1,2,3", "n1-2 of 0,1,2,3", "n1-3 of 0,1,2,3"});
  expect_one_restart(job, "work remains; requeueing");
}

TEST_F(Slurm, ManyNodesUseFourGpusAndRequeueWhenTheRanksAreSignalled) {
  const std::string job = submit_and_let_work("-N 2 --gpus-per-node=2", "many_nodes");
  ASSERT_TRUE(exited(program("scancel --signal=USR1 " + job), 0));
  wait_for_end(job);
  expect_gpus({"n1-0 of 0", "n1-1 of 1", "n2-0 of 0", "n2-1 of 1"});
  expect_one_restart(job, "work remains; requeueing");
}

TEST_F(Slurm, AnApplicationIsRecordedOnceTunedOverARequeueAndRunUnderSrun) {
  const Path application = install_prefix() / "tests/stand-in/cublas-application";
  if (!std::filesystem::exists(application)) GTEST_SKIP() << "built without cuBLAS's headers";
  set_variable("STAND_IN_BLAS_SLOW", "1");
  write("app.sh", fmt::format("echo $$ >> starts\n{} plain\n", application.string()));
  const std::string job =
      submit("--gpus=2", "one_node",
             "tune -o app.h5 --backend host --trials 3 --samples 3 -- sh app.sh -o x");
  eventually([&] { return log(job).find("search of") != std::string::npos || !in_queue(job); });
  ASSERT_TRUE(exited(program("scancel --batch --signal=USR1 " + job), 0));
  const Finished ended = wait_for_end(job);
  ASSERT_TRUE(exited(ended, 0));
  EXPECT_EQ(field(job, "Restarts"), "1");
  EXPECT_EQ(words(read_file(path("starts"))).size(), 1U);
  EXPECT_TRUE(contains(ended.out, "'ksweep exec' serves 1 problem"));

  // Each task's status and report arrive, although the stand-in GPU is not the host's own model.
  const std::string tasks =
      sbatch(fmt::format("-n 2 --wrap 'srun {} exec app.h5 --report calls.txt -- {} plain'",
                         (install_prefix() / "bin/ksweep").string(), application.string()));
  EXPECT_TRUE(exited(wait_for_end(tasks), 0));
  const std::string report = read_file(path("calls.txt"));
  EXPECT_EQ(std::ranges::count(words(report), "gemm"), 2) << report;
}

TEST_F(Slurm, KilledRanksAreStartedAgain) {
  const std::string job = submit_and_let_work("-N 1 -w n2 --gres=gpu:4", "many_nodes");
  ASSERT_TRUE(exited(program("scancel --signal=KILL " + job + ".0"), 0));
  wait_for_end(job);
  expect_gpus({"n2-0 of 0", "n2-1 of 1", "n2-2 of 2", "n2-3 of 3"});
  expect_one_restart(job, "the ranks died");
}

TEST_F(Slurm, ASetUpFileChoosesMpirunWhichPassesTheWarningOn) {
  write("site setup.sh", "set -eu\nKSWEEP_LAUNCHER='mpirun --tag-output'\n");
  set_variable("KSWEEP_SETUP", "site setup.sh");
  const std::string job = submit_and_let_work("--gpus=4", "one_node");
  ASSERT_TRUE(exited(program("scancel --batch --signal=USR1 " + job), 0));
  expect_one_restart(job, "work remains; requeueing");
  EXPECT_TRUE(contains(log(job), "<stdout>:"));
}

TEST_F(Slurm, ACancelledJobStaysCancelled) {
  const std::string job = submit_and_let_work("--gpus=4", "one_node");
  ASSERT_TRUE(exited(program("scancel " + job), 0));
  EXPECT_TRUE(contains(wait_for_end(job).out, "does not requeue itself"));
  EXPECT_EQ(field(job, "JobState"), "CANCELLED");
  EXPECT_EQ(field(job, "Restarts"), "0");
  EXPECT_GE(results(kOutput).count(Status::pass), 4U);
}

TEST_F(Slurm, AJobThatGetsNowhereGivesUp) {
  replace_run("echo \"ends at $SLURM_JOB_END_TIME.\"; exit 75");
  set_variable("KSWEEP_MAX_IDLE_STARTS", "2");
  const std::string idle = submit("--gpus=1 -t 30", "one_node");
  set_variable("KSWEEP_MAX_RESTARTS", "0");
  const std::string single = submit("--gpus=1", "one_node", "gemm -o other.h5");

  const Finished ended = wait_for_end(idle);
  EXPECT_TRUE(exited(ended, 75));
  EXPECT_TRUE(contains(ended.out, "giving up, as 2 starts in a row finished no trial"));
  EXPECT_EQ(field(idle, "Restarts"), "1");
  EXPECT_TRUE(contains(wait_for_end(single).out, "giving up, as KSWEEP_MAX_RESTARTS is 0"));
  EXPECT_EQ(field(single, "Restarts"), "0");

  EXPECT_TRUE(contains(log(single), "ends at ."));
  set_variable("SLURM_TIME_FORMAT", "%s");
  const std::string start = field(idle, "StartTime");
  const std::int64_t limit = parse_integer(start).value_or(0) + (std::int64_t{30} * 60);
  EXPECT_TRUE(contains(ended.out, fmt::format("ends at {}.", limit)));
}

TEST_F(Slurm, FailedTrialsAndBadInputEndTheJob) {
  edit("twice.hip", "2 * x[i]", "3 * x[i]");
  struct Case {
    std::string job;
    int exit_status;
    std::string phrase;
  };
  std::vector<Case> cases{
      {submit("--gpus=2", "one_node"), 1, "no trial passed (400 wrong)"},
      {submit("--gpus=2", "one_node", "absent.toml -o absent.h5"), 2, "absent.toml"},
      {submit("", "one_node"), 2, "the job has no GPU"},
      {submit("--gpus=1", "one_node", "gemm"), 2, "SWEEP -o OUT.h5"},
      {submit("--gpus=1", "one_node", "gemm -o"), 2, "SWEEP -o OUT.h5"}};
  set_variable("KSWEEP_LAUNCHER", "srun --no-such-option");
  cases.push_back({submit("--gpus=1", "one_node", "gemm -o a.h5"), 2, "could not start the sweep"});
  set_variable("KSWEEP_MAX_RESTARTS", "many");
  cases.push_back({submit("--gpus=1", "one_node"), 2, "expected a whole number, not 'many'"});

  for (const auto& [job, exit_status, phrase] : cases) {
    const Finished ended = wait_for_end(job);
    EXPECT_TRUE(exited(ended, exit_status));
    EXPECT_TRUE(contains(ended.out, phrase));
    EXPECT_EQ(field(job, "Restarts"), "0");
  }
}

TEST_F(Slurm, EachWayToAskForGpusGivesOneRankForEach) {
  replace_run("echo \"rank on $SLURMD_NODENAME.\"");
  const std::vector<std::tuple<std::string, std::string, int>> requests{
      {"one_node", "--gres=gpu", 1},
      {"one_node", "--gres=gpu:2 --exclusive", 2},
      {"one_node", "--exclusive", 4},
      {"many_nodes", "--gpus=7", 7},
      {"many_nodes", "--ntasks=5 --gpus-per-task=1", 5}};
  for (const auto& [script, options, ranks] : requests) {
    const Finished ended = wait_for_end(submit(options, script));
    EXPECT_TRUE(exited(ended, 0));
    const auto is_rank = [](std::string_view line) { return line.starts_with("rank on n"); };
    EXPECT_EQ(std::ranges::count_if(split(ended.out, '\n'), is_rank), ranks) << ended.out;
  }
}

TEST_F(Slurm, InstalledScriptsFindTheirOwnKsweep) {
  ASSERT_TRUE(
      exited(program(fmt::format("{} --install {} --prefix 'my tools'", shell_quote(KSWEEP_CMAKE),
                                 shell_quote(install_prefix().string()))),
             0));
  set_variable("KSWEEP_PROGRAM", "");
  const std::string job =
      sbatch("--gpus=1 'my tools/share/ksweep/slurm/one_node.sbatch' " + kSweep);
  const Finished ended = wait_for_end(job);
  ASSERT_TRUE(exited(ended, 0));
  EXPECT_TRUE(contains(ended.out, "my tools/bin/ksweep"));
  EXPECT_EQ(results(kOutput).count(Status::pass), 400U);
}

}  // namespace
}  // namespace ksweep::test::slurm_test
