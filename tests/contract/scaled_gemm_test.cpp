// The built-in scaled_gemm.

#include "tests/contract/contract.hpp"

namespace ksweep::test::scaled_gemm_test {
namespace {

TEST_P(Contract, SampledScaledGemmConfigsPass) {
  write("sweep.toml", R"toml(
kernel = "scaled_gemm"
[problem]
a_type = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
b_type = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"]
out_type = ["f16", "bf16", "f32"]
trans_a = [false, true]
trans_b = [false, true]
batch = [1, 2]
m = { min = 1, max = 150 }
n = { min = 1, max = 150 }
k = { min = 1, max = 300 }
lda = { values = "[a_columns, ceil_div(a_columns, 16) * 16]" }
ldb = { values = "[b_columns, ceil_div(b_columns, 16) * 16]" }
ldc = { values = "[n, n + 5]" }
alpha = [1.0, -2.0]
beta = [0.0, -0.5]
bias = [false, true]
activation = ["none", "relu", "gelu"]
scaling_a = ["none", "tensor", "row"]
scaling_b = ["none", "tensor", "row"]
)toml");
  const std::size_t trials = on_host() ? 1 : 60;
  const int seed = GetParam() == "host_wave64" ? 2 : 1;
  ASSERT_TRUE(exited(sweep("sweep.toml", "--timeout 1m --trials " + std::to_string(trials) +
                                             " --seed " + std::to_string(seed)),
                     0));
  EXPECT_EQ(results().count(Status::pass), trials);
}

}  // namespace
}  // namespace ksweep::test::scaled_gemm_test
