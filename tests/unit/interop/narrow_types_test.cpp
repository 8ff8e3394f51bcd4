// Calls in TF32 and fp8, in every format that can hold them.

#include "common/support/text.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::narrow_types_test {
namespace {

/// One call. In BLAS's terms, A is e4m3 with a scale for each row, and B is e5m2 with one scale.
const std::string kProblem =
    "1 x scaled_gemm a_type=f8e5m2 b_type=f8e4m3 out_type=bf16 trans_a=false trans_b=true batch=1 "
    "m=40 n=96 k=208 scaling_a=tensor scaling_b=row";
const std::string kMatrices =
    " A=0X10 Adesc=[type=R_8F_E4M3 rows=208 cols=96 ld=208] B=0X20 Bdesc=[type=R_8F_E5M2 rows=208 "
    "cols=40 ld=208] C=0X0 Cdesc=[type=R_16BF rows=96 cols=40 ld=96] D=0X30 Ddesc=[type=R_16BF "
    "rows=96 cols=40 ld=96] computeDesc=[computeType=COMPUTE_32F scaleType=R_32F transa=OP_T";
const std::string kTrace =
    "[2025-01-02 03:04:05][cublasLt][7][Trace][cublasLtMatmul]" + kMatrices +
    " aScalePointer=0x40 bScalePointer=0x50 aScaleMode=OUTER_VEC_32F] beta=0";
const std::string kBench =
    "hipblaslt-bench -m 96 -n 40 -k 208 --transA T --a_type f8_r --b_type bf8_r --c_type bf16_r "
    "--d_type bf16_r --compute_type f32_r --scaleA 2 --scaleB 1";
const std::string kOperator =
    "ScaledGemmTunableOp_Float8_e5m2_Float8_e4m3fn_BFloat16_TN,"
    "tn_96_40_208_ld_208_208_96";
const std::string kCudaRow = kOperator +
                             "_a_Float8_e4m3fn_b_Float8_e5m2_c_BFloat16_as_Float_bs_Float_ast_1_"
                             "bst_0_dscale_0_fast_0_bias_None";

std::string everywhere(std::string text, const std::string& from, const std::string& to) {
  while (text.find(from) != std::string::npos) text = replaced(text, from, to);
  return text;
}

TEST(Fp8Calls, TypesAndScalesChangePlacesWithTheirMatrices) {
  const std::string profile =
      "- {function: matmul, M: 96, N: 40, K: 208, transA: T, scaleA: 2, scaleB: 1, a_type: f8_r, "
      "b_type: bf8_r, c_type: bf16_r, d_type: bf16_r, compute_type: c_f32_r}";
  const std::string bench_table =
      "transA,transB,m,n,k,a_type,b_type,d_type,scaleA,scaleB\nT,N,96,40,208,f8_r,bf8_r,bf16_r,2,1";
  const std::string table =
      "m,n,k,trans_b,a_type,b_type,scaling_b\n40,96,208,true,torch.float8_e5m2,e4m3,row";
  for (const std::string& text : {kTrace, kBench, kCudaRow, kProblem.substr(4),
                                  kBench + " --scaleA v --scaleB s", profile, bench_table, table})
    EXPECT_EQ(problems_in(text + "\n"), Texts{kProblem}) << text;
  EXPECT_EQ(problems_in("Tests:\n- function: matmul\n  precision: *f8_precision_dst_bf16\n  M: 96\n"
                        "  N: 40\n  K: 208\n  transA: T\n  scaleA: vector\n  scaleB: scalar\n"),
            Texts{replaced(kProblem, "e5m2", "e4m3")});
}

TEST(Fp8Calls, OnlyACallThatAsksForFastAccumulationGetsIt) {
  const Texts fast{kProblem + " fast_accumulation=true"};
  EXPECT_EQ(problems_in(replaced(kTrace, "transa", "fastAccumulationFlag=1 transa")), fast);
  EXPECT_EQ(problems_in(replaced(kCudaRow, "fast_0", "fast_1")), fast);
}

TEST(Fp8Calls, EachLibraryHasItsOwnDefaults) {
  const std::string shape = kProblem.substr(0, kProblem.find("scaling_a"));
  EXPECT_EQ(problems_in(kBench + " --scaleA 0 --scaleB 0"),
            Texts{shape + "scaling_a=none scaling_b=none"});
  EXPECT_EQ(problems_in(replaced(kTrace, " bScalePointer=0x50", "")),
            Texts{shape + "scaling_a=none scaling_b=row"});
  for (const std::string& line :
       {kOperator, "[HIPBLASLT][Trace][rocblaslt_matmul]" + kMatrices + "] beta=0"})
    EXPECT_EQ(problems_in(line), Texts{shape + "scaling_a=tensor scaling_b=tensor"});
  EXPECT_EQ(problems_in(kOperator + "_rw_1_bias_Half,BLAS_PARAMS: - { function: matmul, scaleA: "
                                    "f32_r, scaleB: f32_r, a_type: f8_r, bias_type: f16_r }"),
            Texts{shape + "bias=true bias_type=f16 scaling_a=row scaling_b=row"});
  const std::string wide = everywhere(kTrace, "R_16BF", "R_32F");
  EXPECT_TRUE(contains(problems_in(replaced(wide, "transa", "epilogue=EPILOGUE_BIAS transa")).at(0),
                       "bias=true bias_type=bf16"));
}

TEST(Fp8Calls, ASpellingThatMayMeanFnuzIsOnlyAssumed) {
  const auto types_of = [](const std::string& line) {
    return read_problem_lists({{"log", line}}).problems.at(0).values;
  };
  const auto mixed = types_of(kBench + " --a_type f8_fnuz_r");
  EXPECT_TRUE(mixed.at(0).assumed);
  EXPECT_FALSE(mixed.at(1).assumed);
  EXPECT_EQ(mixed.at(1).value.text(), "f8e4m3fnuz");
  EXPECT_TRUE(contains(remarks_on(kBench).at(0), "MI300"));
  EXPECT_EQ(remarks_on(kTrace), Texts{});
}

TEST(Fp8Calls, WhatScaledGemmLacksIsNamed) {
  for (const auto& [line, cause] : std::vector<NamedText>{
           {replaced(kTrace, "OUTER_VEC_32F", "VEC128_32F"), "for blocks"},
           {kBench + " --scaleB 3", "scales on B for blocks"},
           {replaced(kCudaRow, "ast_1", "ast_4"), "for blocks"},
           {kOperator + "_rw_0_bias_None_swz_1_1", "for blocks"},
           {replaced(kCudaRow, "as_Float", "as_Float8_e8m0fnu"), "not in f32"},
           {replaced(kCudaRow, "dscale_0", "dscale_1"), "a scale on D"},
           {kBench + " --scaleC", "a scale on C"},
           {replaced(kTrace, "transa", "amaxDPointer=0x60 transa"), "largest magnitude"},
           {kBench + " --d_type f8_r", "an output in 8-bit"},
           {"hipblaslt-bench -m 6 -n 5 -k 4 -r f8_r", "an output in 8-bit"},
           {replaced(kOperator, "Float8_e5m2", "Float4_e2m1fn_x2"), "4-bit"},
           {kBench + " --b_type f16_r", "two different types"},
           {kBench + " --compute_type f16_r", "compute_type"}}) {
    const ProblemList list = read_problem_lists({{"log", line + "\n"}});
    EXPECT_TRUE(list.problems.empty()) << line;
    EXPECT_TRUE(contains(list.untuned.at(0).reason, cause));
  }
}

TEST(Tf32Calls, AreReadFromATypeAComputeTypeOrAMathMode) {
  const std::string trace = everywhere(kCublasLt, "R_16BF", "R_32F");
  EXPECT_EQ(problems_in(replaced(trace, "COMPUTE_32F", "COMPUTE_32F_FAST_TF32")),
            Texts{replaced("1 x " + kLtProblem, "bf16 bf16", "tf32 f32")});
  for (const std::string text :
       {"rocblas-bench -f gemm -r s -m 6 -n 5 -k 4 --math_mode 1",
        "hipblaslt-bench -r f32_r -m 6 -n 5 -k 4 --compute_type xf32_r",
        "- {function: matmul, M: 6, N: 5, K: 4, a_type: f32_r, compute_type: c_xf32_r}",
        "GemmTunableOp_tf32_NN,nn_6_5_4",
        "GemmTunableOp_float_NN,nn_6_5_4,BLAS_PARAMS: - { c_type: f32_r, compute_type: xf32_r }",
        "m,n,k,dtype\n5,6,4,TF32",
        "Operation,m,n,k,type,op_class\ncutlass_tensorop_s1688tf32gemm,5,6,4,f32,tensorop",
        "gemm type=TF32 out_type=f32 trans_a=false trans_b=false batch=1 m=5 n=6 k=4"})
    EXPECT_EQ(problems_in(text + "\n"), Texts{"1 x tf32 f32 NN 1 5 6 4"}) << text;
}

TEST(Tf32Calls, ACallThatMayWantMorePrecisionIsNotOne) {
  for (const std::string text : {"m,n,k,type,math_mode\n5,6,4,f32,pedantic",
                                 "op,m,n,k,type\ngemm_3xtf32,5,6,4,f32", "conv type=tf32"})
    EXPECT_EQ(problems_in(text + "\n"), Texts{}) << text;
  EXPECT_EQ(problems_in("HIPBLASLT_ALLOW_TF32=1 " + kBench), Texts{kProblem});
}

}  // namespace
}  // namespace ksweep::interop::narrow_types_test
