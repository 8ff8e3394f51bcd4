#include "results/results.hpp"

#include "tests/unit/fixtures.hpp"

namespace ksweep::results_test {
namespace {

Results results_of(const std::vector<Record>& records) {
  Results results;
  results.add(run_of(0, {"card", "other card"}));
  results.add(run_of(1));
  for (const Record& record : records) results.add(record);
  return results;
}

/// 0 if there is none.
TrialId winner_of(const Results& results, std::size_t ranking = 0) {
  const auto winner = results.winner(results.rankings().at(ranking));
  return winner ? winner->id : 0;
}

TEST(Results, TheFastestPassWins) {
  Record wrong = ended(4, Status::wrong);
  wrong.time_us = 1;
  const Results results = results_of({passed(1, 30), passed(2, 10), passed(3, 20), wrong});
  EXPECT_EQ(winner_of(results), 2U);
  EXPECT_EQ(results.describe_counts(), "3 pass, 1 wrong");
  EXPECT_EQ(results.failures(), 1U);
}

TEST(Results, AnImpossibleTimeNeverWins) {
  Results results = results_of({passed(1, 0), passed(2, NAN), passed(3, -1)});
  EXPECT_EQ(winner_of(results), 0U);
  results.add(passed(4, 50));
  results.add(passed(5, 51));
  EXPECT_EQ(winner_of(results), 4U);
  results.add(Retiming{{{4, 0}, {5, 52}}});
  EXPECT_EQ(winner_of(results), 5U);
}

TEST(Results, AnUncheckedTrialWinsOnlyWhereNoPassHasATime) {
  const auto unchecked = [](TrialId id, double time_us) {
    Record record = passed(id, time_us);
    record.outcome.status = Status::unchecked;
    return record;
  };
  Results results = results_of({unchecked(1, 10), unchecked(2, 11), passed(3, NAN)});
  EXPECT_EQ(winner_of(results), 1U);
  EXPECT_TRUE(results.needs_final(results.rankings()[0]));
  results.add(Retiming{{{1, 12}, {2, 11}}});
  EXPECT_EQ(winner_of(results), 2U);
  results.add(passed(4, 50));
  results.add(unchecked(5, 1));
  EXPECT_EQ(winner_of(results), 4U);
  EXPECT_FALSE(results.competes(0));
  EXPECT_TRUE(results.competes(3));
}

TEST(Results, ATieDoesNotDependOnTheOrderOfArrival) {
  EXPECT_EQ(winner_of(results_of({passed(1, 10), passed(2, 10)})), 1U);
  EXPECT_EQ(winner_of(results_of({passed(2, 10), passed(1, 10)})), 1U);
}

TEST(Results, ProblemsAndDeviceModelsCompeteApart) {
  Record elsewhere = passed(2, 5);
  elsewhere.rank = 1;
  Record smaller = passed(3, 1);
  smaller.trial.problem = {8};
  const Results results = results_of({passed(1, 10), elsewhere, smaller});
  ASSERT_EQ(results.rankings().size(), 3U);
  EXPECT_EQ(results.best_score("scale", {64}, results.worker(0, 0).device.model()), 10);
  EXPECT_EQ(results.best_score("scale", {64}, results.worker(0, 1).device.model()), 5);
  EXPECT_TRUE(std::isnan(results.best_score("scale", {8}, results.worker(0, 1).device.model())));
}

TEST(Results, TheFinalDecidesUntilANewFinalistComes) {
  Results results = results_of({passed(1, 10), passed(2, 11), passed(3, 20)});
  EXPECT_EQ(results.rankings()[0].finalists().size(), 2U);
  EXPECT_TRUE(results.needs_final(results.rankings()[0]));
  results.add(Retiming{{{1, 12}, {2, 10.5}}});
  EXPECT_FALSE(results.needs_final(results.rankings()[0]));
  EXPECT_EQ(winner_of(results), 2U);
  results.add(passed(4, 10.2));
  EXPECT_TRUE(results.needs_final(results.rankings()[0]));
}

TEST(Results, ATrialThatRunsAgainLeavesItsFinalBehind) {
  Results results;
  for (const int run : {0, 1}) results.add(run_of(run));
  results.add(Retiming{{{1, 5}, {2, 6}}});
  for (Record record : {passed(1, 11), passed(2, 10)}) {
    record.run = 1;
    results.add(record);
  }
  EXPECT_EQ(results.retimed(1), nullptr);
  EXPECT_TRUE(results.needs_final(results.rankings().at(0)));
  EXPECT_EQ(results.winner(results.rankings().at(0)).value_or(Winner{}).id, 2U);
  EXPECT_EQ(results.last_active_run(), 1);
}

TEST(Results, AFinalThatCouldNotRunDecidesNothingAndWaitsForTheNextRun) {
  Results results;
  results.add(run_of(0));
  for (const Record& record : {passed(1, 10), passed(2, 11)}) results.add(record);
  results.add(Retiming{{{1}, {2, 9}}});
  const ProblemRanking& ranking = results.rankings().at(0);
  EXPECT_EQ(results.winner(ranking).value_or(Winner{}).id, 1U);
  EXPECT_FALSE(results.needs_final(ranking));
  results.add(run_of(1));
  EXPECT_TRUE(results.needs_final(ranking));
  EXPECT_EQ(results.last_active_run(), 0);
}

TEST(Results, AFailureReplacesAPassInEitherOrder) {
  for (const auto& records : {std::vector{passed(1, 10), passed(2, 20), ended(1, Status::crash)},
                              std::vector{ended(1, Status::crash), passed(2, 20), passed(1, 10)}}) {
    const Results results = results_of(records);
    EXPECT_EQ(results.describe_counts(), "1 pass, 1 crash");
    EXPECT_EQ(results.rankings()[0].trials, 2U);
    EXPECT_EQ(winner_of(results), 2U);
  }
}

TEST(Results, ALaterRunReplacesAnEarlierOne) {
  Record again = passed(1, 10);
  again.run = 1;
  const Results results = results_of({ended(1, Status::crash), again, ended(1, Status::crash)});
  EXPECT_EQ(results.describe_counts(), "1 pass");
  EXPECT_EQ(winner_of(results), 1U);
}

TEST(Results, WhatArrivesTwiceCountsOnce) {
  Results results = results_of({passed(1, 10), passed(1, 10)});
  results.add(Retiming{{{1, 12}}});
  results.add(Retiming{{{1, 12}}});
  EXPECT_EQ(results.size(), 1U);
  EXPECT_EQ(results.finals().size(), 1U);
}

TEST(Results, ASnapshotKeepsItsContentsWhileTheOriginalChanges) {
  Results results = results_of({});
  for (TrialId id = 1; id <= 1000; ++id) results.add(passed(id, static_cast<double>(id)));
  const Results snapshot = results.snapshot();
  results.add(ended(1, Status::crash));
  for (TrialId id = 1001; id <= 2000; ++id) results.add(passed(id, 5000));
  EXPECT_EQ(results.describe_counts(), "1999 pass, 1 crash");
  EXPECT_EQ(winner_of(results), 2U);
  EXPECT_EQ(results.get(1).outcome.status, Status::crash);

  ASSERT_EQ(snapshot.size(), 1000U);
  EXPECT_EQ(winner_of(snapshot), 1U);
  EXPECT_FALSE(snapshot.status(1001));
  for (TrialId id = 1; id <= 1000; ++id)
    ASSERT_EQ(snapshot.get(id).time_us, static_cast<double>(id));
}

TEST(Results, ARecordNeedsItsRun) {
  EXPECT_TRUE(
      fails_with("rank 0 of run 0, which is not recorded", [] { Results().add(passed(1, 1)); }));
}

}  // namespace
}  // namespace ksweep::results_test
