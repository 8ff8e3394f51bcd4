// The built-in attention. Its builds are slow on the host, which therefore gets few binaries.

#include <set>

#include "common/manifest/manifest.hpp"
#include "tests/contract/contract.hpp"

namespace ksweep::test::attention_test {
namespace {

constexpr const char* kOptions = R"toml(
type = ["f16", "bf16", "f32", "i8"]
batch = [1, 3]
heads_q = [1, 2, 6]
heads_kv = { values = "[1, gcd(heads_q, 2), heads_q]" }
trans_q = [false, true]
trans_k = [false, true]
trans_v = [false, true]
trans_o = [false, true]
with_scale = [false, true]
with_bias = [false, true]
causal = [false, true]
return_lse = [false, true]
kv_cache = [false, true]
)toml";

constexpr const char* kOneConfig = R"toml(
[tune]
BLOCK_M = 32
BLOCK_N = 32
BLOCK_K = 32
BLOCK_V = 32
WAVE_M = 16
WAVES_N = 2
SPLIT_KEYS = 1
)toml";

TEST_P(Contract, SampledAttentionConfigsPass) {
  write("sweep.toml", std::string("kernel = 'attention'\n[problem]") + kOptions + R"toml(
seq_len_q = [1, 48, 131]
seq_len_k = [5, 144, 261]
head_dim_qk = [7, 64, 144]
head_dim_v = [5, 64, 136]
split_kv = [1, 3]
)toml");
  const std::size_t trials = on_host() ? 3 : 100;
  const int seed = GetParam() == "host_wave64" ? 2 : 1;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --trials " + std::to_string(trials) +
                                             " --seed " + std::to_string(seed)),
                     0));
  EXPECT_EQ(results().count(Status::pass), trials);
}

TEST_P(Contract, AttentionPassesAtTheEdgesOfEveryTypeLayoutAndOption) {
  const std::string one_layout_for_each_type = R"toml(
constraints = [
  "trans_q == (type in ['bf16', 'i8'])",
  "trans_k == (type in ['f16', 'i8'])",
  "trans_v == (type in ['bf16', 'f32'])",
]
)toml";
  write("sweep.toml", (on_host() ? one_layout_for_each_type : "") +
                          "kernel = 'attention'\n[problem]" + kOptions + R"toml(
seq_len_q = [1, 16, 33]
seq_len_k = [1, 31, 32, 33, 80]
head_dim_qk = [1, 32, 33]
head_dim_v = [1, 32, 33]
split_kv = [1, 2, 5]
)toml" + kOneConfig);
  const std::size_t trials = on_host() ? 150 : 1000;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--min-samples 1 --trials " + std::to_string(trials)), 0));
  EXPECT_EQ(results().count(Status::pass), trials);
  std::set<std::string> types;
  for (const Row& row : rows()) types.insert(row["type"].text());
  EXPECT_EQ(types.size(), 4U);
}

TEST_P(Contract, AttentionPassesWithTheLargestHeadsAndTheMostSplits) {
  write("sweep.toml", std::string(R"toml(
kernel = "attention"
[problem]
type = "f32"
heads_q = 1
seq_len_q = 2
seq_len_k = 70
head_dim_qk = 1024
return_lse = true
split_kv = [1, 128]
)toml") + kOneConfig);
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), 2U);
}

// A tile may then hold several heads, and start or end in the middle of one.
TEST_P(Contract, AttentionPassesWithTheHeadsOfAGroupStacked) {
  write("sweep.toml", R"toml(
kernel = "attention"
[problem]
type = "f32"
batch = 2
heads_q = 14
heads_kv = 2
seq_len_q = [1, 3, 21]
seq_len_k = 37
head_dim_qk = 32
with_bias = true
causal = true
return_lse = true
kv_cache = [false, true]
split_kv = [1, 2]
[tune]
BLOCK_M = { values = "4 if THIN else 16" }
BLOCK_N = 16
BLOCK_K = { values = "64 if THIN else 32" }
BLOCK_V = 32
WAVE_M = 16
WAVES_N = { values = "64 // device.wave_size if THIN else 1" }
SPLIT_KEYS = 1
)toml");
  ASSERT_TRUE(exited(sweep("sweep.toml", "--samples 1 --min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), 20U);
}

// Only Hopper's persistent blocks split just their last round, so a copy does it for `waves`.
TEST_P(Contract, AttentionPassesWithOnlyItsLastTilesSplit) {
  std::filesystem::copy(builtin_family("attention").parent_path(), path("copy"));
  edit("copy/kernel.toml", "or causal or not persistent", "or causal");
  edit("copy/kernel.toml", "(tiles - 1) % resident", "(tiles - 1) % 7");
  write("sweep.toml", std::string(R"toml(
kernel = "copy/kernel.toml"
[problem]
type = "f32"
heads_q = [3, 4]
seq_len_q = [40, 70]
seq_len_k = 100
head_dim_qk = 32
head_dim_v = [32, 40]
trans_o = [false, true]
return_lse = true
)toml") + kOneConfig);
  ASSERT_TRUE(exited(sweep("sweep.toml", "--samples 1 --min-samples 1 --set SPLIT_KEYS=3"), 0));
  EXPECT_EQ(results().count(Status::pass), 16U);
}

// Only Hopper's schedule uses this order, but it is plain arithmetic.
TEST_P(Contract, AttentionsBlocksTakeEveryTileOnce) {
  std::filesystem::copy(builtin_family("attention").parent_path() / "tile_order.h",
                        path("tile_order.h"));
  write("order.hip", R"(#include "tile_order.h"
extern "C" __global__ void take(int* taken, unsigned tiles, unsigned per_layer, int causal) {
  ks::TileOrder order(tiles, per_layer, causal);
  for (unsigned tile; (tile = order.next()) != order.kNone;) atomicAdd(taken + tile, 1);
}
extern "C" __global__ void once(int* taken) { ++taken[blockIdx.x]; }
)");
  write("kernel.toml", R"toml(
name = "order"
source = "order.hip"
[problem]
layers = [1, 7, 40]
per_layer = [1, 5, 32]
blocks = [3, 132]
causal = [false, true]
[derived]
tiles = "layers * per_layer"
[buffers]
taken = { type = "i32", role = "inout", size = "tiles", init = 0 }
[[launch]]
entry = "take"
grid = "min(blocks, tiles)"
block = 1
args = ["taken", "u32(tiles)", "u32(per_layer)", "i32(causal)"]
[[reference]]
entry = "once"
grid = "tiles"
block = 1
args = ["taken"]
)toml");
  ASSERT_TRUE(exited(sweep("kernel.toml", "--samples 1 --min-samples 1"), 0));
  EXPECT_EQ(results().count(Status::pass), 36U);
}

TEST_P(Contract, AttentionWithOneKeyDroppedOrAddedIsCaught) {
  std::filesystem::copy(builtin_family("attention").parent_path(), path("copy"));
  // Only a batch's second entry is hit, so a batch of one shows that the copy is otherwise right.
  // Under the mask its queries see one key too many; otherwise they miss the last.
  edit("copy/problem.h", "query + diagonal + 1) : split_end",
       "query + diagonal + 1 + target.matrix) : split_end - target.matrix");
  write("sweep.toml", std::string(R"toml(
kernel = "copy/kernel.toml"
[problem]
type = ["f16", "bf16"]
batch = [1, 2]
heads_q = 1
seq_len_q = 32
seq_len_k = [40, 2000]
head_dim_qk = 16
causal = [false, true]
return_lse = [false, true]
)toml") + kOneConfig);
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --min-samples 1"), 1));
  const std::vector<Row> all = rows();
  EXPECT_EQ(all.size(), 32U);
  for (const Row& row : all) {
    const bool hit = row["batch"] == 2;
    EXPECT_TRUE(ended_as(row, hit ? Status::wrong : Status::pass));
    if (!hit) continue;
    EXPECT_TRUE(contains(row.outcome.message, "elements of O differ"));
    EXPECT_EQ(static_cast<bool>(contains(row.outcome.message, "elements of LSE differ")),
              row["return_lse"].str() == "true")
        << row.describe();
  }
}

}  // namespace
}  // namespace ksweep::test::attention_test
