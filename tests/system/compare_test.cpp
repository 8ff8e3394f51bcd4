#include "common/support/random.hpp"
#include "tests/system/analysis_fixture.hpp"

namespace ksweep::test::compare_test {
namespace {

class Compare : public Analysis {
 protected:
  Json compared(int exit_status, const std::string& options = "") {
    before_.save(path("a.h5"));
    after_.save(path("b.h5"));
    return json("compare a.h5 b.h5 --json " + options, exit_status);
  }

  MadeUp before_{"gemm"}, after_{"gemm"};
};

std::map<int, std::string> verdicts_by_m(const Json& comparison) {
  std::map<int, std::string> verdicts;
  for (const Json& each : comparison["problems"])
    verdicts[each["problem"]["m"]] =
        each["verdict"].get<std::string>() + (each["regression"] == true ? "!" : "");
  return verdicts;
}

TEST_F(Compare, TheSamplesDecideAndTheThresholdSetsTheStatus) {
  for (int m = 1; m <= 6; ++m) before_.add({{"m", m}}, 100);
  after_.add({{"m", 1}}, 105);
  after_.add({{"m", 2}}, 80);
  after_.add({{"m", 3}}, 101);
  after_.add({{"m", 4}}, 110, 0.2);
  after_.add({{"m", 5}}, 102.5);
  after_.add({{"m", 7}}, 100);
  const Json result = compared(1);
  EXPECT_EQ(verdicts_by_m(result),
            (std::map<int, std::string>{
                {1, "slower!"}, {2, "faster"}, {3, "undecided"}, {4, "undecided"}, {5, "slower"}}));
  EXPECT_NEAR(result["geometric_means"]["all"], std::pow(1.05 * 0.8 * 1.01 * 1.1 * 1.025, -0.2),
              1e-12);
  EXPECT_EQ(result["only_in_a"], 1);
  EXPECT_EQ(result["only_in_b"], 1);
  EXPECT_EQ(verdicts_by_m(compared(0, "--threshold 6%"))[1], "slower");
  EXPECT_EQ(verdicts_by_m(compared(1, "--noise 0.5"))[3], "slower");
  EXPECT_TRUE(contains(output("compare a.h5 b.h5", 1), "1 faster, 2 slower, 2 undecided"));
}

TEST_F(Compare, WinnersAreComparedAndEachTypeHasItsMean) {
  before_.add({{"BLOCK_M", 16}}, 100);
  before_.add({{"BLOCK_M", 32}}, 200);
  after_.add({{"BLOCK_M", 16}}, 300);
  after_.add({{"BLOCK_M", 32}}, 50);
  before_.add({{"type", "f32"}}, 80);
  after_.add({{"type", "f32"}}, 10);
  const Json result = compared(0);
  EXPECT_EQ(result["problems"][0]["same_config"], false);
  EXPECT_DOUBLE_EQ(result["geometric_means"]["gemm f16"], 2);
  EXPECT_DOUBLE_EQ(result["geometric_means"]["gemm f32"], 8);
  EXPECT_DOUBLE_EQ(result["geometric_means"]["all"], 4);
}

TEST_F(Compare, NoiseAloneIsNoRegressionAndFivePercentAlwaysIs) {
  Random random(8);
  const auto add = [&](MadeUp& made, int m, double time_us) {
    // Runs differ by up to 1.5%, and their samples by 2% more.
    const auto within = [&](double share) {
      return 1 + (share * (static_cast<double>(random.below(1001)) / 1000));
    };
    Record& record = made.add({{"m", m}}, time_us * within(0.015));
    record.outcome.samples_us.resize(40);
    for (float& sample : record.outcome.samples_us)
      sample = static_cast<float>(record.time_us * (within(0.02) - 0.01));
  };
  for (int m = 1; m <= 400; ++m) {
    add(before_, m, m);
    add(after_, m, m % 2 == 0 ? 1.05 * m : m);
  }
  const auto verdicts = verdicts_by_m(compared(1));
  EXPECT_EQ(verdicts.size(), 400U);
  for (const auto& [m, verdict] : verdicts)
    EXPECT_EQ(verdict, m % 2 == 0 ? "slower!" : "undecided");
}

TEST_F(Compare, WithoutSamplesOnlyALargeChangeCounts) {
  for (const auto& [m, time_us] : std::map<int, double>{{1, 108}, {2, 112}, {3, 88}}) {
    before_.add({{"m", m}}, 100).outcome.samples_us.clear();
    after_.add({{"m", m}}, time_us).outcome.samples_us.clear();
  }
  EXPECT_EQ(verdicts_by_m(compared(1)),
            (std::map<int, std::string>{{1, "undecided"}, {2, "slower!"}, {3, "faster"}}));
}

TEST_F(Compare, OnlyATrialThatPassedBeforeFailsTheComparison) {
  for (MadeUp* made : {&before_, &after_}) {
    made->add({{"STAGES", 1}}, 100);
    made->fail({{"STAGES", 2}}, Status::crash);
  }
  before_.fail({{"STAGES", 3}}, Status::wrong);
  after_.add({{"STAGES", 3}}, 200);
  after_.fail({{"STAGES", 4}}, Status::timeout);
  const Json result = compared(0);
  ASSERT_EQ(result["new_failures"].size(), 1U);
  EXPECT_EQ(result["new_failures"][0]["status"], "timeout");
  ASSERT_EQ(result["fixed_failures"].size(), 1U);
  EXPECT_TRUE(contains(result["fixed_failures"][0]["trial"], "STAGES=3"));
  before_.add({{"STAGES", 4}}, 200);
  EXPECT_EQ(compared(1)["new_failures"].size(), 1U);
}

/// Two hunts, which have no trial in common.
class CompareSeeds : public Compare {
 protected:
  CompareSeeds() {
    before_.run.strategy = after_.run.strategy = "hunt";
    after_.run.seed = 1;
  }

  /// Trials fail if their STAGES is one of `broken`.
  static void hunt(MadeUp& made, const std::set<int>& broken) {
    for (int i = 0; i < 80; ++i) {
      const std::int64_t m = 3 + (2 * i) + made.run.seed;
      const int stages = 1 + (i * 7 / 3 % 4);
      const Json values{{"m", m}, {"STAGES", stages}};
      broken.contains(stages) ? made.fail(values, Status::wrong, fmt::format("row {} differs", m))
                              : made.add(values, 100);
    }
  }

  /// Each kind's state and condition.
  std::string kinds(int exit_status, const std::string& options = "") {
    std::string text;
    const Json result = compared(exit_status, options);
    for (const Json& kind : result["failure_kinds"])
      text += fmt::format("{} {};", kind["state"].get<std::string>(), kind["when"].dump());
    return text;
  }
};

TEST_F(CompareSeeds, OneBugUnderTwoSeedsIsNothingNew) {
  hunt(before_, {2});
  hunt(after_, {2});
  EXPECT_EQ(kinds(0), R"(still fails ["STAGES == 2"];)");
  EXPECT_EQ(compared(0)["new_failures"], Json::array());
}

TEST_F(CompareSeeds, ASecondBugWithTheSameMessageIsNewUnlessItIsKnown) {
  hunt(before_, {2});
  hunt(after_, {2, 4});
  EXPECT_EQ(kinds(1), R"(new ["STAGES == 4"];still fails ["STAGES == 2"];)");
  write("known.txt", "wrong when STAGES == 4\n");
  EXPECT_EQ(compared(0, "--known known.txt")["new_failures"], Json::array());
}

TEST_F(CompareSeeds, AFixedBugIsGone) {
  hunt(before_, {2});
  hunt(after_, {});
  EXPECT_EQ(kinds(0), R"(gone ["STAGES == 2"];)");
}

TEST_F(CompareSeeds, AProblemThatBothDrewWithOtherConfigsIsNoRegression) {
  before_.add({{"STAGES", 1}}, 100);
  after_.add({{"STAGES", 2}}, 900);
  EXPECT_EQ(compared(0)["problems"], Json::array());
}

TEST_F(Compare, AProblemThatLosesItsWinnerIsARegression) {
  before_.add({{"STAGES", 1}}, 100);
  after_.fail({{"STAGES", 2}}, Status::wrong);
  EXPECT_EQ(compared(1)["lost"].size(), 1U);
}

TEST_F(Compare, FilesWithNothingInCommonAreRefused) {
  before_.add({{"m", 1}}, 100);
  after_.add({{"m", 2}}, 100);
  before_.save(path("a.h5"));
  after_.save(path("b.h5"));
  EXPECT_TRUE(refuses("compare a.h5 b.h5", "in common"));
}

TEST_F(Compare, ARealKernelThatSleepsLongerIsFlagged) {
  plant("usleep(1000);");
  const std::string options = "--set n=100 --set BLOCK=64 --samples 9";
  output(sweep("kernel.toml", options));
  std::filesystem::rename(path("results.h5"), path("a.h5"));
  edit("twice.hip", "usleep(1000)", "usleep(60000)");
  output(sweep("kernel.toml", options));
  EXPECT_TRUE(contains(output("compare a.h5 results.h5", 1), "regression"));
  EXPECT_TRUE(contains(output("compare results.h5 a.h5"), "1 faster"));
}

}  // namespace
}  // namespace ksweep::test::compare_test
