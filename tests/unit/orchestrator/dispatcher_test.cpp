#include "orchestrator/dispatcher.hpp"

#include <algorithm>

#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::dispatcher_test {
namespace {

using Blocks = std::vector<std::int64_t>;

/// A sweep of `BLOCK` from 1 to 4, on two ranks.
class Dealing : public ::testing::Test {
 public:
  [[nodiscard]] Trial trial(int block) const { return make_trial(sweep.family, {64}, {block}); }

  void begin_run(const std::string& retry = "") {
    results.add(run_of(std::ssize(results.runs()), {"card", "card"}));
    results.last_run().retry = retry;
  }

  void end(int block, Status status) {
    results.add(Record{.family = "scale",
                       .trial = trial(block),
                       .outcome = {status},
                       .run = results.last_run().index});
  }

  void die_during(int block) {
    begin_run();
    results.add(TrialStarted{trial(block).id, results.last_run().index, 1});
  }

  /// Plays a new run. Each round holds the trials that were in flight at the same time.
  std::vector<Blocks> rounds() {
    std::vector<std::pair<std::size_t, Trial>> in_flight;
    TrialDispatcher dispatcher({&sweep, 1}, results, run_of(0, {"card", "card"}).workers,
                               [&](std::size_t rank, const ToWorker& message) {
                                 if (const auto* batch = std::get_if<Batch>(&message))
                                   for (const Task& task : batch->tasks)
                                     in_flight.emplace_back(rank, task.trial);
                               });
    std::vector<Blocks> all;
    for (int steps = 0; steps < 10; ++steps) {
      // Asking again and again brings out all that may run now.
      bool over = false;
      for (std::size_t asked = 0; asked < 8; ++asked) {
        dispatcher.on(asked % 2, WorkRequest{100});
        over = dispatcher.step();
      }
      if (over) break;
      Blocks& round = all.emplace_back();
      for (const auto& [rank, dealt] : std::exchange(in_flight, {})) {
        round.push_back(dealt.config.at(0).integer());
        dispatcher.on(rank, Record{.trial = dealt});
      }
      std::ranges::sort(round);
    }
    local_results = dispatcher.take_local_results();
    return all;
  }

  Sweep sweep = sweep_of("problem.n = 64\ntune.BLOCK = [1, 2, 3, 4]");
  Results results;
  std::vector<Record> local_results;
};

TEST_F(Dealing, ATrialRunsAloneAfterTwoDeathsAndNotAtAllAfterThree) {
  sweep.options.strategy = "grid";
  die_during(2);
  EXPECT_EQ(rounds(), (std::vector<Blocks>{{1, 2, 3, 4}}));
  for (const int block : {2, 3, 3}) die_during(block);
  EXPECT_EQ(rounds(), (std::vector<Blocks>{{1, 4}, {3}, {2}}));
  EXPECT_TRUE(local_results.empty());

  die_during(3);
  EXPECT_EQ(rounds(), (std::vector<Blocks>{{1, 4}, {2}}));
  ASSERT_EQ(local_results.size(), 1U);
  EXPECT_EQ(local_results[0].trial.id, trial(3).id);
  EXPECT_EQ(local_results[0].outcome.status, Status::crash);

  results.add(local_results[0]);
  sweep.options.retry = {Status::crash};
  EXPECT_EQ(rounds(), (std::vector<Blocks>{{1, 3, 4}, {2}}));
}

TEST_F(Dealing, AnInterruptedRetryGoesOnWhereItWas) {
  sweep.options.strategy = "grid";
  begin_run();
  for (const int block : {1, 2, 3}) end(block, Status::timeout);
  end(4, Status::wrong);
  begin_run("timeout");
  end(1, Status::timeout);
  sweep.options.retry = {Status::timeout};
  EXPECT_EQ(rounds(), (std::vector<Blocks>{{2, 3}}));
  results.last_run().complete = true;
  EXPECT_EQ(rounds(), (std::vector<Blocks>{{1, 2, 3}}));
}

}  // namespace
}  // namespace ksweep::orchestrator::dispatcher_test
