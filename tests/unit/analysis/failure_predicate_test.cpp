#include "analysis/failures.hpp"

#include "common/support/random.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::failure_predicate_test {
namespace {

struct Drawn {
  bool causal;
  std::int64_t split_kv, n, block, chance;
  std::string type;
};

std::string predicate_of(std::uint64_t seed, bool (*fails)(const Drawn&)) {
  RunInfo run = run_of(0);
  run.families[0].problem_names = {"type", "causal", "split_kv", "n"};
  Results results;
  results.add(run);
  Random random(seed);
  const auto below = [&](std::uint64_t bound) {
    return static_cast<std::int64_t>(random.below(bound));
  };
  for (TrialId id = 1; id <= 600; ++id) {
    const Drawn d{below(2) == 0, 1 << below(4), 1 + below(500),
                  4 << below(3), below(100),    Texts{"f16", "f32", "i8"}.at(random.below(3))};
    Record record = fails(d) ? ended(id, Status::wrong) : passed(id, 1);
    record.outcome.message = fails(d) ? "differs" : "";
    record.trial = {id, {d.type, d.causal, d.split_kv, d.n}, {d.block}};
    results.add(record);
  }
  return PredicateFinder(results).find(group_messages(results).at(0)).describe();
}

TEST(FailurePredicate, NamesWhatSetsFailuresApart) {
  EXPECT_EQ(predicate_of(1, [](const Drawn& d) { return d.causal && d.split_kv > 1; }),
            "only when causal and split_kv > 1");
  EXPECT_EQ(predicate_of(2, [](const Drawn& d) { return d.n % d.block == 1 && d.type != "i8"; })
                .substr(0, 37),
            "only when n % BLOCK == 1 and type in ");
  EXPECT_TRUE(contains(predicate_of(3, [](const Drawn& d) { return !d.causal && d.chance < 30; }),
                       "only when not causal, like "));
}

TEST(FailurePredicate, ChanceIsSeldomTakenForACause) {
  int named = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    named += predicate_of(seed, [](const Drawn& d) { return d.chance < 2; }).empty() ? 0 : 1;
  EXPECT_LE(named, 2);
}

/// The predicate of a random search whose points are the values of `n` and `BLOCK`.
std::string predicate_of(const std::vector<Point>& failures, const std::vector<Point>& passes) {
  RunInfo run = run_of(0);
  run.strategy = "random";
  Results results;
  results.add(run);
  for (const auto* points : {&failures, &passes}) {
    for (const Point& point : *points) {
      const TrialId id = results.size() + 1;
      Record record = points == &failures ? ended(id, Status::wrong) : passed(id, 1);
      record.outcome.message = points == &failures ? "differs" : "";
      record.trial = {id, {point[0]}, {point[1]}};
      results.add(record);
    }
  }
  return PredicateFinder(results).find(group_messages(results).at(0)).describe();
}

TEST(FailurePredicate, ALastPassGetsNoTermOfItsOwn) {
  std::vector<Point> failures;
  std::vector<Point> passes{{1000, "a"}};
  for (int n = 1; n <= 8; ++n) {
    failures.push_back({n, "a"});
    passes.push_back({n, "b"});
  }
  EXPECT_EQ(predicate_of(failures, passes), "only when BLOCK == 'a', like 1 of 9 passes");
}

TEST(FailurePredicate, ASwitchIsNotComparedWithASize) {
  std::vector<Point> failures;
  std::vector<Point> passes;
  for (int n = 0; n < 60; ++n) {
    for (const int on : {0, 1}) (n % 30 > on ? failures : passes).push_back({n % 30, on});
  }
  EXPECT_FALSE(contains(predicate_of(failures, passes), "n > BLOCK"));
}

TEST(MessageGroups, FamiliesDoNotShareAGroup) {
  RunInfo run = run_of(0);
  run.families.push_back({"other", {}, {"BLOCK"}, {}});
  Results results;
  results.add(run);
  Record record = ended(1, Status::timeout);
  record.outcome.message = "it overran";
  results.add(record);
  record.family = "other";
  record.trial = {2, {}, {2}};
  results.add(record);
  EXPECT_EQ(group_messages(results).size(), 2U);
}

TEST(MessageGroups, ExitStatusesSplitAKind) {
  const auto kind = [](const std::string& message) {
    return message_kind({Status::crash, message});
  };
  EXPECT_NE(kind("tool exited with status 3"), kind("tool exited with status 4"));
  EXPECT_EQ(kind("tool exited with status 3: error 1"), kind("tool exited with status 3: error 2"));
}

TEST(MessageGroups, NumbersAndExamplesDoNotSplitAKind) {
  const auto kind = [](const std::string& message) {
    return message_kind({Status::wrong, message});
  };
  EXPECT_EQ(kind("1 of 8 elements of y differ; the worst is y[1] = -inf"),
            kind("12 of 80 elements of y differ; the worst is y[3, 7] = 1e-05\nmore"));
  EXPECT_EQ(kind("1 element written outside y, which spans 9; x"),
            kind("2 elements written outside y, which spans 94; x"));
  EXPECT_NE(kind("1 of 8 elements of y differ; x"), kind("1 of 8 elements of lse differ; x"));
  EXPECT_NE(kind("1 of 8 elements of y differ; x"), kind("1 of 8 elements of y differ, 1 NaN; x"));
}

}  // namespace
}  // namespace ksweep::failure_predicate_test
