// Jobs on stand-in GPUs: who gets which, and what becomes of a sick device or a silent rank.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "tests/system/process_tree.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::devices_test {
namespace {

constexpr std::size_t kTrials = 40;

class Gpus : public System {
 protected:
  Gpus() {
    use_stand_in_gpus("card,card");
    write("sweep.toml", fmt::format(R"toml(kernel = "kernel.toml"
problem.n = {{ min = 1, max = {} }}
tune.BLOCK = 32
run = {{ timeout = "10m", samples = 2 }}
)toml",
                                    kTrials));
  }

  /// GPU 1 runs the statements. GPU 0 waits for the file `go`, so it cannot take all the work.
  void plant_on_second_gpu(const std::string& statements) const {
    plant(R"(if (*getenv("STAND_IN_GPU") == '1') { )" + statements +
          R"( } else while (!exists("go")) usleep(1000);)");
  }

  void expect_retired(const std::string& why) {
    const Finished job = ksweep(sweep("sweep.toml"), 2);
    ASSERT_TRUE(exited(job, 0));
    EXPECT_TRUE(contains(job.err, "cannot use its device (card ffff:01:00.0): " + why));
    EXPECT_EQ(results().count(Status::pass), kTrials);
    EXPECT_EQ(results().worker(0, 0).retired, "");
    EXPECT_TRUE(
        contains(ksweep("show results.h5").out, "retired in run 0: the device ffff:01:00.0"));
  }

  /// Freezes rank 1 in the middle of a trial, and returns once its trials have gone to rank 0.
  pid_t freeze_second_rank(Process& job) const {
    EXPECT_TRUE(
        eventually([&] { return std::filesystem::exists(path("busy")) || !job.running(); }));
    const std::vector<Member> members = process_tree(job.pid());
    const pid_t rank = members
                           .at(static_cast<std::size_t>(
                               std::ranges::find(members, 1, &Member::rank) - members.begin()))
                           .pid;
    kill(rank, SIGSTOP);
    EXPECT_TRUE(job.prints("has been silent for"));
    return rank;
  }
};

TEST_F(Gpus, RanksThatSeeAllTakeOneEach) {
  use_stand_in_gpus("card,card,card,card");
  set_variable("CUDA_VISIBLE_DEVICES", "3,1,2");
  ASSERT_TRUE(exited(ksweep(sweep("sweep.toml"), 3), 0));
  const Results all = results();
  std::set<std::string> used;
  for (const WorkerInfo& worker : all.runs().at(0).workers) used.insert(worker.device.uuid);
  EXPECT_EQ(used, (std::set<std::string>{"1", "2", "3"}));
}

TEST_F(Gpus, RanksShareOneOnlyOnRequestAndThenTakeTurns) {
  use_stand_in_gpus("card");
  plant(R"(if (mkdir("busy", 0777) != 0) __builtin_trap();
           usleep(3000);
           rmdir("busy");)");
  const Finished refused = ksweep(sweep("sweep.toml"), 3);
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "can reach only 1 GPU"));
  EXPECT_FALSE(std::filesystem::exists(path("results.h5")));

  ASSERT_TRUE(exited(ksweep(sweep("sweep.toml", "--share-gpus"), 3), 0));
  EXPECT_EQ(results().count(Status::pass), kTrials);
  std::set<std::int64_t> ranks;
  for (const Row& row : rows()) ranks.insert(row.rank);
  EXPECT_GT(ranks.size(), 1U);
}

TEST_F(Gpus, AFrozenSharerDoesNotHoldTheOthersForEver) {
  use_stand_in_gpus("card");
  // An executor of rank 1 freezes its rank, and then keeps its turn.
  plant(R"(char name[32];
           __builtin_snprintf(name, sizeof name, "rank-%d", getppid());
           while (exists(name)) { kill(getppid(), 19); usleep(100000); }
           usleep(20000);)");
  Process job = start(sweep("sweep.toml", "--share-gpus --stall-timeout 2s --timeout 1s"), 2);
  ASSERT_TRUE(job.prints("grid search"));
  for (const Member& member : process_tree(job.pid())) {
    if (member.rank == 1) write(fmt::format("rank-{}", member.pid), "");
  }
  const Finished ended = job.wait();
  EXPECT_TRUE(exited(ended, 2));
  EXPECT_TRUE(contains(ended.err, "another process has kept its turn"));
}

TEST_F(Gpus, OneThatMiscalculatesIsRetiredAndNoTrialIsBlamed) {
  plant_on_second_gpu(R"(mkdir("sick-1", 0777); mkdir("go", 0777);)");
  expect_retired("it fails the known-answer check");
}

TEST_F(Gpus, OneThatIsSickAfterAFaultIsRetiredAndNoTrialIsBlamed) {
  plant_on_second_gpu(R"(mkdir("sick-1", 0777); mkdir("go", 0777); __builtin_trap();)");
  expect_retired("it fails the known-answer check");
}

TEST_F(Gpus, OneThatDropsOffTheBusIsRetiredAndNoTrialIsBlamed) {
  plant_on_second_gpu(R"(mkdir("gone-1", 0777); mkdir("go", 0777); __builtin_trap();)");
  expect_retired("it is no longer listed");
}

TEST_F(Gpus, WithNoSoundOneLeftTheJobEnds) {
  write("sick-0", "");
  const Finished job = ksweep(sweep("sweep.toml"));
  EXPECT_TRUE(exited(job, 2));
  EXPECT_TRUE(contains(job.err, "no rank is left to work"));
  EXPECT_TRUE(contains(job.err, "it fails the known-answer check"));
  EXPECT_FALSE(std::filesystem::exists(path("results.h5")));
}

TEST_F(Gpus, TheTrialsOfAFrozenRankAreDealtAgain) {
  plant_on_second_gpu(R"(mkdir("busy", 0777); usleep(100000);)");
  Process job = start(sweep("sweep.toml", "--stall-timeout 2s"), 2);
  freeze_second_rank(job);
  const std::vector<Member> members = process_tree(job.pid());
  write("go", "");
  EXPECT_TRUE(exited(job.wait(), 0));
  EXPECT_EQ(results().count(Status::pass), kTrials);
  EXPECT_TRUE(results().runs().at(0).complete);
  EXPECT_TRUE(eventually([&] { return std::ranges::none_of(members, &Member::alive); }));
}

TEST_F(Gpus, ARankThatThawsWorksAgain) {
  plant_on_second_gpu(R"(mkdir("busy", 0777); if (!exists("thawed")) usleep(100000);)");
  Process job = start(sweep("sweep.toml", "--stall-timeout 2s"), 2);
  const pid_t rank = freeze_second_rank(job);
  const std::size_t before = results().size();
  write("thawed", "");
  kill(rank, SIGCONT);
  EXPECT_TRUE(job.prints("rank 1 is back"));
  EXPECT_TRUE(eventually([&] { return results().size() > before + 1 || !job.running(); }));
  write("go", "");
  const Finished finished = job.wait();
  EXPECT_TRUE(exited(finished, 0));
  EXPECT_FALSE(contains(finished.err, "by force"));
  EXPECT_EQ(results().count(Status::pass), kTrials);
}

}  // namespace
}  // namespace ksweep::test::devices_test
