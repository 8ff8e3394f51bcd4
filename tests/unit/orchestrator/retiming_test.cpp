#include "orchestrator/schedule/retiming.hpp"

#include "common/protocol/measured.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::orchestrator::retiming_test {
namespace {

/// The fixtures' family, as the only implementation of its operation.
RetimingSchedule::Operations alone() { return {{passed(1, 1).family, "scale"}}; }

TEST(RetimingSchedule, FinalistsGoTogetherToTheirDeviceModel) {
  Results results;
  results.add(run_of(0, {"card", "other card"}));
  for (const Record& record : {passed(1, 10), passed(2, 11), passed(3, 50)}) results.add(record);
  RetimingSchedule finals(
      results, {results.worker(0, 1).device.model(), results.worker(0, 0).device.model()}, alone());
  const auto assigned = finals.assign();
  ASSERT_EQ(assigned.size(), 1U);
  EXPECT_EQ(assigned[0].worker, 1U);
  EXPECT_EQ(assigned[0].finalists.size(), 2U);
  results.add(Retiming{{{1, 10}, {2, 11}}});
  finals.finished(1);
  EXPECT_TRUE(finals.assign().empty());
  EXPECT_TRUE(finals.idle());
}

TEST(RetimingSchedule, AFinalistThatSawTwoDeathsIsTimedAlone) {
  Results results;
  for (const int run : {0, 1}) {
    results.add(run_of(run));
    results.add(TrialStarted{1, run, 0, true});
  }
  for (const TrialId id : {1U, 2U, 3U, 4U}) {
    Record record = passed(id, 10);
    record.trial.problem = {id < 3 ? 64 : 65};
    results.add(record);
  }
  RetimingSchedule finals(results, std::vector(2, results.worker(0, 0).device.model()), alone());
  for (const TrialId first : {3U, 1U}) {
    const auto assigned = finals.assign();
    ASSERT_EQ(assigned.size(), 1U);
    EXPECT_EQ(assigned[0].finalists.at(0).trial.id, first);
    EXPECT_TRUE(finals.assign().empty());
    results.add(Retiming{{{first, 10}, {first + 1, 11}}, 0, 1});
    finals.finished(assigned[0].worker);
  }
  EXPECT_TRUE(results.interruptions().empty());
}

TEST(RetimingSchedule, ADismissedWorkersFinalistsGoToAnother) {
  Results results;
  results.add(run_of(0));
  for (const Record& record : {passed(1, 10), passed(2, 11)}) results.add(record);
  RetimingSchedule finals(results, std::vector(2, results.worker(0, 0).device.model()), alone());
  EXPECT_EQ(finals.assign().at(0).worker, 0U);
  finals.dismiss(0);
  EXPECT_EQ(finals.assign().at(0).worker, 1U);
  finals.dismiss(1);
  finals.admit(0);
  EXPECT_EQ(finals.assign().at(0).worker, 0U);
}

TEST(RetimingSchedule, AProblemWhoseTrialsWereAllOutsideTheSweepGetsAFinalLater) {
  Results results;
  results.add(run_of(0));
  results.add(passed(1, 10));
  results.add(run_of(1));
  results.set_outside_sweep({1});
  RetimingSchedule finals(results, {results.worker(0, 0).device.model()}, alone());
  EXPECT_EQ(finals.estimate_s(), 0);
  for (Record record : {passed(2, 10), passed(3, 11)}) {
    record.run = 1;
    results.add(record);
  }
  EXPECT_EQ(finals.assign().at(0).finalists.size(), 2U);
}

TEST(RetimingSchedule, ImplementationsOfAnOperationMeetInOneFinal) {
  RunInfo run = run_of(0);
  const FamilyInfo first = run.families.front();
  for (const char* name : {"vendor", "unrelated"})
    run.families.push_back({name, first.problem_names, first.config_names, first.files});
  Results results;
  results.add(run);
  Record vendor = passed(2, 18);
  vendor.family = "vendor";
  Record unrelated = passed(3, 10);
  unrelated.family = "unrelated";
  for (const Record& record : {passed(1, 10), vendor, unrelated}) results.add(record);
  RetimingSchedule::Operations operations = alone();
  operations.insert({{"vendor", "scale"}, {"unrelated", "another"}});
  RetimingSchedule finals(results, {results.worker(0, 0).device.model()}, operations);

  const auto assigned = finals.assign();
  ASSERT_EQ(assigned.size(), 1U);
  ASSERT_EQ(assigned[0].finalists.size(), 2U);
  EXPECT_EQ(assigned[0].finalists[0].trial.id, 1U);
  EXPECT_EQ(assigned[0].finalists[1].family, "vendor");

  results.add(Retiming{{{1, 10}, {2, 17}}});
  finals.finished(0);
  EXPECT_TRUE(finals.assign().empty());
}

TEST(RetimingSchedule, AnImplementationFarBehindIsLeftOutUnlessItIsTheBaseline) {
  RunInfo run = run_of(0);
  const FamilyInfo first = run.families.front();
  run.families.push_back({"vendor", first.problem_names, first.config_names, first.files});
  Results results;
  results.add(run);
  Record vendor = passed(2, 50);
  vendor.family = "vendor";
  for (const Record& record : {passed(1, 10), vendor}) results.add(record);
  RetimingSchedule::Operations operations = alone();
  operations.emplace("vendor", "scale");
  const std::vector models{results.worker(0, 0).device.model()};

  EXPECT_TRUE(RetimingSchedule(results, models, operations).assign().empty());
  RetimingSchedule finals(results, models, operations,
                          {{{"vendor", hash_point(vendor.trial.problem)}, 2}});
  EXPECT_EQ(finals.assign().at(0).finalists.size(), 2U);
}

/// Ten problems, each with four close configs of a kernel and of a vendor. Their trials take 10 ms,
/// apart from a reference in the kernel's first and a survey in each of the vendor's.
class TenProblems : public ::testing::Test {
 public:
  TenProblems() {
    RunInfo run = run_of(0);
    run.families.push_back(run.families.front());
    run.families.back().name = "vendor";
    results.add(run);
    for (int n = 1; n <= 10; ++n) {
      for (int i = 0; i < 8; ++i) results.add(record_of(n, i));
      baselines[{"vendor", hash_point({n})}] = record_of(n, 7).trial.id;
      calls[{"scale", hash_point({n})}] = n;
    }
  }

  static Record record_of(int n, int i) {
    Record record = passed((10 * static_cast<TrialId>(n)) + static_cast<TrialId>(i), 100 + i);
    record.trial.problem = {n};
    record.run_s = i == 0 ? 0.3 : 0.01;
    if (i < 4) return record;
    record.family = "vendor";
    record.run_s += 0.05;
    record.outcome.measurements = {{std::string(kSurveyTime), 0.05}};
    return record;
  }

  RetimingSchedule schedule() const {
    return {results,
            {results.worker(0, 0).device.model()},
            {{"scale", "scale"}, {"vendor", "scale"}},
            baselines,
            calls};
  }

  /// Plays the finals, in which a turn takes 10 ms and each finalist 90 us.
  std::vector<RetimingSchedule::Assign> play(double left_s) {
    RetimingSchedule finals = schedule();
    std::vector<RetimingSchedule::Assign> all = finals.assign(left_s);
    for (std::size_t i = 0; i < std::min<std::size_t>(all.size(), 20); ++i) {
      spent_s += 0.01 * static_cast<double>(all[i].finalists.size() * all[i].turns);
      Retiming final{{}, spent_s};
      for (const Record& record : all[i].finalists) final.entries.push_back({record.trial.id, 90});
      results.add(final);
      finals.finished(0);
      std::ranges::move(finals.assign(left_s - spent_s), std::back_inserter(all));
    }
    return all;
  }

  Results results;
  RetimingSchedule::Baselines baselines;
  RetimingSchedule::Calls calls;
  double spent_s = 0;
};

TEST_F(TenProblems, TheEstimateLeavesOutWhatAFinalDoesNotRepeat) {
  const double estimate_s = schedule().estimate_s();
  EXPECT_EQ(play(INFINITY).size(), 10U);
  EXPECT_NEAR(spent_s, 4, 1e-6);
  EXPECT_NEAR(estimate_s, spent_s, 1e-3);
}

TEST_F(TenProblems, ASurveyIsLeftOutWhereTheVendorRunsAlone) {
  RetimingSchedule finals(results, {results.worker(0, 0).device.model()}, {{"vendor", "scale"}});
  EXPECT_NEAR(finals.estimate_s(), 2, 1e-3);
}

TEST_F(TenProblems, ASlowBaselineLengthensTheEstimate) {
  Record slow = record_of(1, 8);
  slow.time_us = 20'000;
  slow.outcome.samples_us.resize(6);
  slow.run_s = 0.25;
  results.add(slow);
  baselines.at({"vendor", hash_point({1})}) = slow.trial.id;
  EXPECT_NEAR(schedule().estimate_s(), 4 + (kFinalTurns * 0.2), 1e-3);
}

TEST_F(TenProblems, InAQuarterOfTheTimeEachStillHasAFinalOfItsLeadersAndBaseline) {
  const auto all = play(1);
  EXPECT_GT(spent_s, 0.8);
  EXPECT_LE(spent_s, 1);
  ASSERT_EQ(all.size(), 10U);
  EXPECT_EQ(all.front().finalists.front().trial.problem, Point{10}) << "the most called goes first";
  for (const TrialId id : {10U, 14U, 17U}) EXPECT_NE(results.retimed(id), nullptr);
  for (const ProblemRanking& ranking : results.rankings())
    EXPECT_NE(results.winner(ranking).value_or(Winner{}).retimed, nullptr);
  EXPECT_NEAR(schedule().estimate_s(), 4, 1e-3) << "a later run makes up for it";
}

}  // namespace
}  // namespace ksweep::orchestrator::retiming_test
