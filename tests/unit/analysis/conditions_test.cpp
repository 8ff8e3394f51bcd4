#include "analysis/conditions.hpp"

#include "common/support/random.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep {
namespace {

struct Drawn {
  bool causal;
  std::int64_t split_kv, n, block, chance;
  std::string type;
};

std::string conditions_of(std::uint64_t seed, bool (*fails)(const Drawn&)) {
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
  return ConditionFinder(results).of(group_messages(results).at(0)).describe();
}

TEST(Conditions, NameWhatSetsFailuresApart) {
  EXPECT_EQ(conditions_of(1, [](const Drawn& d) { return d.causal && d.split_kv > 1; }),
            "only when causal and split_kv > 1");
  EXPECT_EQ(conditions_of(2, [](const Drawn& d) { return d.n % d.block == 1 && d.type != "i8"; })
                .substr(0, 37),
            "only when n % BLOCK == 1 and type in ");
  EXPECT_TRUE(contains(conditions_of(3, [](const Drawn& d) { return !d.causal && d.chance < 30; }),
                       "only when not causal, like "));
}

TEST(Conditions, ChanceIsSeldomTakenForACause) {
  int named = 0;
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    named += conditions_of(seed, [](const Drawn& d) { return d.chance < 2; }).empty() ? 0 : 1;
  EXPECT_LE(named, 2);
}

TEST(MessageGroups, NumbersAndExamplesDoNotSplitAKind) {
  const auto kind = [](const std::string& message) { return kind_of({Status::wrong, message}); };
  EXPECT_EQ(kind("1 of 8 elements of y differ; the worst is y[1] = -inf"),
            kind("12 of 80 elements of y differ; the worst is y[3, 7] = 1e-05\nmore"));
  EXPECT_EQ(kind("1 element written outside y, which spans 9; x"),
            kind("2 elements written outside y, which spans 94; x"));
  EXPECT_NE(kind("1 of 8 elements of y differ; x"), kind("1 of 8 elements of lse differ; x"));
  EXPECT_NE(kind("1 of 8 elements of y differ; x"), kind("1 of 8 elements of y differ, 1 NaN; x"));
}

}  // namespace
}  // namespace ksweep
