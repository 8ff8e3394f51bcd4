// The command families that come with ksweep. All but the example run against stand-ins.

#include <algorithm>

#include "common/support/text.hpp"
#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::ready_tools_test {
namespace {

using ReadyTools = WithTools;

TEST_F(ReadyTools, TheExampleIsBuiltAndRunForReal) {
  const std::string example = shell_quote(KSWEEP_SOURCE_DIR "/examples/transpose");
  const Finished finished = ksweep(sweep(example), 2);
  ASSERT_TRUE(exited(finished, 0));
  EXPECT_TRUE(contains(finished.out, "Winners for 2 of 2 problems"));
  EXPECT_EQ(results().count(Status::pass), 6U);
  EXPECT_EQ(rows().at(0).outcome.samples_us.size(), 9U);
}

TEST_F(ReadyTools, EachInstanceOfCkProfilerGetsItsOwnLines) {
  ASSERT_TRUE(exited(ksweep(sweep("ckprofiler", "--set direction=forward")), 1));
  const auto found = rows_by("instance");
  EXPECT_EQ(results().count(Status::pass), 10U);
  EXPECT_TRUE(
      ended_as(found.at("DeviceGroupedConv_Xdl<96, 128, Seq(1,4,1), Default>"), Status::invalid));
  EXPECT_TRUE(
      ended_as(found.at("DeviceGroupedConv_Xdl<160, 128, Seq(1,4,1), Default>"), Status::wrong));
  EXPECT_EQ(found.at("DeviceGroupedConv_Xdl<128, 64, Seq(1,4,1), Default>").time_us, 16500);
  EXPECT_EQ(found.at("DeviceGroupedConv_Xdl<384, 64, Seq(1,4,1), Default>").time_us, 8500);
}

TEST_F(ReadyTools, CkProfilerGetsBackTheCommandLinesThatItsProblemsCameFrom) {
  const std::vector<std::string> lines{
      "grouped_conv_fwd 2 1 0 1 2 0 1 2 4 3 16 8 3 1 14 15 2 1 1 2 1 0 2 0",
      "grouped_conv_bwd_data 2 0 1 2 0 1 3 2 3 16 8 1 2 3 7 8 9 1 2 3 3 2 1 0 1 2 2 1 0 1",
      "grouped_conv_bwd_weight 5 2 1 2 0 1 2 2 3 16 8 3 3 14 14 1 1 1 1 1 1 1 1 1",
      "grouped_conv_bwd_weight 0 4 1 2 0 1 2 2 3 16 8 3 3 14 14 1 1 1 1 1 1 1 1 1"};
  write("problems.txt", "ckProfiler " + join(lines, "\nckProfiler "));
  write("one.conf", "# Only this one\r\nDeviceGroupedConv_Xdl<32, 128, Seq(1,4,2), Default>\r\n");
  ksweep(sweep("ckprofiler", "--problems problems.txt --instances one.conf"));
  EXPECT_EQ(rows().size(), lines.size());
  EXPECT_EQ(results().count(Status::pass), 2U);
  for (const std::string& line : lines) EXPECT_TRUE(contains(calls(), line + "\n"));
  EXPECT_FALSE(contains(calls(), "--instances"));
}

TEST_F(ReadyTools, RocmlirsStagesAreToldApart) {
  set_variable("ROCMLIR_BUILD", "/build");
  write("problems.txt", "-t f16 -transA true -transB false -g 2 -m 64 -n 32 -k 16\n");
  ASSERT_TRUE(exited(ksweep(sweep("rocmlir-gen", "--problems problems.txt")), 1));
  const auto found = rows_by("perf_config");
  for (const auto& [size, status] : std::map<std::string, Status>{{"8", Status::invalid},
                                                                  {"16", Status::build_error},
                                                                  {"32", Status::build_error},
                                                                  {"64", Status::wrong},
                                                                  {"128", Status::pass},
                                                                  {"256", Status::wrong}})
    EXPECT_TRUE(ended_as(found.at("v3:" + size + ",64,4,32,32,4,1,1,2,1,1"), status));
  EXPECT_TRUE(contains(calls(), "-t f16 -out_datatype f16 -g 2 -m 64 -n 32 -k 16 -transA --perf"));
}

TEST_F(ReadyTools, HipblasltIsAskedInColumnMajorAndReadByColumn) {
  ASSERT_TRUE(
      exited(ksweep(sweep("hipblaslt-bench", "--set m=64 --set n=32 --set trans_a=true")), 1));
  const auto found = rows_by("solution");
  EXPECT_EQ(found.size(), 4U);
  EXPECT_EQ(found.at("101").time_us, 101.25);
  EXPECT_TRUE(ended_as(found.at("102"), Status::wrong));
  EXPECT_TRUE(ended_as(found.at("103"), Status::invalid));
  EXPECT_TRUE(contains(calls(), "-m 32 -n 64 -k 1024 --batch_count 1 --transA N --transB T"));
}

TEST_F(ReadyTools, AToolIsNotAskedForTheInstancesOfEveryShapeInARange) {
  write("shapes.toml", "kernel = 'hipblaslt-bench'\nproblem.m = { min = 1, max = 100_000 }\n");
  const Finished finished = ksweep(sweep("shapes.toml", "--trials 4"));
  const std::size_t about = finished.err.find("(about ");
  ASSERT_NE(about, std::string::npos) << finished.err;
  EXPECT_NEAR(std::stod(finished.err.substr(about + 7)), 400'000, 20'000);
  EXPECT_LT(std::ranges::count(calls(), '\n'), 100);
}

}  // namespace
}  // namespace ksweep::test::ready_tools_test
