#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::bench_yaml_test {
namespace {

TEST(BenchYaml, ReadsAlikeInEveryStyle) {
  for (const std::string file : {
           "- rocblas_function: rocblas_hgemm\n  M: 6\n  N: 5\n  K: 4\n  call_count: 7\n",
           "---\r\n- K: 4 # inner\r\n  M: '6'\r\n  N: 5\r\n  iters: 7\r\n  function: matmul\r\n"
           "  precision: f16_r\r\n...\r\n",
           "Tests:\n- {function: gemm, precision: *half_precision, M: 6, N: 5, K: 4, iters: 7}\n",
           "Defaults: {iters: 7, K: 9}\nTests:\n  - function: {gemm: *half_precision}\n"
           "    matrix_size: [{M: 6, N: 5, K: 4}]\n",
           "Definitions:\n- &base {M: 6, N: 1, K: 4, iters: 7}\n"
           "Tests:\n- N: 5\n  <<: *base\n  function: hgemm\n",
           "[\n {\n  \"function\": \"hgemm\",\n  \"M\": 6,\n  \"N\": 5,\n  \"K\": 4,\n"
           "  \"iters\": 7\n }\n]\n",
       }) {
    EXPECT_EQ(problems_in(file), Texts{"7 x f16 f16 NN 1 5 6 4"}) << file;
    EXPECT_EQ(warnings_of(file), Texts{}) << file;
  }
}

TEST(BenchYaml, ATestIsEachCombinationOfItsListsAndRanges) {
  EXPECT_EQ(problems_in("- {function: sgemm, M: 6, N: 5, K: 2..5..2, transA: [N, T]}"),
            (Texts{"1 x f32 f32 NN 1 5 6 2", "1 x f32 f32 NT 1 5 6 2", "1 x f32 f32 NN 1 5 6 4",
                   "1 x f32 f32 NT 1 5 6 4"}));
  EXPECT_EQ(problems_in("Tests:\n- function: sgemm\n  matrix_size:\n"
                        "  - {scan: [2..3], M: *c_scan_value, N: *c_scan_value, K: 4}\n"),
            (Texts{"1 x f32 f32 NN 1 2 2 4", "1 x f32 f32 NN 1 3 3 4"}));
}

TEST(BenchYaml, AnIncludedFileProvidesItsAnchors) {
  const Folder folder;
  folder.write("sizes.yaml", "Definitions:\n- &sizes {M: 6, N: 5, K: 4}\n");
  const Texts paths{folder.write(
      "main.yaml", "include: sizes.yaml\nTests:\n- function: sgemm\n  matrix_size: *sizes\n")};
  EXPECT_TRUE(contains(problem_words(read_problem_files(paths).problems.at(0)), "m=5 n=6 k=4"));
}

TEST(BenchYaml, ALogThatStartsLikeYamlIsStillALog) {
  EXPECT_EQ(problems_in("Tests:\n  model: bert\n" + kLtBench), Texts{"1 x " + kLtProblem});
}

TEST(BenchYaml, AMistakeNamesTheLineAndTheCause) {
  for (const auto& [rest, message] : std::vector<NamedText>{
           {"  M: *sizes\n", "log:3: *sizes is not defined"},
           {"  M: eight\n", "log:2: m must be a whole number"},
           {"  M: 6\n N: 5\n", "log:4: not valid YAML"},
           {"include: absent.yaml\n", "it includes absent.yaml, which is not beside it"}}) {
    const std::string file = "Tests:\n- function: sgemm\n" + rest;
    EXPECT_TRUE(fails_with(message, [&] { problems_in(file); }));
  }
}

}  // namespace
}  // namespace ksweep::interop::bench_yaml_test
