// A field of a call is part of its problem, or harmless, or it leaves the call untuned.

#include <fmt/format.h>

#include <random>

#include "common/support/text.hpp"
#include "results/untuned_share.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::untuned_calls_test {
namespace {

/// The text gives no problem, and its calls are untuned for a reason that has these words.
::testing::AssertionResult is_untuned(const std::string& text, const std::string& cause) {
  const ProblemList list = read_problem_lists({{"log", text + "\n"}});
  if (!list.problems.empty())
    return ::testing::AssertionFailure()
           << text << "\nis read as " << native_line(list.problems[0]);
  if (list.untuned.at(0).flops <= 0) return ::testing::AssertionFailure() << "no FLOPs: " << text;
  return contains(list.untuned.at(0).reason, cause);
}

std::string with_key(const std::string& entry, const std::string& key) {
  return replaced(entry, "call_count", key + ", call_count");
}

std::string with_attribute(const std::string& attribute) {
  return replaced(kCublasLt, "transa=", attribute + " transa=");
}

TEST(UntunedCalls, AFieldThatChangesTheResultIsNamedUnlessItIsOff) {
  for (const std::string field :
       {"scaleA", "scaleB", "scaleC", "scaleD", "amaxD", "swizzleA", "swizzleB", "gradient",
        "scaleAlpha_vector", "use_e", "alphai", "activation_arg1", "batch_mode"}) {
    const std::string flag = "--" + field;
    for (const std::string& line :
         {kLtBench + flag, kLtBench + flag + " 2", with_key(kLtProfile, field + ": true")})
      EXPECT_TRUE(is_untuned(line, field));
    for (const std::string& line :
         {kLtBench + flag + "=0", with_key(kLtProfile, field + ": false")})
      EXPECT_EQ(problems_in(line), Texts{"1 x " + kLtProblem}) << line;
  }
}

TEST(UntunedCalls, ADescriptorsAttributeThatChangesTheResultIsNamed) {
  for (const std::string name : {"cScalePointer", "dScalePointer", "amaxDPointer", "emulationDesc"})
    EXPECT_TRUE(is_untuned(with_attribute(name + "=0x7f00"), name));
  EXPECT_TRUE(is_untuned(with_attribute("aScalePointer=0x7f00"), "on A, which is not in fp8"));
  EXPECT_TRUE(is_untuned(with_attribute("fastAccumulationFlag=1"), "fast accumulation"));
  EXPECT_TRUE(is_untuned(with_attribute("pointerMode=MODE_DEVICE_VECTOR"), "a vector of alphas"));
  EXPECT_EQ(problems_in(with_attribute("pointerMode=MODE_DEVICE smCountTarget=132")),
            Texts{"1 x " + kLtProblem});
}

TEST(UntunedCalls, F32AtALowerPrecisionIsNotF32) {
  const std::string single = "rocblas-bench -f gemm -r s -m 6 -n 5 -k 4 --math_mode ";
  EXPECT_TRUE(is_untuned(single + "7", "TF32"));
  EXPECT_EQ(problems_in(single + "0"), Texts{"1 x f32 f32 NN 1 5 6 4"});
  for (const std::string compute : {"f32_f16_r", "f32_bf16_r", "f64_r"}) {
    EXPECT_TRUE(is_untuned("hipblaslt-bench -r f32_r -m 6 -n 5 -k 4 --compute_type " + compute,
                           "compute_type"));
  }
  EXPECT_TRUE(is_untuned(replaced(kCublasLt, "COMPUTE_32F", "COMPUTE_16F"), "compute_16f"));
}

TEST(UntunedCalls, ATracesMathModeHoldsUntilItIsSetAgain) {
  const std::string single = "rocblas_sgemm,N,N,6,5,4,1,0x10,6,0x20,4,0,0x30,6,atomics_allowed\n";
  const auto mode = [](const std::string& rest) { return "rocblas_set_math_mode," + rest + "\n"; };
  const std::string log = single + mode("1,atomics_allowed") + single + single + kRocblasTrace +
                          "\n" + mode("0,atomics_allowed") + single + mode("1,is not supported") +
                          single;
  EXPECT_EQ(problems_in(log),
            (Texts{"3 x f32 f32 NN 1 5 6 4", "2 x tf32 f32 NN 1 5 6 4", "1 x " + kRocblasProblem}));
  EXPECT_TRUE(is_untuned(mode("1") + "- { rocblas_function: rocblas_sgemm, M: 6, N: 5, K: 4 }",
                         "math_mode"));
}

TEST(UntunedCalls, CMayDifferFromDOnlyIfNothingReadsIt) {
  for (const auto& [flag, cause] : std::vector<NamedText>{
           {"--ldc 96", "(ldc)"}, {"--stride_c 0", "(stride_c)"}, {"--c_type f16_r", "(c_type)"}}) {
    const std::string line = kRocblasBench + flag;
    EXPECT_TRUE(is_untuned(line, cause));
    EXPECT_EQ(problems_in(line + " --beta 0"),
              Texts{"1 x " + replaced(kRocblasProblem, " beta=1", "")});
  }
}

TEST(UntunedCalls, OnlyABatchCanHaveABiasForEachMatrix) {
  EXPECT_EQ(problems_in(kLtBench + "--bias_stride 96"), Texts{"1 x " + kLtProblem});
  EXPECT_TRUE(is_untuned(kLtBench + "--bias_stride 96 --batch_count 2", "bias_stride"));
}

TEST(UntunedCalls, FusedOperationsAreNotThePlainOnes) {
  const std::string gemm = "-t f16 -transA false -transB false -g 1 -m 6 -n 5 -k 4";
  const std::string conv =
      "conv -F 1 -n 1 -c 2 -H 8 -W 8 -k 4 -y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1 -g 1";
  for (const std::string& line : {gemm, conv})
    EXPECT_TRUE(is_untuned(line + " -outputFusions=addf,maximumf", "fused"));
  EXPECT_TRUE(is_untuned(gemm + " -scaledGemm", "scaled"));
  EXPECT_TRUE(is_untuned(kMiopen + " -b 1", "a bias"));
}

TEST(UntunedCalls, NoFormatTakesAnUnknownFieldForHarmless) {
  std::mt19937 random(3);
  const Texts values{"0", "1", "none", "true"};
  for (int round = 0; round < 20; ++round) {
    std::string name = "x";
    while (name.size() < 7) name += static_cast<char>('a' + random() % 26);
    const std::string& value = values[random() % values.size()];
    const auto field = [&](const char* before, const char* between) {
      return fmt::format("{}{}{}{}", before, name, between, value);
    };
    for (const std::string& line :
         {kRocblasBench + field("--", " "), kLtBench + field("--", "="),
          kMiopen + field(" --", " "), with_key(kRocblasProfile, field("", ": ")),
          with_key(kLtProfile, field("", ": ")), kRocblasTrace + field(",", "_"),
          kLtTrace + field(" ", "="), with_attribute(field("", "=")),
          replaced(kCublasLt, "ld=216", field("ld=216 ", "=")),
          replaced(kTunableOp, ",Gemm", field("_", "_") + ",Gemm"),
          kTunableOp + field(",BLAS_PARAMS: - { function: matmul, ", ": ") + " }",
          field("- function: gemm\n  M: 6\n  ", ": ")}) {
      EXPECT_TRUE(is_untuned(line, name));
    }
  }
}

TEST(UntunedCalls, AreCountedAsTunedOnesAre) {
  const std::string bench = kLtBench + "--scaleD\n";
  const std::string profile =
      replaced(with_key(kLtProfile, "scaleD: 1"), "l_count: 1", "l_count: 6");
  const auto untuned = read_problem_lists({{"log", "      5 " + bench + bench + profile}}).untuned;
  ASSERT_EQ(untuned.size(), 1U);
  EXPECT_EQ(untuned[0].calls, 6);
  EXPECT_EQ(untuned[0].flops, 6 * 2 * 96 * 40 * 200);
}

TEST(UntunedShares, KeepTheirReasonsInAResultFile) {
  const UntunedShare stored({{"scales", "log:1", 3, 600}, {"trsm", "log:2", 2, 0, 2}});
  UntunedShare share = UntunedShare::from_inputs({stored.as_input()}).value_or(UntunedShare({}));
  share.add_problem(5, 200);
  EXPECT_EQ(share.headline(),
            "Not tuned: 5 of 10 calls (50.0%), 75.0% of the FLOPs, besides the unknown FLOPs of 2 "
            "of those calls");
  EXPECT_TRUE(contains(share.text(), "skipped: scales"));
  EXPECT_EQ(share.json().at("reasons").at(0).at("first_at"), "log:1");
  EXPECT_FALSE(UntunedShare::from_inputs({}).has_value());
}

}  // namespace
}  // namespace ksweep::interop::untuned_calls_test
