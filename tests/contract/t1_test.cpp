// T1 files, as the users of Kernel Tuner and KTT write them.

#include "common/support/hash.hpp"
#include "tests/contract/contract.hpp"

namespace ksweep::test::t1_test {
namespace {

/// With `mode` 1, the last element is wrong.
constexpr const char* kKernel = R"cuda(
__constant__ float weights[2];
namespace mine {
template <class Real, int Mode>
__global__ void __launch_bounds__(block_size_x) weigh(Real* y, const Real* __restrict__ x, int n) {
  register int i = blockIdx.x * block_size_x + threadIdx.x;
  if (i >= n) return;
  # pragma unroll loop_unroll_factor  // 0 removes it
  for (int k = 0; k < 2; ++k) y[i] += weights[k] * x[i] + (Mode == 1 && i == n - 1);
}
}
)cuda";

constexpr const char* kFile = R"json({
"ConfigurationSpace": {"TuningParameters": [
  {"Name": "block_size_x", "Type": "int", "Values": "[32]"},
  {"Name": "mode", "Type": "int", "Values": "[1, 0]", "Default": 0},
  {"Name": "loop_unroll_factor", "Type": "int", "Values": "[0, 2]"}]},
"KernelSpecification": {
  "Language": "CUDA", "KernelName": "mine::weigh<float, mode>", "KernelFile": "weigh.cu",
  "ProblemSize": 100, "LocalSize": {"X": "block_size_x"}, "ReferenceArguments": [],
  "Arguments": [
    {"Name": "y", "Type": "float", "MemoryType": "Vector", "Size": 100, "FillValue": 5},
    {"Name": "x", "Type": "float", "MemoryType": "Vector", "Size": 100, "AccessType": "ReadOnly",
     "FillType": "Generator", "DataSource": "i"},
    {"Name": "weights", "Type": "float", "MemoryType": "Symbol", "Size": 2,
     "FillType": "BinaryRaw", "DataSource": "weights.bin"},
    {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 100}]}})json";

void write_files(const Workspace& workspace) {
  workspace.write("weigh.json", kFile);
  workspace.write("weigh.cu", kKernel);
  workspace.write("weights.bin", std::string("\0\0\x80\x3f\0\0\0\x40", 8));  // 1 and 2
}

/// Gives the standard error.
std::string expect_mode_one_wrong(const Workspace& workspace, const Finished& finished) {
  EXPECT_TRUE(exited(finished, 1));
  EXPECT_EQ(workspace.results().describe_counts(), "2 pass, 2 wrong");
  for (const Row& row : workspace.rows()) {
    if (row["mode"] == 0) continue;
    EXPECT_TRUE(contains(row.outcome.message, "y[99] = 304, expected 302"));
  }
  return finished.err;
}

TEST_P(Contract, AT1ConfigIsComparedWithTheDefaultOne) {
  write_files(*this);
  EXPECT_TRUE(contains(expect_mode_one_wrong(*this, sweep("weigh.json")),
                       "compared with the default config's: block_size_x=32 mode=0"));
}

TEST_P(Contract, AT1FixIsConfirmedOnTheSourceAndDataThatWereWrittenOut) {
  write_files(*this);
  ASSERT_TRUE(exited(sweep("weigh.json", "--set mode=1 --set loop_unroll_factor=0"), 1));
  const std::string replay = "replay results.h5 " + to_hex(rows().at(0).trial.id);
  ASSERT_TRUE(exited(ksweep(replay + " --write-source case"), 0));
  EXPECT_EQ(read_file(path("case/weights.bin")), read_file(path("weights.bin")));
  EXPECT_TRUE(exited(ksweep(replay + " --source case"), 1));
  EXPECT_TRUE(exited(ksweep(replay + " --source case --write-source other"), 2));
  edit("case/weigh.cu", "Mode == 1", "false");
  EXPECT_TRUE(exited(ksweep(replay + " --source case"), 0));
}

TEST_P(Contract, AT1ReferenceWinsOverTheDefaultConfig) {
  write_files(*this);
  edit("weigh.json", R"("Default": 0)", R"("Default": 1)");
  edit("weigh.json", R"("ReferenceArguments": [)", R"("ReferenceArguments": [{"Name": "r",
       "TargetName": "y", "FillType": "Generator", "DataSource": "5 + 3 * i",
       "ValidationThreshold": 0.01})");
  EXPECT_FALSE(contains(expect_mode_one_wrong(*this, sweep("weigh.json")), "default config"));
}

}  // namespace
}  // namespace ksweep::test::t1_test
