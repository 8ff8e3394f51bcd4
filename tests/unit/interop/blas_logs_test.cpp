#include <fmt/format.h>

#include <random>

#include "common/support/text.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::blas_logs_test {
namespace {

TEST(RocblasLogs, AllThreeFormatsGiveTheSameRowMajorProblem) {
  for (const std::string& line : {kRocblasBench, kRocblasTrace, kRocblasProfile}) {
    EXPECT_EQ(problems_in(line), Texts{"1 x " + kRocblasProblem}) << line;
    EXPECT_EQ(warnings_of(line), Texts{}) << line;
  }
}

TEST(RocblasLogs, BenchLinesOfEveryReleaseAndHandWrittenOnes) {
  for (const auto& [flags, problem] : std::vector<NamedText>{
           {"-f gemm -r s -m 6 -n 5 -k 4", "1 x f32 f32 NN 1 5 6 4"},
           {"--function=gemm --precision=h --sizem=6 --sizen 5 -k 4 -i 30 2>&1 | tee -i x",
            "30 x f16 f16 NN 1 5 6 4"},
           {"-f gemm_ex -r bf16_r --d_type f32_r -m 6 -n 5 -k 4 --alpha -1.0 --beta -nan",
            "1 x bf16 f32 NN 1 5 6 4 alpha=-1 beta=2"},
           {"-f gemm_ex --a_type i8_r --b_type i8_r --c_type i_r32 --d_type i_r32 -m 6 -n 5 -k 4",
            "1 x i8 i32 NN 1 5 6 4"},
           {"-f gemm_strided_batched -r d --transposeB C -m 6 -n 5 -k 4 --batch 7 --stride_b 0 "
            "--atomics_not_allowed --rotating 3",
            "1 x f64 f64 TN 7 5 6 4 stride_a=0"},
           {"-f gemm -m 6 -n 5", "1 x f32 f32 NN 1 5 6 128"},
           {"-f gemm -m 6 \\  \n -n 5 -k 4", "1 x f32 f32 NN 1 5 6 4"},
           {"-f gemm -m 6 \\\n   -n 5 \\\n-k 4", "1 x f32 f32 NN 1 5 6 4"}}) {
    for (const std::string program : {"rocblas-bench ", R"("C:\a b\rocblas-bench.exe" )"})
      EXPECT_EQ(problems_in(program + flags), Texts{problem}) << flags;
  }
  EXPECT_EQ(problems_in("${bench} -f gemm -r h -m 6 -n 5 -k 4"), Texts{"1 x f16 f16 NN 1 5 6 4"});
}

TEST(RocblasLogs, EachEntryOfAProfileKeepsItsOwnTypeAndCount) {
  EXPECT_EQ(
      problems_in("- { rocblas_function: rocblas_hgemm, transA: N, M: 6, N: 5, K: 4, iters: 9 }\n"
                  "- {\"K\": 4, \"N\": 5, \"M\": 6, \"rocblas_function\": \"dgemm\"}\n"
                  "- {K: 4, M: 6, N: 5, call_count: 8, iters: 2,\n"
                  "  rocblas_function: 'rocblas_sgemm_64',\n  transB: T}\n"
                  "- {function: gemm, precision: bf16_r, M: 6, N: 5, K: 4}"),
      (Texts{"9 x f16 f16 NN 1 5 6 4", "1 x f64 f64 NN 1 5 6 4", "8 x f32 f32 TN 1 5 6 4",
             "1 x bf16 bf16 NN 1 5 6 4"}));
}

TEST(RocblasLogs, ATraceHasALayoutForEachFunction) {
  EXPECT_EQ(
      problems_in("rocblas_sgemm,N,T,6,5,4,1,0x1,7,0x2,8,0,0x3,9\n"
                  "rocblas_dgemm_batched,N,N,6,5,4,0x9f,0x1,6,0x2,4,0,0x3,6,2,atomics_allowed\n"
                  "rocblas_hgemm_strided_batched,N,N,6,5,4,1,0x1,6,30,0x2,4,20,1,0x3,6,30,2\n"
                  "rocblas_gemm_batched_ex,T,N,6,5,4,1,0x1,f16_r,4,0x2,f16_r,4,0,0x3,f32_r,6,0x3,"
                  "f32_r,6,96,f32_r,0,0,none\n"),
      (Texts{"1 x f32 f32 TN 1 5 6 4 lda=8 ldb=7 ldc=9", "1 x f64 f64 NN 2 5 6 4 alpha=2",
             "1 x f16 f16 NN 2 5 6 4 stride_b=30 beta=1", "1 x f16 f32 NT 96 5 6 4"}));
}

TEST(LtLogs, AllFormatsGiveTheSameProblemWithItsBias) {
  for (const std::string& line : {kLtBench, kLtProfile, kLtTrace, kCublasLt, kTunableOp}) {
    EXPECT_EQ(problems_in(line), Texts{"1 x " + kLtProblem}) << line;
    EXPECT_EQ(warnings_of(line), Texts{}) << line;
  }
}

TEST(LtLogs, OnlyTheVectorsFlagMeansABiasAndItKeepsItsType) {
  EXPECT_EQ(problems_in(replaced(kLtBench, "--bias_vector", "")),
            Texts{"1 x bf16 bf16 NT 1 40 96 200 lda=216"});
  EXPECT_EQ(
      problems_in(replaced(replaced(kLtBench, "bias_type bf16", "bias_type f32"), "none", "gelu")),
      Texts{"1 x " + kLtProblem + " bias_type=f32 activation=gelu"});
  EXPECT_EQ(problems_in(replaced(kCublasLt, "_BIAS", "_RELU_BIAS")),
            Texts{"1 x " + kLtProblem + " activation=relu"});
}

TEST(LtLogs, TheBenchProgramHasItsOwnDefaultsAndItsIterationsAreNoCalls) {
  EXPECT_EQ(problems_in("hipblaslt-bench -m 6 -n 5 -k 4 -i 1000"), Texts{"1 x f16 f16 NN 1 5 6 4"});
}

TEST(LtLogs, DescriptorsGiveBatchesAndOrders) {
  const auto line = [](const std::string& a, const std::string& b, const std::string& d) {
    return "[cublasLt][1][Trace][cublasLtMatmul] Adesc=[type=R_16F " + a + "] Bdesc=[type=R_16F " +
           b + "] Cdesc=[type=R_32F " + d + "] Ddesc=[type=R_32F " + d + "] computeDesc=[] beta=?";
  };
  EXPECT_EQ(problems_in(line("rows=6 cols=4 ld=6 batchCount=2",
                             "rows=4 cols=5 ld=4 batchCount=2 stridedBatchOffset=20",
                             "rows=6 cols=5 ld=6 batchCount=2 stridedBatchOffset=32")),
            Texts{"1 x f16 f32 NN 2 5 6 4 stride_b=0 stride_c=32 beta=2"});
  EXPECT_EQ(problems_in(line("rows=6 cols=4 ld=8 order=ORDER_ROW", "rows=4 cols=5 ld=4",
                             "rows=6 cols=5 ld=5 order=ORDER_ROW")),
            Texts{"1 x f16 f32 NT 1 6 5 4 lda=8 beta=2"});
}

TEST(LtLogs, OnlyTraceLinesAreCalls) {
  const std::string log = replaced(kCublasLt, "[Trace]", "[Api]") + "\n" + kCublasLt +
                          "\n[HIPBLASLT][1][Api][rocblaslt_matmul] A=0x1 Adesc=0x2\n";
  EXPECT_EQ(problems_in(log), Texts{"1 x " + kLtProblem});
  EXPECT_EQ(warnings_of(log), Texts{"skipped 2 lines, the first at log:1: not a problem line"});
}

TEST(TunableOpFiles, SignaturesOfEveryRelease) {
  const std::string file =
      "Validator,PT_VERSION,2.5.1\nValidator,ROCBLAS_VERSION,4.2.0\n"
      "GemmTunableOp_float_NT,nt_6_5_4,1237,0.1\n"
      "GemmStridedBatchedTunableOp_Half_TN,tn_6_5_4_B_7_ld_8_9_10,Default,0.1,- { function: "
      "matmul, M: 6, N: 5, K: 4 }\n"
      "GemmTunableOp_double_NN,nn_6_1_4_ld_6_1_6\n";
  EXPECT_EQ(problems_in(file),
            (Texts{"1 x f32 f32 TN 1 5 6 4", "1 x f16 f16 NT 7 5 6 4 lda=9 ldb=8 ldc=10",
                   "1 x f64 f64 NN 1 1 6 4"}));
  EXPECT_EQ(warnings_of(file), Texts{});
}

TEST(BlasLogs, WhatCannotBeTunedOrIsChangedIsNamed) {
  const std::string bench = "rocblas-bench -m 6 -n 5 -k 4 -f ";
  for (const auto& [line, remark] : std::vector<NamedText>{
           {bench + "gemm -r f32_c", "complex numbers"},
           {"rocblas_zgemm,N,N,6,5,4,(1,0),0x1,6,0x2,4,(0,0),0x3,6", "complex numbers"},
           {"GemmTunableOp_c10::complex<float>_NN,nn_6_5_4", "complex numbers"},
           {bench + "gemm_ex3", "the roundings of gemm_ex3"},
           {bench + "trsm", "another operation, trsm"},
           {bench + "gemmt", "another operation, gemmt"},
           {"- { rocblas_function: rocblas_gemm_ext2, M: 1 }", "another operation, gemm_ext2"},
           {"rocblas_sdot,64,0x1,1,0x2,1", "another operation, sdot"},
           {"rocblas_set_stream,0x1,atomics_allowed", kOtherOutput},
           {"No Tensile solution found for { a_type: \"f16_r\", M: 6, N: 5, K: 4 }", kOtherOutput},
           {"Setting up rocblas-bench (4.2) ...", kOtherOutput},
           {"finding fastest for GemmTunableOp_Half_TN(tn_6_5_4) out of 9", kOtherOutput},
           {bench + "gemm -k 0", "a product with a size of 0"},
           {bench + "gemm_ex --b_type f16_r", "operands of two different types"},
           {kLtBench + "--grouped_gemm", "a grouped GEMM"},
           {replaced(kLtProfile, "use_e: false", "use_e: true"),
            "a second output in the epilogue (use_e)"},
           {replaced(kCublasLt, "_BIAS", "_BGRADB"), "the epilogue bgradb"},
           {replaced(kCublasLt, "ld=96", "ld=96 order=ORDER_COL32"), "a tiled matrix layout"},
           {bench + "gemm_batched", "a batch of pointers is tuned as a packed, strided batch"},
           {bench + "gemm --lda 5",
            "a leading dimension that is too small is raised to the least one"},
           {bench + "gemm_strided_batched --batch 2 --stride_c 29",
            "outputs that would overlap are tuned as a packed batch"},
           {bench + "gemm_ex --beta 1 --ldc 7 --ldd 8",
            "a C with another leading dimension than D (ldc)"}}) {
    EXPECT_EQ(remarks_on(line), Texts{remark}) << line;
  }
}

TEST(BlasLogs, OutputsMayShareTheGapsBetweenTheirColumns) {
  const std::string line = "rocblas-bench -f gemm_strided_batched -m 6 -n 5 -k 4 --ldc 18 ";
  EXPECT_EQ(problems_in(line + "--stride_c 6 --batch 3"),
            Texts{"1 x f32 f32 NN 3 5 6 4 ldc=18 stride_c=6"});
  EXPECT_EQ(problems_in(line + "--stride_c 6 --batch 4"), Texts{"1 x f32 f32 NN 4 5 6 4 ldc=18"});
}

/// Whatever the transposes and pitches, both forms multiply the same two places in memory, and add
/// the product to the same place.
TEST(BlasLogs, TheRowMajorProblemTouchesWhatTheColumnMajorCallDoes) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return std::uniform_int_distribution(1, most)(random); };
  for (int round = 0; round < 200; ++round) {
    const int m = up_to(9);
    const int n = up_to(9);
    const int k = up_to(9);
    const bool ta = up_to(2) == 1;
    const bool tb = up_to(2) == 1;
    const int lda = (ta ? k : m) + up_to(3);
    const int ldb = (tb ? n : k) + up_to(3);
    const int ldc = m + up_to(3);
    const std::string line = fmt::format("rocblas_sgemm,{},{},{},{},{},1,0x1,{},0x2,{},0,0x3,{}",
                                         ta ? 'T' : 'N', tb ? 'T' : 'N', m, n, k, lda, ldb, ldc);
    const ListedProblem problem = read_problem_lists({{"log", line}}).problems.at(0);
    const auto of = [&](const char* name) {
      return find_named(problem.values, name)->value.integer();
    };
    SCOPED_TRACE(line);
    EXPECT_EQ(std::tuple(of("m"), of("n"), of("k")), std::tuple(n, m, k));
    const int i = up_to(m) - 1;
    const int j = up_to(n) - 1;
    const int l = up_to(k) - 1;
    EXPECT_EQ(of("trans_a") != 0 ? l * of("lda") + j : j * of("lda") + l,
              tb ? j + l * ldb : l + j * ldb);
    EXPECT_EQ(of("trans_b") != 0 ? i * of("ldb") + l : l * of("ldb") + i,
              ta ? l + i * lda : i + l * lda);
    EXPECT_EQ(j * of("ldc") + i, i + j * ldc);
  }
}

}  // namespace
}  // namespace ksweep::interop::blas_logs_test
