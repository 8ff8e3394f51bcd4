// The schedules that only some shapes can use, which sampling over all shapes seldom reaches.

#include <fmt/format.h>

#include "tests/contract/contract.hpp"

namespace ksweep::test::schedules_test {
namespace {

constexpr const char* kGemm = R"toml(
kernel = "gemm"
[problem]
type = ["f16", "bf16", "f32", "tf32", "f64", "i8"]
out_type = { values = "'i32' if type == 'i8' else [IN_TYPE, 'f32']" }
trans_a = [false, true]
trans_b = [false, true]
batch = [1, 3]
m = { min = 1, max = "20 if THIN_PROBLEM else 700" }
n = { min = 1, max = 700 }
k = { min = 1, max = 1100 }
lda = { values = "[a_columns, ceil_div(a_columns, 16) * 16]" }
ldb = { values = "[b_columns, ceil_div(b_columns, 16) * 16]" }
ldc = { values = "[n, ceil_div(n, 16) * 16]" }
stride_b = { values = "[0, b_rows * ldb]" }
alpha = -2.0
beta = [0.0, 3.0]
bias = { values = "False if type == 'i8' else [False, True]" }
)toml";

constexpr const char* kScaledGemm = R"toml(
kernel = "scaled_gemm"
[problem]
a_type = ["f8e4m3", "f8e5m2"]
b_type = ["f8e4m3", "f8e5m2"]
out_type = ["bf16", "f32"]
batch = [1, 3]
m = { min = 1, max = 700 }
n = { min = 1, max = 700 }
k = { min = 16, max = 1104, step = 16 }
beta = [0.0, 3.0]
bias = [false, true]
scaling_a = ["none", "tensor", "row"]
scaling_b = ["none", "tensor", "row"]
fast_accumulation = [false, true]
)toml";

constexpr const char* kAttention = R"toml(
kernel = "attention"
[problem]
type = ["f16", "bf16", "f32", "i8"]
batch = [1, 2]
heads_q = [1, 4]
heads_kv = { values = "[1, heads_q]" }
seq_len_q = { min = 1, max = "4 if THIN_PROBLEM else 400" }
seq_len_k = { min = 1, max = 600 }
head_dim_qk = { min = 8, max = 256, step = 8 }
head_dim_v = { min = 8, max = 256, step = 8 }
trans_q = [false, true]
trans_k = [false, true]
trans_v = [false, true]
trans_o = [false, true]
with_scale = [false, true]
with_bias = [false, true]
causal = [false, true]
return_lse = [false, true]
kv_cache = [false, true]
split_kv = [1, 3]
)toml";

// Each block takes several tiles, of which some have no keys. Some blocks share their loads.
constexpr const char* kAttentionWithManyTiles = R"toml(
kernel = "attention"
[problem]
type = ["f16", "bf16"]
batch = [5, 23]
heads_q = 14
heads_kv = [2, 14]
seq_len_q = { min = 1, max = 700 }
seq_len_k = { min = 1, max = 700 }
head_dim_qk = [64, 128]
causal = [false, true]
return_lse = true
split_kv = [1, 3]
)toml";

// The last round of tiles is split. It starts inside a head, whose tiles may lie side by side.
constexpr const char* kAttentionWithASplitRound = R"toml(
kernel = "attention"
constraints = ["whole_tiles > 0 and split_tiles > 0"]
[problem]
type = "f16"
batch = [5, 11]
heads_q = 14
heads_kv = [2, 14]
seq_len_q = [70, 300, 700]
seq_len_k = [300, 700]
head_dim_qk = 64
head_dim_v = [64, 136]
trans_o = [false, true]
return_lse = true
)toml";

constexpr const char* kConv = R"toml(
kernel = "conv"
[problem]
type = ["f16", "bf16"]
groups = [1, 2]
spatial_dims = [2, 3]
batch = [1, 5]
c = [3, 16, 72, 128]
k = [5, 64, 136]
filter_h = [1, 3]
filter_w = [1, 2]
stride_h = [1, 2]
stride_w = [1, 3]
dilation_h = [1, 2]
pad_left_w = [0, 2]
pad_right_h = [0, 3]
in_h = { min = 1, max = 20 }
in_w = { min = 1, max = 20 }
)toml";

// The copy engine has 5 bits for a corner and for a tap, and 3 for a stride.
constexpr const char* kConvAtTheLimits = R"toml(
kernel = "conv"
[problem]
type = "f16"
spatial_dims = [2, 3]
c = 64
k = 64
filter_h = 2
stride_h = [1, 7, 8]
dilation_h = [1, 15, 30]
pad_left_h = [14, 15, 16]
pad_left_w = { values = "pad_left_h" }
pad_left_d = { values = "pad_left_h if spatial_dims == 3 else 0" }
in_h = [3, 17]
)toml";

struct Case {
  std::string sweep, schedule;
};

/// With the sizes that the schedule takes.
std::string text_of(Case given) {
  const std::string mark = "THIN_PROBLEM";
  if (const std::size_t at = given.sweep.find(mark); at != std::string::npos)
    given.sweep.replace(at, mark.size(), given.schedule == "thin" ? "True" : "False");
  return fmt::format("{}[tune]\nSCHEDULE = '{}'\n", given.sweep, given.schedule);
}

TEST_P(Contract, ThinSchedulesPass) {
  const std::size_t trials = on_host() ? 16 : 240;
  const int seed = GetParam() == "host_wave64" ? 2 : 1;
  for (const char* family : {kGemm, kAttention}) {
    std::filesystem::remove(path("results.h5"));
    write("sweep.toml", text_of({family, "thin"}));
    const auto options =
        fmt::format("--strategy hunt --per-binary 8 --trials {} --seed {}", trials, seed);
    ASSERT_TRUE(exited(sweep("sweep.toml", options), 0));
    EXPECT_EQ(results().count(Status::pass), trials);
  }
}

TEST_P(Contract, HopperSchedulesPass) {
  if (!on_hopper()) GTEST_SKIP() << "they need an sm_90 GPU";
  // Four blocks share their loads. Some of these tiles are loaded in panels of 64 bytes.
  const std::string gemm_in_fours = fmt::format("constraints = ['MULTICAST == 4']{}", kGemm);
  for (const Case& given : std::vector<Case>{{kGemm, "groups"},
                                             {kGemm, "bulk"},
                                             {kGemm, "pingpong"},
                                             {gemm_in_fours, "bulk"},
                                             {gemm_in_fours, "pingpong"},
                                             {kScaledGemm, "bulk"},
                                             {kScaledGemm, "pingpong"},
                                             {kAttention, "bulk"},
                                             {kAttentionWithManyTiles, "bulk"},
                                             {kAttentionWithASplitRound, "bulk"},
                                             {kConv, "groups"},
                                             {kConv, "bulk"},
                                             {kConv, "patch"},
                                             {kConvAtTheLimits, "bulk"}}) {
    std::filesystem::remove(path("results.h5"));
    write("sweep.toml", text_of(given));
    ASSERT_TRUE(exited(sweep("sweep.toml", "--strategy hunt --per-binary 8 --trials 240"), 0));
    EXPECT_EQ(results().count(Status::pass), 240U);
  }
}

// Short tiles keep the way out of a compute unit full of stores, which delays a block's last
// signal to its partner. Only some launches in a thousand show it.
TEST_P(Contract, NoBlockOfAClusterEndsWhileAnotherReachesIntoIt) {
  if (!on_hopper()) GTEST_SKIP() << "it needs an sm_90 GPU";
  const std::string options =
      " -o results.h5 --backend cuda --set type=f16 --set SCHEDULE=bulk --set BLOCK_M=128 "
      "--set BLOCK_N=64 --set BLOCK_K=64 --set WAVE_M=16,32 --set STAGES=2,3,4,5,6,8 "
      "--set CLUSTER=true --samples 500 --min-samples 500";
  for (const char* problem :
       {"gemm --set m=401408 --set n=64 --set k=64 --set SPLIT_K=1",
        "gemm --set m=401408 --set n=40 --set k=128 --set SPLIT_K=2",
        "conv --set direction=forward --set batch=128 --set in_h=56 --set c=64 --set k=64 "
        "--set filter_h=1 --set SPLIT_K=1"}) {
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(exited(ksweep(fmt::format("run {}{}", problem, options)), 0));
    EXPECT_EQ(results().count(Status::pass), 12U);
  }
}

}  // namespace
}  // namespace ksweep::test::schedules_test
