#pragma once

// Helpers that run the problem reader on a text, under the file name `log`.

#include "interop/problems/problem_reader.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::interop {

/// Like `read_problem_files`, for texts in memory.
inline ProblemList read_problem_lists(const std::vector<NamedText>& files) {
  CallCounter counter;
  for (const NamedText& file : files) {
    ProblemReader reader(file.name, counter);
    reader.feed(file.text);
    reader.end(true);
  }
  ProblemList list{{}, counter.skipped(), counter.untuned()};
  for (std::size_t i = 0; i < counter.size(); ++i) list.problems.push_back(counter.problem(i));
  return list;
}

/// Each problem as `CALLS x VALUES`. A GEMM's first eight values go without their names, as in
/// `2 x f16 f32 NT 1 40 96 200 lda=256`: the types, the transposes, the batch, m, n and k.
inline Texts problems_in(const std::string& text) {
  Texts lines;
  for (const ListedProblem& problem : read_problem_lists({{"log", text}}).problems) {
    std::string line = problem_words(problem);
    if (line.starts_with("gemm type=") && line.find(" trans_b=") != std::string::npos) {
      line = replaced(line, "gemm type=", "");
      for (const auto& [from, to] : std::initializer_list<NamedText>{{"out_type=", ""},
                                                                     {"trans_a=true ", "T"},
                                                                     {"trans_a=false ", "N"},
                                                                     {"trans_b=true", "T"},
                                                                     {"trans_b=false", "N"},
                                                                     {" batch=", " "},
                                                                     {" m=", " "},
                                                                     {" n=", " "},
                                                                     {" k=", " "}}) {
        if (line.find(from) != std::string::npos) line = replaced(line, from, to);
      }
    }
    lines.push_back(std::to_string(problem.count) + " x " + line);
  }
  return lines;
}

inline Texts warnings_of(const std::string& text) {
  Texts warnings;
  for (const SkippedLines& lines : read_problem_lists({{"log", text}}).skipped)
    warnings.push_back(lines.describe());
  return warnings;
}

/// The reasons and notes for a line, in a log that has another problem.
inline Texts remarks_on(const std::string& line) {
  Texts remarks;
  const std::string other = "\nGemmTunableOp_float_NN,nn_1_1_1\n";
  for (const SkippedLines& lines : read_problem_lists({{"log", line + other}}).skipped)
    remarks.push_back(lines.reason);
  return remarks;
}

/// One call in each format of a library, as it is logged. No two sizes are alike.
inline const std::string kRocblasBench =
    "./rocblas-bench -f gemm_strided_batched_ex --transposeA T --transposeB N -m 96 -n 40 -k 200 "
    "--alpha 0.125 --a_type f16_r --lda 208 --stride_a 0 --b_type f16_r --ldb 216 --stride_b 9000 "
    "--beta 1 --c_type f32_r --ldc 104 --stride_c 5000 --d_type f32_r --ldd 104 --stride_d 5000 "
    "--batch_count 3 --compute_type f32_r --algo 0 --solution_index 0 --flags 0 ";
inline const std::string kRocblasTrace =
    "rocblas_gemm_strided_batched_ex,T,N,96,40,200,0.125,0x7f10,f16_r,208,0,0x7f20,f16_r,216,9000,"
    "1,0x7f30,f32_r,104,5000,0x7f30,f32_r,104,5000,3,f32_r,0,0,none,atomics_allowed";
inline const std::string kRocblasProfile =
    "- { rocblas_function: \"rocblas_gemm_strided_batched_ex\", a_type: \"f16_r\", b_type: "
    "\"f16_r\", c_type: \"f32_r\", d_type: \"f32_r\", compute_type: \"f32_r\", transA: 'T', "
    "transB: 'N', M: 96, N: 40, K: 200, alpha: 2.0, lda: 208, stride_a: 0, ldb: 216, stride_b: "
    "9000, beta: 1.0, ldc: 104, stride_c: 5000, ldd: 104, stride_d: 5000, batch_count: 3, flags: "
    "none, call_count: 1 }";
inline const std::string kRocblasProblem =
    "f16 f32 NT 3 40 96 200 lda=216 ldb=208 ldc=104 stride_a=9000 stride_b=0 stride_c=5000 "
    "alpha=2 beta=1";

inline const std::string kLtBench =
    "hipblaslt-bench --api_method c -m 96 -n 40 -k 200 --lda 200 --ldb 216 --ldc 96 --ldd 96  "
    "--stride_a 0 --stride_b 0 --stride_c 0 --stride_d 0  --alpha 1.000000 --beta 0.000000 "
    "--transA T --transB N --batch_count 1 --scaleA 0 --bias_vector --bias_source d --a_type "
    "bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r --scale_type f32_r --bias_type bf16_r "
    "  --compute_type f32_r --activation_type none --any_stride --iters 0 ";
inline const std::string kLtProfile =
    "- {function: matmul, M: 96, N: 40, K: 200, lda: 200, ldb: 216, ldc: 96, ldd: 96, stride_a: 0, "
    "alpha: 1.0, beta: 0.0, transA: T, transB: N, batch_count: 1, use_e: false, bias_vector: true, "
    "a_type: bf16_r, b_type: bf16_r, c_type: bf16_r, d_type: bf16_r, bias_type: bf16_r, "
    "compute_type: c_f32_r, activation_type: none, iters: 0, call_count: 1}";
inline const std::string kLtMatrices =
    " A=0X7F10 Adesc=[type=R_16BF rows=200 cols=96 ld=200] B=0X7F20 Bdesc=[type=R_16BF rows=200 "
    "cols=40 ld=216] C=0X7F30 Cdesc=[type=R_16BF rows=96 cols=40 ld=96] D=0X7F30 "
    "Ddesc=[type=R_16BF rows=96 cols=40 ld=96] computeDesc=[computeType=COMPUTE_32F ";
inline const std::string kLtTrace =
    "[2025-01-02 03:04:05][HIPBLASLT][77][Trace][rocblaslt_matmul]" + kLtMatrices +
    "transA=OP_T transB=OP_N epilogue=EPILOGUE_BIAS biasPointer=0x40] alpha=1 beta=0 stream=0";
inline const std::string kCublasLt =
    "[2025-01-02 03:04:05][cublasLt][77][Trace][cublasLtTSTMatmul]" + kLtMatrices +
    "transa=OP_T epilogue=EPILOGUE_BIAS] algo=[algoId=6] beta=0 outOfPlace=0 stream=0X0";
inline const std::string kTunableOp =
    "GemmAndBiasTunableOp_BFloat16_TN,tn_96_40_200_ld_200_216_96,Gemm_Rocblas_114,0.01";
inline const std::string kLtProblem = "bf16 bf16 NT 1 40 96 200 lda=216 bias=true";

inline const std::string kMiopen =
    "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 12 -c 14 -H 16 -W 18 "
    "-k 20 -y 3 -x 5 -p 1 -q 2 -u 1 -v 1 -l 1 -j 1 -m conv -g 2 -F 1 -t 1";

}  // namespace ksweep::interop
