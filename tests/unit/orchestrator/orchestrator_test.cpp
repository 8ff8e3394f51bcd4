#include "orchestrator/orchestrator.hpp"

#include <csignal>
#include <thread>

#include "results/hdf5/hdf5_file.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::orchestrator_test {
namespace {

using End = Orchestrator::End;

/// Plays two workers for an orchestrator that sweeps 40 configs of one problem. Time passes only
/// when a test says so.
class Orchestration : public ::testing::Test {
 public:
  Orchestration() {
    sweep.options.strategy = "grid";
    ::testing::internal::CaptureStderr();
  }
  ~Orchestration() override { ::testing::internal::GetCapturedStderr(); }

  /// What the orchestrator has printed since the last call.
  static std::string printed() {
    std::string text = ::testing::internal::GetCapturedStderr();
    ::testing::internal::CaptureStderr();
    return text;
  }

  void construct() {
    inboxes = {};
    const auto clock = [this] { return time_s; };
    orchestrator.emplace(
        std::vector{sweep}, Orchestrator::Invocation{"0", "ksweep run", file, time_s, 2},
        [this](std::size_t rank, const ToWorker& message) { inboxes.at(rank).push_back(message); },
        Clock{clock, clock});
  }

  void start() {
    construct();
    for (const std::size_t rank : {0U, 1U})
      tell(rank, Hello{fmt::format("node{}", rank), {0}, 1, {test_device()}, "compiler 1", {}});
  }

  void tell(std::size_t rank, const FromWorker& message) {
    orchestrator->handle(rank, message);
    orchestrator->step();
  }

  /// Lets the time pass second by second, while these ranks send heartbeats.
  void pass_time(int seconds, const std::vector<std::size_t>& alive = {0, 1}) {
    for (int i = 0; i < seconds; ++i) {
      time_s += 1;
      for (const std::size_t rank : alive) orchestrator->handle(rank, Heartbeat{});
      orchestrator->step();
    }
  }

  /// Removes the rank's first message of this type from its inbox.
  template <class Message>
  std::optional<Message> received(std::size_t rank) {
    std::vector<ToWorker>& inbox = inboxes.at(rank);
    const auto found = std::ranges::find_if(
        inbox, [](const ToWorker& message) { return std::holds_alternative<Message>(message); });
    if (found == inbox.end()) return std::nullopt;
    Message message = std::get<Message>(*found);
    inbox.erase(found);
    return message;
  }

  std::vector<Task> request(std::size_t rank, std::size_t count) {
    tell(rank, WorkRequest{count});
    return received<Batch>(rank).value_or(Batch{}).tasks;
  }

  /// Each trial passes in 10 us, and holds the device for a second.
  void finish(std::size_t rank, const std::vector<Task>& tasks) {
    for (const Task& task : tasks) {
      tell(rank, Record{.family = "scale",
                        .trial = task.trial,
                        .time_us = 10,
                        .run_s = 1,
                        .run = orchestrator->results().runs().back().index,
                        .rank = static_cast<std::int64_t>(rank)});
    }
  }

  void say_goodbye() {
    for (const std::size_t rank : {0U, 1U}) {
      EXPECT_TRUE(received<Finish>(rank));
      tell(rank, Goodbye{});
    }
    EXPECT_TRUE(orchestrator->done());
  }

  /// Steps until the condition holds. This takes real time, for the publisher's thread.
  bool step_until(const std::function<bool()>& condition) {
    for (const double limit_s = now_s() + 60; !condition(); orchestrator->step()) {
      if (now_s() > limit_s) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return true;
  }

  bool publishes(std::size_t trials) {
    return step_until(
        [&] { return std::filesystem::exists(file) && read_result_file(file).size() == trials; });
  }

  Folder folder;
  Path file = folder / "out.h5";
  Sweep sweep = sweep_of("problem.n = 64\ntune.BLOCK = { min = 1, max = 40 }");
  double time_s = 1000;
  std::array<std::vector<ToWorker>, 2> inboxes;
  std::optional<Orchestrator> orchestrator;
};

TEST_F(Orchestration, ARankThatNeverSaysHelloEndsTheRunAfterFiveMinutes) {
  construct();
  tell(0, Hello{"node0", {0}, 1, {test_device()}, "compiler 1", {}});
  pass_time(299, {0});
  EXPECT_EQ(orchestrator->end(), End::running);
  pass_time(2, {0});
  EXPECT_EQ(orchestrator->end(), End::error);
  EXPECT_TRUE(contains(printed(), "rank 1 has not started"));
}

TEST_F(Orchestration, HeartbeatsKeepABusyRankInTheJob) {
  start();
  EXPECT_EQ(request(1, 4).size(), 4U);
  pass_time(600);
  EXPECT_FALSE(received<Abandon>(1));
  EXPECT_EQ(orchestrator->end(), End::running);
}

TEST_F(Orchestration, ASilentRanksTrialsGoToOthersAndItMayComeBack) {
  start();
  const std::vector<Task> held = request(1, 4);
  pass_time(29, {0});
  EXPECT_FALSE(received<Abandon>(1));
  pass_time(2, {0});
  EXPECT_TRUE(received<Abandon>(1));
  EXPECT_TRUE(contains(printed(), "rank 1 on node1 has been silent"));

  EXPECT_TRUE(request(1, 4).empty());
  std::set<TrialId> dealt;
  for (std::vector<Task> tasks; !(tasks = request(0, 1)).empty() && dealt.size() < 30;)
    dealt.insert(tasks[0].trial.id);
  for (const Task& task : held) EXPECT_TRUE(dealt.contains(task.trial.id));

  finish(1, held);
  EXPECT_EQ(orchestrator->results().size(), 4U);
  tell(1, Abandoned{});
  EXPECT_TRUE(contains(printed(), "rank 1 is back"));
  EXPECT_FALSE(request(1, 4).empty());
}

TEST_F(Orchestration, ARunWithoutAWorkingRankFailsAndLeavesNoFile) {
  start();
  tell(0, DeviceLost{"it fell off the bus"});
  EXPECT_EQ(orchestrator->end(), End::running);
  pass_time(31, {});
  EXPECT_EQ(orchestrator->end(), End::error);
  EXPECT_TRUE(contains(printed(), "no rank is left to work"));
  tell(0, Goodbye{});
  EXPECT_TRUE(orchestrator->done());
  orchestrator.reset();
  EXPECT_TRUE(std::filesystem::is_empty(folder / ""));
}

TEST_F(Orchestration, AStopWaitsForASilentRankOnlyUntilTheStallTimeout) {
  start();
  finish(0, request(0, 2));
  tell(1, Signalled{SIGTERM});
  tell(0, Goodbye{});
  pass_time(29, {});
  EXPECT_FALSE(orchestrator->done());
  pass_time(2, {});
  EXPECT_TRUE(orchestrator->done());
  EXPECT_EQ(orchestrator->end(), End::stopped);
  EXPECT_FALSE(orchestrator->all_left());
  EXPECT_EQ(read_result_file(file).size(), 2U);
  EXPECT_TRUE(std::filesystem::exists(journal_folder(file) / "run000000-begin.log"));
}

TEST_F(Orchestration, TheFinalsBeginInTimeAndTheBudgetEndsTheRun) {
  sweep.options.time_s = 1000;
  start();
  // The final of these two takes 10 s. With its margin, 12.5 s are kept back.
  finish(0, request(0, 2));
  pass_time(985);
  EXPECT_FALSE(received<Retime>(0));
  pass_time(4);
  EXPECT_EQ(received<Retime>(0).value_or(Retime{}).tasks.size(), 2U);
  EXPECT_TRUE(request(1, 4).empty());
  pass_time(10);
  EXPECT_EQ(orchestrator->end(), End::running);
  pass_time(1);
  EXPECT_EQ(orchestrator->end(), End::complete);
  say_goodbye();
  EXPECT_TRUE(read_result_file(file).runs().at(0).complete);
}

TEST_F(Orchestration, AnInterruptedRunCountsAgainstTheBudget) {
  sweep.options.time_s = 100;
  start();
  finish(0, request(0, 1));
  pass_time(60);
  tell(0, Signalled{SIGINT});
  say_goodbye();

  time_s += 5000;
  start();
  pass_time(39);
  EXPECT_EQ(orchestrator->end(), End::running);
  pass_time(1);
  EXPECT_EQ(orchestrator->end(), End::complete);
}

TEST_F(Orchestration, TheFileIsPublishedOnceAWorkerIsReadyAndThenAsResultsArrive) {
  start();
  pass_time(10);
  EXPECT_FALSE(std::filesystem::exists(file));
  tell(0, Ready{});
  ASSERT_TRUE(publishes(0));
  finish(0, request(0, 3));
  pass_time(1);
  EXPECT_EQ(read_result_file(file).size(), 0U);
  // The first write may be collected late, and then seems slow and delays the next one.
  EXPECT_TRUE(step_until([&] {
    pass_time(1);
    return read_result_file(file).size() == 3;
  }));
}

TEST_F(Orchestration, TrialsAreDealtWhileTheFileIsWrittenFromASnapshot) {
  start();
  finish(0, request(0, 3));
  {
    // While this thread has an HDF5 file open, the publisher's thread has to wait.
    const Hdf5File obstacle(folder / "other.h5", Hdf5File::Mode::create);
    tell(0, Ready{});
    finish(1, request(1, 5));
    EXPECT_EQ(orchestrator->results().size(), 8U);
    EXPECT_FALSE(std::filesystem::exists(file));
  }
  EXPECT_TRUE(publishes(3));
}

TEST_F(Orchestration, AFileThatCannotBeWrittenEndsTheRun) {
  start();
  std::filesystem::create_directory(journal_folder(file) / "next.h5");
  tell(0, Ready{});
  EXPECT_TRUE(step_until([&] { return orchestrator->end() == End::error; }));
  EXPECT_TRUE(contains(printed(), "next.h5: cannot write"));
  say_goodbye();
}

}  // namespace
}  // namespace ksweep::orchestrator::orchestrator_test
