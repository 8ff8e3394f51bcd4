// The families for rocMLIR, against stand-ins for its tools.

#include <algorithm>

#include "common/support/text.hpp"
#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::rocmlir_tools_test {
namespace {

class RocmlirTools : public WithTools {
 protected:
  RocmlirTools() { set_variable("ROCMLIR_BUILD", path("build")); }

  /// The stand-in's configs differ in their first field, which follows `prefix`.
  void expect_stages_told_apart(const std::string& prefix) {
    const std::map<std::string, Status> expected{
        {"8", Status::invalid}, {"16", Status::build_error}, {"32", Status::build_error},
        {"64", Status::wrong},  {"128", Status::pass},       {"256", Status::wrong}};
    ASSERT_EQ(rows().size(), expected.size());
    for (const Row& row : rows()) {
      const std::string rest = row["perf_config"].str().substr(prefix.size());
      EXPECT_TRUE(ended_as(row, expected.at(rest.substr(0, rest.find(',')))));
      if (row.outcome.status == Status::pass) {
        EXPECT_GE(row.time_us, 8);
      }
    }
  }

  std::string winners() {
    EXPECT_TRUE(exited(ksweep("export results.h5 -o winners.tsv"), 0));
    return read_file(path("winners.tsv"));
  }
};

TEST_F(RocmlirTools, AGemmIsCheckedTimedAndExportedUnderItsOwnLine) {
  const std::string line =
      "-t f16 -out_datatype f16 -transA true -transB false -g 1 -m 64 -n 32 -k 16";
  write("problems.txt", line + "\n");
  ASSERT_TRUE(exited(ksweep(sweep("rocmlir-gen", "--problems problems.txt")), 1));
  expect_stages_told_apart("v3:");
  EXPECT_TRUE(contains(calls(), "-t f16 -out_datatype f16 -g 1 -m 64 -n 32 -k 16 -transA --perf"));
  EXPECT_TRUE(contains(winners(), line + "\tv3:128,64,4,32,32,4,1,1,2,1,1\t0.008192\n"));
}

TEST_F(RocmlirTools, AConvolutionIsCheckedTimedAndExportedUnderItsOwnLine) {
  const std::string line =
      "convfp16 -F 2 -f GNC01 -I 01NGC -O NGC01 -n 2 -c 6 -H 9 -W 8 -k 4 -y 3 -x 1 -p 1 -q 0 -u 2 "
      "-v 1 "
      "-l 1 -j 1 -m conv -g 2 -t 1";
  write("problems.txt", line + "\n");
  ASSERT_TRUE(exited(ksweep(sweep("rocmlir-conv", "--problems problems.txt")), 1));
  expect_stages_told_apart("v3:");
  EXPECT_TRUE(contains(calls(),
                       "--fil_layout gkcyx --in_layout hwngc --out_layout ngkhw --batchsize 2 "
                       "--groupsize 2 --in_channels 6 --out_channels 4 --in_h 9 --in_w 8"));
  EXPECT_TRUE(contains(winners(), line + "\tv3:128,"));
}

TEST_F(RocmlirTools, AttentionIsTunedAndItsMeasurementsAreReadBack) {
  write("problems.txt",
        "-t f16 -transQ false -transK true -transV false -transO false -g 2 -seq_len_q 32 "
        "-seq_len_k 64 -head_dim_qk 16 -head_dim_v 16\n");
  write("two.conf",
        "mPerBlockG0=32 mPerBlockG1=16 mPerWave=16 nPerWave=16 mnPerXdl=16 scheduleVersion=1 "
        "wavesPerEU=0\n"
        "mPerBlockG0=64 mPerBlockG1=16 mPerWave=16 nPerWave=16 mnPerXdl=16 scheduleVersion=1 "
        "wavesPerEU=0\n");
  ASSERT_TRUE(exited(
      ksweep(sweep("rocmlir-attention", "--problems problems.txt --instances two.conf")), 0));
  EXPECT_TRUE(
      contains(winners(), "-with-attn-bias false\tattn:v3:64,16,16,8,16,16,16,4,1,1,0,0,0\t"));
  ASSERT_TRUE(exited(ksweep("export results.h5 -o all.tsv.debug"), 0));
  ASSERT_TRUE(exited(ksweep("import all.tsv.debug -o again.h5"), 0));
  ASSERT_EQ(rows("again.h5").size(), 2U);
  for (const Row& row : rows("again.h5"))
    EXPECT_NEAR(row.time_us, (1023 + (2 * 32 * 64)) / row["mPerBlock"].real(), 0.01);
}

TEST_F(RocmlirTools, TheRocmlirOnTritonIsSweptOrRefusedButNeverAllInvalid) {
  set_variable("TOOL_RELEASE", "triton");
  std::filesystem::create_directories(path("build/bin"));
  std::filesystem::create_symlink(Path(KSWEEP_SOURCE_DIR) / "tests/support/tools/rocmlir-gen",
                                  path("build/bin/rocm-run"));
  const Finished refused = ksweep(sweep("rocmlir-attention", "--trials 3"));
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "Invalid pipeline: applicability"));
  ASSERT_TRUE(exited(ksweep(sweep("rocmlir-gen", "--set type=f16")), 1));
  expect_stages_told_apart("gemm:mPerBlock=");
  EXPECT_TRUE(contains(calls(), "rocm-run lowered.mlir"));
}

TEST_F(RocmlirTools, AnOldReleaseIsRefusedWithTheVersionThatIsNeeded) {
  set_variable("TOOL_RELEASE", "old");
  for (const std::string family : {"rocmlir-gen", "rocmlir-conv", "rocmlir-attention"}) {
    const Finished refused = ksweep(sweep(family, "--trials 3"));
    EXPECT_TRUE(exited(refused, 2));
    EXPECT_TRUE(contains(refused.err, "failed a small trial"));
    EXPECT_TRUE(contains(refused.err, "2025 or later"));
  }
}

TEST_F(RocmlirTools, APlantedBugIsFoundDescribedShrunkAndReproducedWithoutKsweep) {
  set_variable("TOOL_BUGS", "split");
  const Finished hunt = ksweep(
      sweep("rocmlir-attention", "--arch gfx1201 --strategy hunt --time 30m --trials 80 --seed 1"),
      3);
  ASSERT_TRUE(exited(hunt, 1));
  EXPECT_EQ(results().runs().back().workers.size(), 3U);
  for (const Row& row : rows()) {
    if (row.outcome.status == Status::invalid) continue;
    const bool planted = row["type"] == "bf16" && row["split_kv"].integer() > 1;
    EXPECT_TRUE(ended_as(row, planted ? Status::crash : Status::pass));
  }
  EXPECT_TRUE(contains(hunt.out, "type == 'bf16'"));
  EXPECT_TRUE(contains(hunt.out, "split_kv > 1"));

  const std::size_t start = hunt.out.find("$ rocmlir-gen", hunt.out.find("Smallest cases"));
  ASSERT_NE(start, std::string::npos) << hunt.out;
  const std::string command = hunt.out.substr(start + 2, hunt.out.find('\n', start) - start - 2);
  EXPECT_TRUE(contains(command,
                       "-t bf16 -g 1 -seq_len_q 1 -seq_len_k 1 -num_heads_q 1 -num_heads_kv 1 "
                       "-head_dim_qk 1 -head_dim_v 1 -split_kv 2 -return_lse --perf_config"));
  const Finished alone = program("sh -c " + shell_quote(command));
  EXPECT_NE(alone.exit_status, 0);
  EXPECT_TRUE(contains(alone.err, "Memory access fault"));
  set_variable("TOOL_BUGS", "");
  const Finished fixed = program("sh -c " + shell_quote(command));
  EXPECT_TRUE(exited(fixed, 0));
  EXPECT_EQ(fixed.out, "[1 1 1]\n[1 1 1]\n");
}

}  // namespace
}  // namespace ksweep::test::rocmlir_tools_test
