// The built-in gemm. Its builds are slow on the host, which therefore gets a part of each space.

#include <set>

#include "common/manifest/manifest.hpp"
#include "tests/contract/contract.hpp"

namespace ksweep::test::gemm_test {
namespace {

TEST_P(Contract, SampledGemmConfigsPass) {
  write("sweep.toml", R"toml(
kernel = "gemm"
[problem]
type = ["f16", "bf16", "f32", "f64", "i8"]
out_type = { values = "['i32', 'i8'] if type == 'i8' else ['f16', 'bf16', 'f32', 'f64']" }
trans_a = [false, true]
trans_b = [false, true]
batch = [1, 3]
m = { min = 1, max = 300 }
n = { min = 1, max = 300 }
k = { min = 1, max = 300 }
lda = { values = "[a_columns, a_columns + 3, ceil_div(a_columns, 16) * 16]" }
ldb = { values = "[b_columns, b_columns + 3, ceil_div(b_columns, 16) * 16]" }
ldc = { values = "[n, n + 5]" }
stride_a = { values = "[0, a_rows * lda, a_rows * lda + 7]" }
stride_b = { values = "[0, b_rows * ldb]" }
stride_c = { values = "[m * ldc, m * ldc + 9]" }
alpha = [1.0, -2.0, 0.25]
beta = [0.0, 1.0, -0.5]
bias = [false, true]
bias_type = { values = "[out_type, 'f32'] if bias else out_type" }
activation = ["none", "relu", "gelu"]
)toml");
  const std::size_t trials = on_host() ? 3 : 200;
  const int seed = GetParam() == "host_wave64" ? 2 : 1;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --trials " + std::to_string(trials) +
                                             " --seed " + std::to_string(seed)),
                     0));
  EXPECT_EQ(results().count(Status::pass), trials);
}

TEST_P(Contract, GemmPassesAtTheEdgesOfEveryTypeAndLayout) {
  const std::string one_layout_for_each_type = R"toml(
constraints = [
  "trans_a == (type in ['bf16', 'f64'])",
  "trans_b == (type in ['f32', 'f64', 'i8'])",
  "(lda % 16 == 0) == (type in ['f16', 'f32', 'i8'])",
  "SPLIT_K == (2 if type == 'bf16' and k > 64 else 1)",
]
)toml";
  // Leading dimensions are padded to an odd number or to a multiple of 16, so sizes share binaries.
  write("sweep.toml", (on_host() ? one_layout_for_each_type : "") + R"toml(
kernel = "gemm"
[problem]
type = ["f16", "bf16", "f32", "f64", "i8"]
trans_a = [false, true]
trans_b = [false, true]
batch = 2
m = [1, 37]
n = [1, 45]
k = [1, 7, 131]
lda = { values = "[a_columns + 1 + a_columns % 2, a_columns // 16 * 16 + 16]" }
ldb = { values = "b_columns + 1 + b_columns % 2 if lda % 2 else b_columns // 16 * 16 + 16" }
ldc = { values = "n + 3" }
stride_b = { values = "[0, b_rows * ldb]" }
stride_c = { values = "m * ldc + 1" }
alpha = [1.0, -2.0]
beta = { values = "0.0 if alpha == 1 else 3.0" }
[tune]
BLOCK_M = 32
BLOCK_N = 32
BLOCK_K = 32
SPLIT_K = [1, 2]
WAVE_M = 16
WAVE_N = 16
K_PACK = 1
STAGES = 2
)toml");
  ASSERT_TRUE(exited(sweep("sweep.toml"), 0));
  std::set<std::string> types;
  std::set<std::string> layouts;
  std::set<std::int64_t> splits;
  for (const Row& row : rows()) {
    EXPECT_TRUE(ended_as(row, Status::pass));
    types.insert(row["type"].text());
    layouts.insert(row["trans_a"].str() + row["trans_b"].str());
    splits.insert(row["SPLIT_K"].integer());
  }
  EXPECT_EQ(types.size(), 5U);
  EXPECT_EQ(layouts.size(), 4U);
  EXPECT_EQ(splits.size(), 2U);
}

// Blocks find their tiles by multiplying with inverses, and the last band of tiles has its own.
TEST_P(Contract, GemmReachesEveryTileWhateverTheirNumber) {
  ASSERT_TRUE(exited(sweep("gemm",
                           "--set type=f32 --set batch=3 --set m=3,8,11,16 --set n=4,28 --set k=8 "
                           "--set SCHEDULE=thin --set BLOCK_M=1 --set BLOCK_N=4 --set BLOCK_K=64 "
                           "--set STAGES=1"),
                     0));
  EXPECT_EQ(results().describe_counts(), "8 pass");
}

TEST_P(Contract, GemmAddsItsBiasAndThenActivatesWithAndWithoutASplit) {
  write("sweep.toml", R"toml(
kernel = "gemm"
[problem]
type = "bf16"
batch = 2
m = 19
n = [24, 40]
k = 72
beta = [0.0, -0.5]
bias = true
activation = ["relu", "gelu"]
bias_type = "f32"
[tune]
SPLIT_K = { values = "2 if activation == 'gelu' else 1" }
)toml");
  ASSERT_TRUE(exited(sweep("sweep.toml",
                           "--set BLOCK_M=16 --set BLOCK_N=16 --set BLOCK_K=32 --set K_PACK=1 "
                           "--set STAGES=2"),
                     0));
  // Hopper can also add the splits in a cluster.
  EXPECT_EQ(results().describe_counts(), on_hopper() ? "12 pass" : "8 pass");
}

TEST_P(Contract, GemmWithOneKStepDroppedInOneTileIsCaught) {
  std::filesystem::copy(builtin_family("gemm").parent_path(), path("copy"));
  // Only a batch's second matrix is hit, so a batch of one shows that the copy is otherwise right.
  edit("copy/gemm.hip", "load_b, ceil_div(depth, BLOCK_K)",
       "load_b, ceil_div(depth, BLOCK_K) - (matrix == 1 && m0 + n0 == 0)");
  write("sweep.toml", R"toml(
kernel = "copy/kernel.toml"
[problem]
type = ["f16", "bf16"]
batch = [1, 2]
m = 16
n = 32
k = [256, 16384]
[tune]
BLOCK_M = 16
BLOCK_N = 16
BLOCK_K = 16
SPLIT_K = 1
WAVE_M = 16
WAVE_N = 16
K_PACK = 1
STAGES = 2
)toml");
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --min-samples 1"), 1));
  const std::vector<Row> all = rows();
  EXPECT_EQ(all.size(), 8U);
  for (const Row& row : all) {
    const bool hit = row["batch"] == 2;
    EXPECT_TRUE(ended_as(row, hit ? Status::wrong : Status::pass));
    EXPECT_TRUE(!hit || contains(row.outcome.message, "of 1024 elements of C differ"));
  }
}

}  // namespace
}  // namespace ksweep::test::gemm_test
