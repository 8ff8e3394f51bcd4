// The command families that come with ksweep, except those for Composable Kernel and rocMLIR. All
// but the example run against stand-ins.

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

TEST_F(ReadyTools, HipblasltGetsBackTheBiasPaddingAndBetaOfALog) {
  const std::string shape =
      "-m 64 -n 16 -k 32 --batch_count 2 --transA T --transB N --lda 96 --ldb 32 --ldc 80 --ldd 80 "
      "--alpha 1 --beta 1 --a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r "
      "--compute_type f32_r --any_stride --stride_a 0 --stride_b 512 --stride_c 1280 --stride_d "
      "1280 "
      "--bias_vector --bias_type f32_r --bias_source d --activation_type relu";
  write("app.log", "hipblaslt-bench " + shape + "\n");
  write("one.conf", "100\n");
  ASSERT_TRUE(
      exited(ksweep(sweep("hipblaslt-bench", "--problems app.log --instances one.conf")), 0));
  EXPECT_TRUE(contains(calls(), shape + " --algo_method index --solution_index 100"));
}

TEST_F(ReadyTools, HipblasltGetsTf32AsAComputeType) {
  write("one.conf", "100\n");
  ASSERT_TRUE(exited(ksweep(sweep("hipblaslt-bench", "--set type=tf32 --instances one.conf")), 0));
  EXPECT_TRUE(
      contains(calls(), "--b_type f32_r --c_type f32_r --d_type f32_r --compute_type xf32_r"));
}

TEST_F(ReadyTools, HipblasltsTraceHasNoNameForI32) {
  write("trace.log",
        "[2024-10-01 10:00:00][HIPBLASLT][12][Trace][rocblaslt_matmul] A=0x7f Adesc=[type=R_8I "
        "rows=64 cols=32 ld=64] B=0x7f Bdesc=[type=R_8I rows=64 cols=16 ld=64] C=0x7f "
        "Cdesc=[type=Invalid rows=32 cols=16 ld=32] D=0x7f Ddesc=[type=Invalid rows=32 cols=16 "
        "ld=32] computeDesc=[computeType=COMPUTE_32I scaleType=Invalid transA=OP_T transB=OP_N "
        "epilogue=EPILOGUE_DEFAULT biasPointer=0x0] alpha=1.4013e-45 beta=0 stream=0\n");
  EXPECT_TRUE(contains(ksweep("problems trace.log").out, "type=i8 out_type=i32"));
}

TEST_F(ReadyTools, AProblemWithoutASolutionDoesNotEndTheSweep) {
  for (const std::string release : {"6.3", "current"}) {
    set_variable("TOOL_RELEASE", release);
    const std::string file = release + ".h5";
    ASSERT_TRUE(
        exited(ksweep("run hipblaslt-bench --backend host --set type=f64,f16 -o " + file), 1));
    EXPECT_EQ(results(file).count(Status::pass), 2U);
    EXPECT_EQ(results(file).count(Status::invalid), 1U);
    EXPECT_EQ(results(file).failures(), 1U);
  }
}

TEST_F(ReadyTools, AHipblasltThatGivesNoVerdictIsRefusedUntilItIsReplaced) {
  set_variable("TOOL_RELEASE", "6.2");
  const Finished refused = ksweep(sweep("hipblaslt-bench"), 2);
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "printed nothing that matches ,norm_error,atol,rtol"));
  EXPECT_TRUE(contains(refused.err, "needs the hipblaslt-bench of ROCm 6.3 or later"));
  set_variable("TOOL_RELEASE", "6.3");
  EXPECT_TRUE(exited(ksweep(sweep("hipblaslt-bench")), 1));
  EXPECT_EQ(results().count(Status::pass), 2U);
}

TEST_F(ReadyTools, AListingThatRunsKernelsTakesItsTurnOnOneGpu) {
  use_stand_in_gpus("A,A");
  write("shapes.toml", "kernel = 'hipblaslt-bench'\nproblem.m = { min = 129, max = 400 }\n");
  ASSERT_TRUE(exited(ksweep(sweep("shapes.toml", "--trials 24"), 2), 1));
  const std::string log = calls();
  std::size_t listings = 0;
  for (const std::string_view line : split(log, '\n')) {
    // The probes end before anything is timed.
    if (!contains(std::string(line), "--algo_method all") || line.starts_with("-m 128 ")) continue;
    ++listings;
    EXPECT_TRUE(line.ends_with(" on GPU 0")) << line;
  }
  // The first 32 count the space, before any trial.
  EXPECT_GT(listings, 32U);
  EXPECT_TRUE(contains(log, "-j 10 on GPU 0"));
  EXPECT_FALSE(contains(log, "overlap"));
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
