// fp8 and TF32: what the checks let through, and the way from a log to a kernel library.

#include <nlohmann/json.hpp>

#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::scaled_gemm_test {
namespace {

using Json = nlohmann::json;

class ScaledGemm : public System {};

/// Sums as Hopper's fp8 tensor cores do: 32 terms at a time, each truncated to 14 bits of the sum.
constexpr const char* kHopperModel = R"(#include <ksweep/types.h>
using namespace ks;
enum Fault { none, never_promotes, drops_a_step, swaps_scales, lacks_a_scale };
__global__ void model(f32* c, const f8e4m3* a, const f8e4m3* b, const f32* scale_a,
                      const f32* scale_b, int k, int step, int fast, int fault) {
  const int row = blockIdx.x, column = threadIdx.x;
  f32 sum = 0, part = 0;
  for (int first = 0; first < k; first += 32) {
    if (fault == drops_a_step && first == 64) continue;
    const f32 unit = bit_cast<f32>(bit_cast<u32>(fmaxf(fabsf(part), 1)) & 0x7f800000) / 8192;
    for (int i = first; i < first + 32; ++i)
      part += int(cast<f32>(a[row * k + i]) * cast<f32>(b[column * k + i]) / unit) * unit;
    part = bit_cast<f32>(bit_cast<u32>(part) & ~1023u);
    if (!fast && fault != never_promotes && first % 128 == 96) sum += part, part = 0;
  }
  const int i = (fault == swaps_scales ? column : row) * step;
  const int j = (fault == swaps_scales ? row : column) * step;
  c[row * 4 + column] = (sum + part) * (fault == lacks_a_scale ? 1 : scale_a[i]) * scale_b[j];
}
)";

TEST_F(ScaledGemm, HoppersShortAccumulatorPassesButNoMistakeDoes) {
  write("model.hip", kHopperModel);
  write("kernel.toml", R"toml(name = "model"
operation = "scaled_gemm"
source = "model.hip"
macros = []
constraints = ["fault <= 2 if k > 256 else fault != 1", "scaling_a == 'row' or fault != 3"]
[problem]
out_type = "f32"
m = 4
n = 4
k = [256, 28672]
scaling_a = { values = "['tensor', 'row'] if k == 256 else 'row'" }
scaling_b = { values = "scaling_a" }
fast_accumulation = [false, true]
[tune]
fault = [0, 1, 2, 3, 4]
[[launch]]
entry = "model"
grid = 4
block = 4
args = ["C", "A", "B", "scale_a", "scale_b", "i32(k)", "i32(scaling_a == 'row')",
        "i32(fast_accumulation)", "i32(fault)"]
)toml");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 1")), 1));
  const std::vector<Row> all = rows();
  EXPECT_EQ(all.size(), 20U);
  for (const Row& row : all) {
    const bool right = row["fault"] == 0 || (row["fault"] == 1 && row["fast_accumulation"] == true);
    EXPECT_TRUE(ended_as(row, right ? Status::pass : Status::wrong));
  }
}

TEST_F(ScaledGemm, OnlyTheTypeTf32LetsAKernelRoundToIt) {
  write("rounds.hip",
        R"(__device__ float tf32(float x) { return __uint_as_float(__float_as_uint(x) & ~8191u); }
__global__ void rounds(float* c, const float* a, const float* b, int k) {
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += tf32(a[blockIdx.x * k + i]) * tf32(b[i * 16 + threadIdx.x]);
  c[blockIdx.x * 16 + threadIdx.x] = sum;
}
)");
  write("kernel.toml", R"toml(name = "rounds"
operation = "gemm"
source = "rounds.hip"
problem = { type = ["f32", "tf32"], m = 16, n = 16, k = [3, 768] }
launch = [{ entry = "rounds", grid = 16, block = 16, args = ["C", "A", "B", "i32(k)"] }]
)toml");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 1")), 1));
  EXPECT_EQ(rows().size(), 4U);
  for (const Row& row : rows())
    EXPECT_TRUE(ended_as(row, row["type"].text() == "tf32" ? Status::pass : Status::wrong));
}

TEST_F(ScaledGemm, ALogBecomesALibraryThatKnowsItsFormOfFp8) {
  const std::string fp8 =
      "ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e5m2fnuz_Half_TN,tn_24_8_32_rw_1_bias_None\n";
  write("app.csv", fp8 + "GemmTunableOp_tf32_NN,nn_24_8_32\n");
  ASSERT_TRUE(exited(ksweep("tune app.csv --backend host --trials 1 --samples 3 -o a.h5"), 0));
  ASSERT_TRUE(exited(ksweep("library build a.h5 -o lib"), 0));
  EXPECT_TRUE(exited(ksweep("library verify lib"), 0));
  const Finished answers = ksweep("library lookup lib app.csv");
  EXPECT_TRUE(exited(answers, 0));
  EXPECT_TRUE(contains(answers.out, "exact: scaled_gemm a_type=f8e4m3fnuz b_type=f8e5m2fnuz"));
  EXPECT_TRUE(contains(answers.out, "exact: gemm type=tf32"));
  write("other.csv", "scaled_gemm a_type=f8e4m3 b_type=f8e5m2 out_type=f16 m=8 n=24 k=32\n");
  EXPECT_TRUE(exited(ksweep("library lookup lib other.csv"), 1));
}

TEST_F(ScaledGemm, HasTheShapeAndEpilogueParametersOfGemm) {
  write("list.txt",
        "gemm type=bf16 trans_b=true m=5 n=6 k=7 batch=2\nscaled_gemm m=5 n=6 k=7 batch=2\n");
  const Json listed = Json::parse(ksweep("problems --json list.txt").out);
  ASSERT_EQ(listed.size(), 2U);
  Json plain = listed[0].at("problem");
  Json scaled = listed[1].at("problem");
  plain.erase("type");
  for (const char* own : {"a_type", "b_type", "scaling_a", "scaling_b", "fast_accumulation"})
    EXPECT_EQ(scaled.erase(own), 1U) << own;
  EXPECT_EQ(scaled, plain);
}

}  // namespace
}  // namespace ksweep::test::scaled_gemm_test
