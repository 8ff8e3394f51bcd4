// The families for Composable Kernel, against a stand-in for ckProfiler.

#include <algorithm>

#include "common/support/text.hpp"
#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::ck_profiler_test {
namespace {

std::string short_name(int size) {
  return fmt::format("DeviceGroupedConv_Xdl<{}, 64, Default>", size);
}
std::string long_name(int size) {
  return fmt::format("DeviceGroupedConv_Xdl<2,NHWGC,{},Seq(1,4,1)>", size);
}

class CkProfiler : public WithTools {
 protected:
  /// How often the stand-in ran the kernel at this position on a batch of 3, which no probe has.
  [[nodiscard]] std::ptrdiff_t runs_of(int position) const {
    const std::string log = calls();
    return std::ranges::count_if(split(log, '\n'), [&](std::string_view line) {
      return line.starts_with(fmt::format("kernel {} ", position)) &&
             line.find(" 2 1 3 64 64 ") != std::string_view::npos;
    });
  }

  /// Sweeps the twelve instances in each direction, whose names are given by their sizes.
  void expect_own_verdicts(const std::string& family, const std::function<std::string(int)>& name) {
    ASSERT_TRUE(exited(ksweep(sweep(family, "--set batch=3 --set split_k=2")), 1));
    EXPECT_EQ(results().count(Status::pass), 30U);
    for (const Row& row : rows()) {
      const std::string instance = row["instance"].str();
      EXPECT_TRUE(ended_as(row, instance == name(96)    ? Status::invalid
                                : instance == name(160) ? Status::wrong
                                                        : Status::pass));
      if (instance == name(32)) {
        EXPECT_EQ(row.time_us, 40500);
      }
      if (instance == name(128)) {
        EXPECT_EQ(row.time_us, 37500);
      }
    }
  }
};

TEST_F(CkProfiler, TwelveInstancesCostTwelveRunsOfOne) {
  expect_own_verdicts("ckprofiler", short_name);
  // Once in each direction. The others are repeated as failures or as finalists.
  for (const int position : {0, 1, 3, 5, 6}) EXPECT_EQ(runs_of(position), 3) << position;
  EXPECT_EQ(runs_of(2), 0);
  const auto found = rows_by("instance");
  EXPECT_EQ(found.at(short_name(224) + " #1").time_us, 34500);
  EXPECT_EQ(found.at(short_name(224) + " #2").time_us, 33500);
}

TEST_F(CkProfiler, LongNamesAreMatchedToShortOnesByPosition) {
  set_variable("CK_EXPERIMENTAL_BUILDER", "1");
  expect_own_verdicts("ckprofiler", long_name);
}

TEST_F(CkProfiler, ABuildThatCannotFindAnInstanceByItsNumberRunsThemTogether) {
  set_variable("TOOL_RELEASE", "filter");
  expect_own_verdicts("ckprofiler", short_name);
  // In each direction: for the sweep, for the wrong instance again, and for five rounds of finals.
  EXPECT_LE(runs_of(3), 3 * 7);
}

TEST_F(CkProfiler, TheTileOperationsAreSwept) {
  expect_own_verdicts("ckprofiler-tile", [](int size) {
    return fmt::format("GroupedConvolutionKernel<2,NHWGC,{}>", size);
  });
  EXPECT_TRUE(contains(calls(),
                       "grouped_conv_bwd_data_tile 1 1 1 1 0 1 2 1 3 64 64 3 3 14 14 1 1 1 1 1 1 1 "
                       "1 2 --instance 3\n"));
}

TEST_F(CkProfiler, ACrashIsThatOfOneInstance) {
  set_variable("CK_CRASHES", "5");
  ASSERT_TRUE(
      exited(ksweep(sweep("ckprofiler", "--set direction=backward_weight --set type=f32")), 1));
  EXPECT_EQ(results().count(Status::pass), 9U);
  const Row crashed = rows_by("instance").at(short_name(192));
  EXPECT_TRUE(ended_as(crashed, Status::crash));
  EXPECT_TRUE(contains(crashed.outcome.message, "1 1 1 1 1 --instance 4"));
}

TEST_F(CkProfiler, ACrashAmongInstancesThatRunTogetherBlamesNoOther) {
  set_variable("CK_CRASHES", "5");
  set_variable("TOOL_RELEASE", "filter");
  ASSERT_TRUE(exited(ksweep(sweep("ckprofiler", "--set direction=backward_weight")), 1));
  EXPECT_EQ(results().count(Status::crash), 1U);
  EXPECT_EQ(results().count(Status::wrong), 1U);
  const Row crashed = rows_by("instance").at(short_name(192));
  EXPECT_TRUE(ended_as(crashed, Status::crash));
  EXPECT_TRUE(contains(crashed.outcome.message, "\n$ ckProfiler grouped_conv_bwd_weight "));
}

TEST_F(CkProfiler, AListMayHaveLongNamesAndShortOnesAndHidesNoTwin) {
  set_variable("CK_EXPERIMENTAL_BUILDER", "1");
  set_variable("CK_CRASHES", "7");
  write("list.conf",
        join(std::vector<std::string>{"# A comment", long_name(32), short_name(64), short_name(224),
                                      short_name(224) + " #1", long_name(7)},
             "\r\n"));
  ASSERT_TRUE(
      exited(ksweep(sweep("ckprofiler", "--set direction=forward --instances list.conf")), 1));
  const auto found = rows_by("instance");
  EXPECT_EQ(found.at(long_name(32)).time_us, 40500);
  EXPECT_EQ(found.at(short_name(64)).time_us, 39500);
  EXPECT_TRUE(ended_as(found.at(short_name(224) + " #1"), Status::pass));
  EXPECT_TRUE(ended_as(found.at(short_name(224)), Status::crash));
  EXPECT_TRUE(ended_as(found.at(long_name(7)), Status::invalid));
  EXPECT_TRUE(contains(found.at(long_name(7)).outcome.message, "no such instance"));
}

TEST_F(CkProfiler, ItGetsBackTheCommandLinesThatItsProblemsCameFrom) {
  const std::vector<std::string> lines{
      "grouped_conv_fwd 2 1 0 1 1 0 1 2 4 3 16 8 3 1 14 15 2 1 1 2 1 0 2 0",
      "grouped_conv_bwd_data 2 0 1 1 0 1 3 2 3 16 8 1 2 3 7 8 9 1 2 3 3 2 1 0 1 2 2 1 0 1",
      "grouped_conv_bwd_weight 5 2 1 1 0 1 2 2 3 16 8 3 3 14 14 1 1 1 1 1 1 1 1 1",
      "grouped_conv_bwd_weight 0 4 1 1 0 1 2 2 3 16 8 3 3 14 14 1 1 1 1 1 1 1 1 1"};
  write("problems.txt",
        "ckProfiler " + join(lines, "\nckProfiler ") +
            "\nckProfiler grouped_conv_fwd_tile 1 1 0 1 1 0 1 2 1 5 8 8 1 1 4 4 1 1 1 1 0 0 0 0");
  write("one.conf", short_name(32));
  ASSERT_TRUE(
      exited(ksweep(sweep("ckprofiler", "--problems problems.txt --instances one.conf")), 0));
  EXPECT_EQ(results().count(Status::pass), 5U);
  for (const std::string& line : lines) EXPECT_TRUE(contains(calls(), line + " --instance 0\n"));
}

TEST_F(CkProfiler, ATypeThatIsNotImplementedDoesNotEndTheSweep) {
  ASSERT_TRUE(
      exited(ksweep(sweep("ckprofiler", "--set direction=backward_weight --set type=i8,f16")), 1));
  EXPECT_TRUE(contains(calls(), "grouped_conv_bwd_weight 4 2 2 --instances"));
  EXPECT_EQ(rows().size(), 12U);
}

TEST_F(CkProfiler, AnOldBuildIsRefusedWithTheVersionThatIsNeeded) {
  set_variable("TOOL_RELEASE", "6.2");
  write("one.conf", short_name(32));
  for (const std::string& command :
       {sweep("ckprofiler", "--instances one.conf"), sweep("ckprofiler-tile"),
        std::string("instances ckprofiler --backend host")}) {
    const Finished refused = ksweep(command);
    EXPECT_TRUE(exited(refused, 2));
    EXPECT_TRUE(contains(refused.err, "2026 or later"));
  }
  EXPECT_FALSE(contains(calls(), "kernel "));
}

}  // namespace
}  // namespace ksweep::test::ck_profiler_test
