// The built-in cublaslt family, which calls NVIDIA's library and is checked like any kernel.

#include <set>

#include "tests/contract/contract.hpp"

namespace ksweep::test::cublaslt_test {
namespace {

TEST_P(Contract, CublasLtPassesOverTypesTransposesBatchesBiasAndBeta) {
  if (GetParam() != "cuda") GTEST_SKIP() << "cuBLASLt runs only on the cuda back end";
  // cuBLASLt promises 8-bit products in one layout only, and has no bias for every type.
  write("sweep.toml", R"toml(
kernel = "cublaslt"
constraints = [
  "type != 'i8' or (trans_b and not trans_a)",
  "type not in ['i8', 'f64'] or not bias",
]
[problem]
type = ["f16", "bf16", "f32", "f64", "i8"]
trans_a = [false, true]
trans_b = [false, true]
batch = [1, 3]
m = 48
n = 80
k = 112
lda = { values = "a_columns + 16" }
ldb = { values = "b_columns + 32" }
ldc = { values = "n + 16" }
alpha = { values = "2.0 if batch > 1 and type != 'i8' else 1.0" }
beta = { values = "[0.0, 1.0 if type == 'i8' else -0.5]" }
bias = [false, true]
activation = { values = "'relu' if bias and batch > 1 else 'none'" }
)toml");
  const Finished job = sweep("sweep.toml", "--timeout 1m");
  EXPECT_TRUE(exited(job, 0));
  std::set<std::string> types;
  for (const Row& row : rows()) {
    EXPECT_TRUE(ended_as(row, Status::pass));
    EXPECT_GT(row.time_us, 0) << row.describe();
    types.insert(row["type"].text());
  }
  EXPECT_EQ(types.size(), 5U);
  EXPECT_EQ(results().size(), (3 * 32U) + 16 + 4);
}

TEST_P(Contract, ACallOfALibraryThatIsNotThereIsInvalid) {
  write("kernel.toml", R"toml(name = "absent"
source = "kernel.hip"
buffers.y = { type = "f32", role = "out", size = 1 }
launch = [{ library = "cublaslt", entry = "no_such_function", args = ["y"] }]
reference = [{ entry = "one", grid = 1, block = 1, args = ["y"] }]
)toml");
  write("kernel.hip", R"(extern "C" __global__ void one(float* y) { *y = 1; })");
  EXPECT_TRUE(exited(sweep("kernel.toml"), 1));
  ASSERT_EQ(results().size(), 1U);
  EXPECT_TRUE(ended_as(rows().front(), Status::invalid));
  EXPECT_TRUE(contains(rows().front().outcome.message,
                       GetParam() == "cuda" ? "only matmul" : "needs the cuda back end"));
}

}  // namespace
}  // namespace ksweep::test::cublaslt_test
