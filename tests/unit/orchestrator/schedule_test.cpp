#include <algorithm>

#include "common/support/random.hpp"
#include "orchestrator/resume.hpp"
#include "orchestrator/schedule/placement.hpp"
#include "orchestrator/schedule/scheduler.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::schedule_test {
namespace {

using Ids = std::vector<TrialId>;

/// Trial `b * problems + p` is problem p on binary b.
std::vector<Scheduler::Item> items(std::uint64_t binaries, std::uint64_t problems) {
  std::vector<Scheduler::Item> all(binaries * problems);
  for (TrialId id = 0; id < all.size(); ++id) all[id] = {id, id / problems, id % problems};
  return all;
}

Ids dealt_to(Scheduler& scheduler, std::size_t worker, std::size_t trials) {
  scheduler.request(worker, trials);
  return std::get<Scheduler::Assign>(scheduler.actions().at(0)).ids;
}

/// Workers that ask, finish, give back and drop out in a random order.
class Simulation {
 public:
  Simulation(std::size_t workers, std::size_t trials)
      : scheduler(std::vector<std::size_t>(workers, 1)), runs(trials), workers_(workers) {}

  void step(Random& random) {
    const std::size_t index = random.below(workers_.size());
    Worker& worker = workers_[index];
    if (random.below(50) == 0) {
      worker = {};
      scheduler.dismiss(index);
    } else if (worker.recalled > 0 && random.below(2) == 0) {
      Ids ids;
      // The first has started.
      for (; ids.size() < worker.recalled && worker.held.size() > 1; worker.held.pop_back())
        ids.push_back(worker.held.back());
      worker.recalled = 0;
      scheduler.returned(index, ids);
    } else if (worker.wanted == 0 && worker.held.size() < 4) {
      worker.wanted = 1 + random.below(20);
      scheduler.request(index, worker.wanted);
    } else if (!worker.held.empty()) {
      ++runs.at(worker.held.front());
      scheduler.finished(index, worker.held.front());
      worker.held.pop_front();
    }
    for (const auto& action : scheduler.actions())
      std::visit([this](const auto& a) { take(a); }, action);
  }

  Scheduler scheduler;
  std::vector<int> runs;

 private:
  struct Worker {
    std::deque<TrialId> held;
    std::size_t wanted = 0;
    std::size_t recalled = 0;
  };

  void take(const Scheduler::Assign& deal) {
    Worker& worker = workers_[deal.worker];
    EXPECT_FALSE(deal.ids.empty());
    EXPECT_LE(deal.ids.size(), std::exchange(worker.wanted, 0));
    worker.held.insert(worker.held.end(), deal.ids.begin(), deal.ids.end());
  }
  void take(const Scheduler::Recall& recall) {
    EXPECT_EQ(std::exchange(workers_[recall.worker].recalled, recall.count), 0U);
  }

  std::vector<Worker> workers_;
};

TEST(Scheduler, EveryTrialRunsOnceInAnyOrderOfEvents) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const auto all = items(1 + random.below(20), 1 + random.below(10));
    Simulation simulation(1 + random.below(8), all.size());
    const auto middle = all.begin() + (std::ssize(all) / 2);
    simulation.scheduler.add({all.begin(), middle});
    for (int i = 0; i < 50; ++i) simulation.step(random);
    simulation.scheduler.add({middle, all.end()});
    for (int i = 0; i < 2000; ++i) simulation.step(random);
    ASSERT_EQ(simulation.runs, std::vector(all.size(), 1)) << seed;
    ASSERT_EQ(simulation.scheduler.dealt() + simulation.scheduler.undealt(), 0U) << seed;
  }
}

TEST(Scheduler, ABinaryStaysWithOneWorkerWhichGoesProblemByProblem) {
  Scheduler scheduler({1, 1});
  scheduler.add(items(4, 3));
  EXPECT_EQ(dealt_to(scheduler, 0, 100), (Ids{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(dealt_to(scheduler, 1, 100), (Ids{6, 7, 8}));
  scheduler.add({{20, 2, 7}, {21, 0, 7}});
  EXPECT_EQ(dealt_to(scheduler, 0, 100), Ids{21});
  EXPECT_EQ(dealt_to(scheduler, 1, 100), Ids{20});
}

TEST(Scheduler, ASingleBinaryIsSharedRatherThanLeaveAWorkerIdle) {
  Scheduler scheduler({1, 1});
  scheduler.add(items(1, 6));
  EXPECT_EQ(dealt_to(scheduler, 0, 2), (Ids{0, 1}));
  EXPECT_EQ(dealt_to(scheduler, 1, 100), (Ids{4, 5}));
}

TEST(Scheduler, WhatIsTakenBackGoesToTheIdleWorker) {
  Scheduler scheduler({1, 1});
  scheduler.add(items(1, 4));
  dealt_to(scheduler, 0, 100);
  scheduler.request(0, 100);
  scheduler.request(1, 100);
  const auto recall = std::get<Scheduler::Recall>(scheduler.actions().at(0));
  EXPECT_EQ(recall.worker, 0U);
  EXPECT_EQ(recall.count, 2U);
  scheduler.returned(0, {2, 3});
  const auto deal = std::get<Scheduler::Assign>(scheduler.actions().at(0));
  EXPECT_EQ(deal.worker, 1U);
  EXPECT_EQ(deal.ids, (Ids{2, 3}));
}

TEST(Scheduler, ADismissedWorkersTrialsAndBinariesGoToOthers) {
  Scheduler scheduler({1, 1});
  scheduler.add(items(1, 3));
  EXPECT_EQ(dealt_to(scheduler, 0, 2), (Ids{0, 1}));
  scheduler.request(0, 100);
  scheduler.dismiss(0);
  scheduler.add({{9, 0, 9}});
  EXPECT_TRUE(scheduler.actions().empty());
  EXPECT_EQ(dealt_to(scheduler, 1, 100), (Ids{0, 1, 2}));
  EXPECT_EQ(dealt_to(scheduler, 1, 100), Ids{9});
}

TEST(Scheduler, DrainingLeavesOnlyWhatHasStarted) {
  Scheduler scheduler({1});
  scheduler.add(items(2, 5));
  EXPECT_EQ(dealt_to(scheduler, 0, 3), (Ids{0, 5, 1}));
  scheduler.drain();
  EXPECT_EQ(std::get<Scheduler::Recall>(scheduler.actions().at(0)).count, 3U);
  scheduler.returned(0, {5, 1});
  EXPECT_EQ(scheduler.dealt(), 1U);
  scheduler.finished(0, 0);
  scheduler.request(0, 10);
  EXPECT_TRUE(scheduler.actions().empty());
  EXPECT_EQ(scheduler.dealt() + scheduler.undealt(), 0U);
}

/// A rank that may use all 8 cores, and sees the GPUs at these addresses.
Hello rank_on(const std::string& host, const Texts& addresses, const std::string& backend = "hip") {
  Hello hello{host, {0, 1, 2, 3, 4, 5, 6, 7}, 8, {}, {}, {}};
  for (const std::string& address : addresses)
    hello.devices.push_back({.backend = backend, .address = address});
  return hello;
}

/// Each rank's `address:compilers`, then the warnings.
Texts placed(const std::vector<Hello>& ranks, const RunOptions& options = {}) {
  Texts warnings;
  Texts result;
  for (const Placement& place : place_ranks(ranks, options, warnings)) {
    result.push_back(ranks[result.size()].devices.at(place.device).address + ":" +
                     std::to_string(place.compilers));
  }
  result.insert(result.end(), warnings.begin(), warnings.end());
  return result;
}

TEST(Placement, EachRankGetsAGpuAndItsShareOfItsNodesCores) {
  EXPECT_EQ(placed({rank_on("x", {"a", "b"}), rank_on("y", {"a", "b"}), rank_on("x", {"a", "b"})}),
            (Texts{"a:4", "a:8", "b:4"}));
}

TEST(Placement, ARankMakesWayForOneWithNoChoice) {
  EXPECT_EQ(placed({rank_on("x", {"a", "b"}), rank_on("x", {"a"})}), (Texts{"b:4", "a:4"}));
}

TEST(Placement, RanksShareADeviceOnlyWhereNoGpuIsTimed) {
  const std::vector crowded(2, rank_on("x", {"a"}));
  EXPECT_TRUE(fails_with("2 ranks on x can reach only 1 GPU", [&] { placed(crowded); }));
  RunOptions options;
  options.build_only = true;
  options.compilers = 3;
  EXPECT_EQ(placed(crowded, options), (Texts{"a:3", "a:3"}));
  EXPECT_EQ(placed(std::vector(2, rank_on("x", {""}, "host"))), (Texts{":4", ":4"}));
}

TEST(Placement, TheAddressDecidesAndNotTheIndex) {
  EXPECT_EQ(placed({rank_on("x", {"b", "a"}), rank_on("x", {"a", "b"})}), (Texts{"a:4", "b:4"}));
  EXPECT_EQ(placed({rank_on("x", {"b"}), rank_on("x", {"a"})}), (Texts{"b:4", "a:4"}));
}

TEST(Placement, SharedGpusAreSharedEvenly) {
  RunOptions options;
  options.share_gpus = true;
  Texts warnings;
  std::array<int, 2> users{};
  for (const Placement& place :
       place_ranks(std::vector(5, rank_on("x", {"a", "b"})), options, warnings)) {
    ++users.at(place.device);
    EXPECT_EQ(place.sharers, place.device == 0 ? 3 : 2);
  }
  EXPECT_EQ(users, (std::array{3, 2}));
}

TEST(Placement, CoresGoToTheGpusNearThemAndNoneIsLeftIdle) {
  Hello hello = rank_on("x", {"a", "b", "c"});
  hello.near_cores = {{0, 1, 2, 3}, {0, 1, 2, 3}, {4, 5, 6, 7}};
  EXPECT_EQ(placed({hello, hello, hello}), (Texts{"a:2", "b:2", "c:4"}));
  EXPECT_EQ(placed({hello}), Texts{"a:8"});
  Texts warnings;
  EXPECT_EQ(place_ranks({hello, hello, hello}, {}, warnings).at(2).cores, (Cores{4, 5, 6, 7}));

  Hello bound = hello;
  bound.cores = {6, 7};
  EXPECT_EQ(placed({bound}), Texts{"c:2"});
  bound.devices.pop_back();
  EXPECT_EQ(placed({bound}), Texts{"a:2"});
}

TEST(Placement, MixedModelsAreWarnedOf) {
  Hello other = rank_on("y", {"a"});
  other.devices[0].name = "other card";
  EXPECT_TRUE(contains(placed({rank_on("x", {"a"}), other}).at(2), "2 device models"));
}

TEST(Placement, BackEndsDoNotMix) {
  EXPECT_TRUE(fails_with("rank 1 on y has host",
                         [] { placed({rank_on("x", {"a"}), rank_on("y", {"cpu"}, "host")}); }));
}

TEST(Placement, ARankBoundToOneCoreIsWarned) {
  Hello bound = rank_on("x", {"a"});
  bound.cores = {0};
  EXPECT_TRUE(contains(placed({bound}).at(1), "--bind-to none"));
}

void resume(void (*change)(RunInfo&), bool allow_changed) {
  RunInfo first = run_of(0);
  first.families[0].files.manifest.text = "flops = 'work'\nderived.work = 'n'\n";
  Results results;
  results.add(first);
  RunInfo next = run_of(1, {"card", "card"});
  next.families = first.families;
  change(next);
  check_resumable(results, next, allow_changed, "out.h5");
}

using Changes = std::initializer_list<std::pair<const char*, void (*)(RunInfo&)>>;

TEST(Resume, RanksAndPathsMayDiffer) {
  EXPECT_NO_THROW(
      resume([](RunInfo& run) { run.families[0].files.manifest.name = "moved"; }, false));
}

TEST(Resume, AnEstimateMayChangeWithTheDerivedValuesThatOnlyItNeeds) {
  const auto add_estimate = [](RunInfo& run) {
    run.families[0].files.manifest.text += "estimate = 'waves'\nderived.waves = 'work / 2'\n";
  };
  EXPECT_NO_THROW(resume(add_estimate, false));
  const auto change_more = [](RunInfo& run) {
    run.families[0].files.manifest.text =
        "flops = 'work'\nderived.work = '2 * n'\nestimate = 'work'";
  };
  EXPECT_TRUE(fails_with("kernel.toml has changed", [&] { resume(change_more, false); }));
}

TEST(Resume, AChangedKernelCompilerOrDeviceNeedsConsent) {
  for (const auto& change : Changes{
           {"kernel.toml has changed",
            [](RunInfo& run) { run.families[0].files.manifest.text += "#"; }},
           {"scale.hip has changed",
            [](RunInfo& run) { run.families[0].files.sources[0].text += ";"; }},
           {"the device was card", [](RunInfo& run) { run.workers[1].device.compute_units = 1; }},
           {"the compiler was 'compiler 1'",
            [](RunInfo& run) { run.workers[1].toolchain = "2"; }}}) {
    EXPECT_TRUE(fails_with(change.first, [&] { resume(change.second, false); }));
    EXPECT_NO_THROW(resume(change.second, true));
  }
}

TEST(Resume, ResultsThatCannotShareATableNeverMix) {
  for (const auto& change :
       Changes{{"out.h5.journal: holds a sweep of 'scale'",
                [](RunInfo& run) { run.families[0].name = "other"; }},
               {"had other parameters", [](RunInfo& run) { run.families[0].config_names.clear(); }},
               {"holds cold results", [](RunInfo& run) { run.mode = "warm"; }}}) {
    EXPECT_TRUE(fails_with(change.first, [&] { resume(change.second, true); }));
  }
}

TEST(Resume, TheBudgetCountsInterruptedRunsSinceTheLastCompleteOne) {
  Results results;
  for (int i = 0; i < 4; ++i) {
    results.add(run_of(i));
    results.last_run().elapsed_s = 10 + i;
    results.last_run().complete = i == 1;
    results.last_run().budget_s = 60;
  }
  EXPECT_EQ(budget_used_s(results, 60), 25);
  EXPECT_EQ(budget_used_s(results, 30), 0);
}

}  // namespace
}  // namespace ksweep::orchestrator::schedule_test
