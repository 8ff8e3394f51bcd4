// Inputs that the built-in operations do not draw.
//
// An infinity in an input must reach only the results that depend on it. A kernel that hides it
// behind a factor of zero makes a NaN, which never passes.

#include <fmt/format.h>

#include "common/manifest/builtins.hpp"
#include "tests/contract/contract.hpp"

namespace ksweep::test::extreme_inputs_test {
namespace {

// All values are positive, so that the reference makes no NaN.
constexpr const char* kFill = R"(#include <ksweep/types.h>
using namespace ks;
extern "C" __global__ void fill(ELEMENT* data, i64 size, i64 period) {
  for (i64 i = threadIdx.x; i < size; i += blockDim.x)
    data[i] = cast<ELEMENT>(i % period == period - 1 ? INFINITY : (i % 13 + 1) / 16.0f);
}
)";

constexpr const char* kConv = R"toml(
kernel = "kernel/kernel.toml"
[problem]
type = "f16"
batch = 1
filter_h = 3
stride_h = [1, 2]
dilation_w = { values = "2 if for_data and stride_h == 1 else 1" }
stride_w = 2
pad_left_h = 0
pad_left_w = 0
in_h = 7
in_w = 11
)toml";

constexpr const char* kDirect = R"toml(
groups = 32
c = 1
k = 1
[tune]
SCHEDULE = "direct"
BLOCK_M = 32
BLOCK_N = 32
WAVE_M = 2
WAVE_N = 4
STAGES = 1
)toml";

constexpr const char* kPatch = R"toml(
c = 3
k = 8
[tune]
SCHEDULE = "patch"
BLOCK_M = 32
BLOCK_N = 16
WAVE_M = 32
STAGES = 1
)toml";

constexpr const char* kAttention = R"toml(
kernel = "kernel/kernel.toml"
[problem]
type = "f16"
batch = 3
heads_q = 2
heads_kv = 1
seq_len_q = [4, 70]
seq_len_k = 70
head_dim_qk = 16
head_dim_v = 40
trans_o = [false, true]
with_bias = true
causal = true
kv_cache = [false, true]
split_kv = [1, 2]
[tune]
BLOCK_M = { values = "4 if THIN else [64, 128] if BULK else 32" }
BLOCK_N = { values = "64 if BULK else 16 if THIN else 32" }
BLOCK_K = { values = "16 if waving else 64" }
BLOCK_V = 64
WAVE_M = 16
WAVES_N = { values = "1 if BULK else 2" }
STAGES = 1
SPLIT_KEYS = 1
)toml";

// The mask gives the tolerance of a query that sees few keys, as it does in effect with such
// scores.
constexpr const char* kSteepAttention = R"toml(
kernel = "kernel/kernel.toml"
[problem]
type = "f16"
seq_len_q = 400
head_dim_qk = 16
causal = true
split_kv = [1, 2]
[tune]
BLOCK_M = { values = "[64, 128, 192] if BULK else 32" }
BLOCK_N = { values = "[64, 80] if BULK else 32" }
BLOCK_K = { values = "64 if BULK else 16" }
BLOCK_V = { values = "64 if BULK else 16" }
WAVE_M = 16
WAVES_N = 1
STAGES = { values = "2 if BULK else 1" }
SPLIT_KEYS = 1
)toml";

/// Copies a built-in family and its operation, whose `init` kernels can then use `kFill`.
void copy_family(const Workspace& to, const std::string& name) {
  std::filesystem::copy(builtin_family(name).parent_path(), to.path("kernel"));
  std::filesystem::copy(builtin_operation(name).parent_path(), to.path("operation"));
  to.write("operation/fill.hip", kFill);
  to.edit("kernel/kernel.toml", "operation = \"" + name + "\"", "operation = '../operation'");
  to.edit("operation/operation.toml", "name = \"" + name + "\"", "name = 'extreme'");
  to.edit("operation/operation.toml", "specialize = [", "specialize = ['ELEMENT', ");
  to.edit("operation/operation.toml", "[derived]", "[derived]\nELEMENT = 'type'");
}

/// Makes every `period`-th element of the buffer infinite.
void fill(const Workspace& in, const std::string& buffer, const std::string& size,
          const std::string& period) {
  const std::string table = "[buffers." + buffer + "]";
  in.edit("operation/operation.toml", table,
          fmt::format("{}\ninit = {{ source = 'fill.hip', entry = 'fill', grid = 1, block = 64, "
                      "args = ['{}', 'i64({})', 'i64({})'] }}",
                      table, buffer, size, period));
}

TEST_P(Contract, ConvKeepsAnInfinityToTheWindowsThatHoldIt) {
  copy_family(*this, "conv");
  fill(*this, "input", "in_pixels * groups * c", "2 ** 30 if for_data else 41");
  fill(*this, "filter", "groups * k * c * taps", "2 ** 30");
  fill(*this, "output", "out_pixels * groups * k", "41 if for_data else 2 ** 30");
  // On the host, each wave size takes one schedule.
  for (const bool patch : {false, true}) {
    if (on_host() && patch != (GetParam() == "host_wave64")) continue;
    std::filesystem::remove(path("results.h5"));
    write("sweep.toml", std::string(kConv) + (patch ? kPatch : kDirect));
    const std::string backend = on_host() ? "host --arch gfx942" : GetParam();
    ASSERT_TRUE(exited(ksweep("run sweep.toml -o results.h5 --samples 1 --backend " + backend), 0));
    EXPECT_EQ(results().count(Status::pass), 6U);
  }
}

TEST_P(Contract, AttentionKeepsAnInfiniteValueFromTheQueriesThatDoNotSeeIt) {
  copy_family(*this, "attention");
  fill(*this, "V", "batch * heads_kv * seq_len_k * head_dim_v", "47");
  write("sweep.toml", kAttention);
  const std::size_t trials = on_hopper() ? 40 : 24;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--samples 1 --min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), trials);
}

// Later scores rise so far above the earlier peak that their weights would overflow.
TEST_P(Contract, AttentionPassesWithScoresFarApart) {
  if (on_host() && GetParam() != "host_wave32") GTEST_SKIP() << "it does not depend on the wave";
  copy_family(*this, "attention");
  edit("operation/operation.toml", "else 1 / sqrt(head_dim_qk)", "else 48 / sqrt(head_dim_qk)");
  write("sweep.toml", kSteepAttention);
  const std::size_t trials = on_hopper() ? 14 : 2;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--samples 1 --min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), trials);
}

// Models mask padding with the lowest finite number, and whole steps of keys may be padding.
TEST_P(Contract, AttentionPassesWithAHugeFiniteMask) {
  if (on_host() && GetParam() != "host_wave32") GTEST_SKIP() << "it does not depend on the wave";
  copy_family(*this, "attention");
  edit("operation/operation.toml", "[buffers.bias]",
       "[buffers.bias]\ninit = { element = '[-3.3e38, -1e30, -1e10][i // 400 % 3] if i % 400 < 210 "
       "else i % 7 / 8' }");
  write("sweep.toml", kSteepAttention);
  edit("sweep.toml", "type = \"f16\"", "type = 'bf16'\nwith_bias = true");
  edit("sweep.toml", "causal = true", "causal = false");
  ASSERT_TRUE(exited(sweep("sweep.toml", "--samples 1 --min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), results().size());
  EXPECT_GE(results().size(), on_hopper() ? 3U : 2U);
}

}  // namespace
}  // namespace ksweep::test::extreme_inputs_test
