#include "orchestrator/schedule/retiming.hpp"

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

}  // namespace
}  // namespace ksweep::orchestrator::retiming_test
