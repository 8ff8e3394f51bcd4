// Entries, arguments and kinds of launch.

#include <algorithm>

#include "tests/contract/contract.hpp"

namespace ksweep::test::launches_test {
namespace {

/// A family whose reference writes `2 * x[i]`; `tables` follow its buffers.
void write_doubling(const Workspace& workspace, const std::string& keys, const std::string& tables,
                    const std::string& source) {
  workspace.write("kernel.toml", "name = 'k'\nsource = 'k.hip'\n" + keys + R"(
[buffers]
x = { type = "f32", role = "in", size = 256 }
y = { type = "f32", role = "out", size = 256 }
)" + tables + R"(
[[reference]]
entry = "plain"
grid = 1
block = 256
args = ["y", "x"]
)");
  workspace.write("k.hip", source + R"(
__global__ void plain(float* y, const float* x) { y[threadIdx.x] = x[threadIdx.x] + x[threadIdx.x]; }
)");
}

void expect_right_only_if(const std::vector<Row>& rows, const std::string& name,
                          const Value& right) {
  ASSERT_GT(rows.size(), 1U);
  for (const Row& row : rows)
    EXPECT_TRUE(ended_as(row, row[name] == right ? Status::pass : Status::wrong));
}

TEST_P(Contract, AnEntryNamesATemplateInANamespace) {
  write_doubling(*this, "tune.FACTOR = [2, 3]", R"([[launch]]
entry = "outer::inner::times<float, {FACTOR}>"
grid = 1
block = 256
args = ["y", "x"])",
                 R"(namespace outer::inner {
template <class Real, int FACTOR>
__global__ void times(Real* y, const Real* x) { y[threadIdx.x] = FACTOR * x[threadIdx.x]; }
template __global__ void times<float, 5>(float*, const float*);
})");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 1));
  expect_right_only_if(rows(), "FACTOR", 2);
}

TEST_P(Contract, AnEntrysNameAnOptionAndALaunchsMacroMayBeTuned) {
  write_doubling(
      *this,
      "macros = []\noptions = ['-DFIRST={a}']\ntune = { a = [1, 2], b = [1, 2], version = [1, 2] }",
      R"([[launch]]
entry = "kernel{version}"
macros = { SECOND = "b" }
grid = 1
block = 256
args = ["y", "x"])",
      R"(#ifdef SECOND
__global__ void kernel1(float* a, const float* b) { a[threadIdx.x] = FIRST * SECOND * b[threadIdx.x]; }
__global__ void kernel2(float* a, const float* b) { a[threadIdx.x] = 2 * FIRST * SECOND * b[threadIdx.x]; }
#endif)");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 1));
  ASSERT_EQ(rows().size(), 8U);
  for (const Row& row : rows()) {
    const bool right = row["a"].integer() * row["b"].integer() * row["version"].integer() == 2;
    EXPECT_TRUE(ended_as(row, right ? Status::pass : Status::wrong));
  }
}

TEST_P(Contract, AStructHasTheLayoutOfC) {
  const std::string members =
      R"x("bool(True)", "x + OFFSET", "f16(0.5)", { struct = ["u8(1)", "f64(3)"] }, "bf16(4)", "y")x";
  write_doubling(*this, "tune.OFFSET = [3, 4]",
                 "[[launch]]\nentry = 'k'\ngrid = 1\nblock = 256\nargs = [{ struct = [" + members +
                     "] }, 'f16(0.25)']",
                 R"(#include <ksweep/types.h>
struct Job { bool on; const float* x; ks::f16 half; struct { char one; double three; } inner; ks::bf16 four; float* y; };
__global__ void k(Job job, ks::f16 quarter) {
  const float factor = ks::cast<float>(job.half) * (job.inner.one + job.inner.three) * ks::cast<float>(job.four) * ks::cast<float>(quarter);
  if (job.on) job.y[threadIdx.x] = factor * job.x[int(threadIdx.x) - 3];
})");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 1));
  expect_right_only_if(rows(), "OFFSET", 3);

  std::filesystem::remove(path("results.h5"));
  edit("kernel.toml", R"x("bf16(4)", )x", "");
  const Finished refused = sweep("kernel.toml");
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(
      contains(refused.err, "argument 1 of k has 56 bytes, but the manifest's struct has 48"));
  EXPECT_FALSE(std::filesystem::exists(path("results.h5")));
}

TEST_P(Contract, AnUntimedLaunchRunsAndAddsNoTime) {
  write_doubling(
      *this, "tune.TIMED = [false, true]", R"([[launch]]
entry = "copy"
grid = 1
block = 256
args = ["y", "x"]
[[launch]]
entry = "add_slowly"
timed = "TIMED"
grid = 1
block = 1
args = ["y", "x"]
[[launch]]
entry = "copy"
grid = 1
block = 256
args = ["y", "y"])",
      R"(__global__ void copy(float* y, const float* x) { y[threadIdx.x] = x[threadIdx.x]; }
__global__ void add_slowly(float* y, const float* x) {
  for (const long long start = clock64(); clock64() - start < 10000000;) {}
  for (int i = 0; i < 256; ++i) y[i] += x[i];
})");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 0));
  std::map<bool, float> least_us;
  for (const Row& row : rows())
    least_us[row["TIMED"].truthy()] = std::ranges::min(row.outcome.samples_us);
  EXPECT_LT(4 * least_us.at(false), least_us.at(true));
}

TEST_P(Contract, BlocksCooperateAsFarAsTheDeviceAllows) {
  write_doubling(*this, "tune.BLOCKS = [1, 4, 100_000]", R"([[launch]]
entry = "k"
cooperative = true
grid = "BLOCKS"
block = 256
args = ["y", "x"])",
                 R"(#ifdef __CUDACC__
#include <cooperative_groups.h>
#endif
__global__ void k(float* y, const float* x) {
  if (blockIdx.x == gridDim.x - 1) y[threadIdx.x] = x[threadIdx.x];
#ifdef __CUDACC__
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0) y[threadIdx.x] *= 2;
#else
  if (blockIdx.x == gridDim.x - 1) y[threadIdx.x] *= 2;
#endif
})");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 0));
  for (const Row& row : rows())
    EXPECT_TRUE(ended_as(
        row, row["BLOCKS"].integer() <= (on_host() ? 1 : 4) ? Status::pass : Status::invalid));
}

TEST_P(Contract, AClusterHasTheSizeThatTheLaunchGives) {
  write_doubling(*this, "tune.SIZE = [1, 2, 3, 16]", R"([[launch]]
entry = "k"
cluster = "SIZE"
grid = 16
block = 16
args = ["y", "x"])",
                 R"(__global__ void k(float* y, const float* x) {
  unsigned size = 1;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
#endif
  y[blockIdx.x * 16 + threadIdx.x] = 2.0f * size / SIZE * x[blockIdx.x * 16 + threadIdx.x];
})");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 0));
  const bool has_clusters = on_hopper();
  for (const Row& row : rows()) {
    const bool fits = row["SIZE"] == 1 || (has_clusters && row["SIZE"] != 3);
    EXPECT_TRUE(ended_as(row, fits ? Status::pass : Status::invalid));
  }
}

TEST_P(Contract, AHostFunctionIsCheckedAndTimedLikeAKernel) {
  write_doubling(*this, "tune.WAY = ['right', 'wrong', 'declining', 'streamless']", R"x([[launch]]
function = "run<Way::{WAY}>"
args = ["y", "x", "i32(256)", "stream"])x",
                 R"(#include <vector>
enum class Way { right, wrong, declining, streamless };
__global__ void times(float* y, const float* x, float factor) {
  for (const long long start = clock64(); clock64() - start < 200000;) {}
  y[threadIdx.x] = factor * x[threadIdx.x];
}
template <Way kWay>
int run(float* y, const float* x, const int& count, void* stream) {
  const std::vector<float> factors{2, 3};
  const float factor = factors.at(kWay == Way::wrong);
  if (kWay == Way::declining) return 7;
  if (kWay == Way::streamless) stream = nullptr;
#if defined(KSWEEP_HOST)
  for (int i = 0; i < count; ++i) y[i] = factor * x[i];
#elif defined(__HIP__)
  times<<<1, count, 0, hipStream_t(stream)>>>(y, x, factor);
#else
  times<<<1, count, 0, cudaStream_t(stream)>>>(y, x, factor);
#endif
  return 0;
}
int main() {})");
  ASSERT_TRUE(exited(sweep("kernel.toml"), 1));
  ASSERT_EQ(rows().size(), 4U);
  for (const Row& row : rows()) {
    if (row["WAY"] == "declining") {
      EXPECT_TRUE(ended_as(row, Status::invalid));
      EXPECT_TRUE(contains(row.outcome.message, "declines, with the status 7"));
    } else if (row["WAY"] == "wrong") {
      EXPECT_TRUE(ended_as(row, Status::wrong));
    } else {
      EXPECT_TRUE(ended_as(row, Status::pass));
      EXPECT_GT(row.time_us, on_host() ? 0 : 50) << row.describe();
    }
  }
}

TEST_P(Contract, BoolComplexAndFp8BuffersAreChecked) {
  check(
      {{"right"},
       {"flag_flipped", Status::wrong, {"flags"}},
       {"conjugated", Status::wrong, {", 1] = "}},
       {"two_steps_off", Status::wrong, {"of halves differ"}},
       {"wrong_exponent", Status::wrong, {"of wide differ"}}},
      R"x(
[buffers]
mask = { type = "bool", role = "in", size = 256 }
z = { type = "c64", role = "in", size = 256 }
small = { type = "f8e4m3", role = "in", size = 256, init = { min = 1, max = 400 } }
flags = { type = "bool", role = "out", size = 256 }
square = { type = "c64", role = "out", size = 256 }
halves = { type = "f8e4m3", role = "out", size = 256 }
wide = { type = "f8e5m2", role = "out", size = 256 }
[[launch]]
entry = "k"
grid = 1
block = 256
args = ["flags", "square", "halves", "wide", "mask", "z", "small", "i32(code)"]
[[reference]]
entry = "k"
grid = 1
block = 256
args = ["flags", "square", "halves", "wide", "mask", "z", "small", "i32(0)"]
)x",
      R"(__global__ void k(bool* flags, float2* square, unsigned char* halves, unsigned char* wide,
                  const bool* mask, const float2* z, const unsigned char* small, Variant variant) {
  const int i = threadIdx.x;
  flags[i] = !mask[i] != (variant == flag_flipped && i == 7);
  square[i] = make_float2(z[i].x * z[i].x - z[i].y * z[i].y, (variant == conjugated ? -2 : 2) * z[i].x * z[i].y);
  halves[i] = small[i] - 8 + (variant == two_steps_off ? 2 : 0);
  wide[i] = small[i] / 2 + (variant == wrong_exponent ? 28 : 32);
})");
}

}  // namespace
}  // namespace ksweep::test::launches_test
