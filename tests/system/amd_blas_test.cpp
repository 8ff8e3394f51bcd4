// Records, tunes, serves and exports the calls of an application, over stand-ins for rocBLAS and
// hipBLASLt that compute on the CPU. Nothing here runs on an AMD GPU.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "common/support/text.hpp"
#include "tests/support/stand_in_blas/cells.hpp"
#include "tests/support/workspace.hpp"

namespace ksweep::test {
namespace {

class VendorStandIns : public ::testing::Test, protected Workspace {
 protected:
  /// An operator and a signature, and their solution.
  using TunableRows = std::map<std::string, std::string>;

  static std::string stand_in_file(const std::string& name) {
    return install_prefix() / "tests/stand-in" / name;
  }

  /// Also fails the test if it was not built, but KSWEEP_REQUIRE_BACKENDS names what it needs.
  static bool has_stand_in(const std::string& name, const std::string& needs) {
    const bool built = std::filesystem::exists(stand_in_file(name));
    EXPECT_TRUE(built || !contains(environment("KSWEEP_REQUIRE_BACKENDS"), needs))
        << "the headers of " << needs << " are required";
    return built;
  }

  /// The kernel's tile is far too large, so that it is slower than a stand-in's fastest algorithm.
  Finished tune_calls(const std::string& input) {
    return ksweep(
        "tune -o a.h5 --backend host --trials 4 --set BLOCK_M=64 --set BLOCK_N=64 --set BLOCK_K=32 "
        "--set WAVE_M=32 --set WAVE_N=32 --set SPLIT_K=1 --set STAGES=1 " +
        input);
  }

  /// The lines of a list of calls that have all these parts.
  [[nodiscard]] std::string calls_with(const std::string& file,
                                       const std::vector<std::string>& parts) const {
    const std::string text = read_file(path(file));
    std::string found;
    for (const std::string_view line : split(text, '\n')) {
      const auto has = [&](const std::string& part) {
        return line.find(part) != std::string::npos;
      };
      if (std::ranges::all_of(parts, has)) found += std::string(trim(line)) + "\n";
    }
    return found;
  }

  /// Whether one line has these parts, and counts so many calls.
  [[nodiscard]] ::testing::AssertionResult lists(const std::string& file, int calls,
                                                 const std::vector<std::string>& parts) const {
    const std::string found = calls_with(file, parts);
    if (std::ranges::count(found, '\n') == 1 && found.starts_with(std::to_string(calls) + " "))
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << read_file(path(file));
  }

  /// The numbers of the algorithms that the application runs with this variable and without ksweep.
  std::string algorithms_under(const std::string& variable, const std::string& steps) {
    std::filesystem::remove(path("trace"));
    EXPECT_TRUE(exited(program(fmt::format("env STAND_IN_BLAS_TRACE=trace {} {} {}", variable,
                                           stand_in_file("rocm-application"), steps)),
                       0));
    std::string numbers = read_file(path("trace"));
    std::erase(numbers, '\n');
    return numbers;
  }

  /// Reads a file as TunableOp does: it skips short lines, and takes nothing unless the validators
  /// are exactly its own.
  [[nodiscard]] TunableRows read_as_pytorch(const std::string& file) const {
    const auto read = [&](const std::string& name, TunableRows& validators) {
      TunableRows rows;
      std::istringstream lines(read_file(path(name)));
      for (std::string line; std::getline(lines, line);) {
        const stand_in::Cells cells = stand_in::cells_of(line);
        if (cells.size() < 3) continue;
        if (cells[0] == "Validator") {
          validators[cells[1]] = cells[2];
        } else {
          EXPECT_TRUE(rows.emplace(cells[0] + "," + cells[1], cells[2]).second) << line;
        }
      }
      return rows;
    };
    TunableRows own;
    TunableRows given;
    read("torch.csv", own);
    const TunableRows rows = read(file, given);
    return own == given ? rows : TunableRows{};
  }

  void expect_refusal(const std::string& arguments, const std::string& reason) {
    const Finished refused = ksweep("export a.h5 " + arguments);
    EXPECT_TRUE(exited(refused, 2));
    EXPECT_TRUE(contains(refused.err, reason));
  }
};

class AmdBlas : public VendorStandIns {
 protected:
  void SetUp() override {
    if (!has_stand_in("rocm-application", "rocblas")) GTEST_SKIP() << "there are no ROCm headers";
  }

  static std::string library_option(const std::string& name) {
    return fmt::format(" --blas-library {0}={1}", name, stand_in_file("lib" + name + ".so"));
  }

  void expect_recorded_and_raced() {
    // rocBLAS has handed these three to hipBLASLt, which refused the last.
    for (const char* problem : {"batch=1 m=12 n=20 k=16 lda=16 ldb=16 ldc=24 ran",
                                "m=8 n=20 k=16 lda=16 ldb=16 ldc=24 ran", "beta=1"})
      EXPECT_TRUE(lists("a.h5.calls", 1, {problem}));
    EXPECT_TRUE(lists("a.h5.calls", 1, {"beta=1", "ran=rocblas:first_atomics_1_workspace_4096"}));
    EXPECT_TRUE(lists("a.h5.calls", 1, {"relu", "ran=hipblaslt:solution_101_workspace_8192"}));
    std::set<std::string> passed;
    for (const Row& row : rows("a.h5")) {
      if (row.family == "rocblas" && row["m"] == 12 && row.outcome.status == Status::pass)
        passed.insert(fmt::format("{} {}", row["batch"].str(), row["ALGORITHM"].str()));
    }
    // For one matrix, -13 needs atomics.
    EXPECT_EQ(passed,
              (std::set<std::string>{"1 first_atomics_1_workspace_4096", "1 solution_-11",
                                     "1 solution_-12", "3 first_atomics_1_workspace_4096",
                                     "3 solution_-11", "3 solution_-12", "3 solution_-13"}));
  }

  void expect_served() {
    ASSERT_TRUE(
        exited(ksweep("exec a.h5 --report r.txt -- " + stand_in_file("rocm-application") +
                      " sgemm batched fnuz streams ocp tf32 rocblas-extras hipblaslt-extras"),
               0));
    const std::vector<std::pair<int, std::vector<std::string>>> expected{
        {1,
         {"type=f32 out", "batch=1 m=12", "ran=rocblas:first", "served by hipblaslt solution_103"}},
        {1, {"batch=3", "served by rocblas solution_-13"}},
        {1, {"a_type=f8e4m3fnuz", "scaling_a=row scaling_b=row", "by hipblaslt solution_103"}},
        // The default stream is the fourth.
        {3, {"bias=true", "served by hipblaslt solution_103"}},
        {1, {"bias=true", "passed on", "no more than 4 streams"}},
        {1, {"a_type=f8e4m3 ", "scaling_a=tensor scaling_b=tensor", "passed on"}},
        {1, {"type=tf32", "ran=hipblaslt:", "passed on"}},
        {1, {"type=tf32", "ran=rocblas:solution_-12_atomics_0_", "passed on"}}};
    for (const auto& [calls, parts] : expected) EXPECT_TRUE(lists("r.txt", calls, parts));
    for (const char* reason : {"flags", "a C that is added", "alpha or beta in the device's",
                               "events", "a batch of pointers", "a scale or an amax",
                               "an attribute", "a compute type", "descriptors"})
      EXPECT_TRUE(lists("r.txt", 1, {"untuned", std::string("reason=") + reason}));
  }

  void expect_overrides() {
    // The two calls with a bias share a key, and only one of them can run the fastest solution.
    const Finished lt =
        ksweep("export a.h5 --format hipblaslt -o lt.txt" + library_option("hipblaslt"));
    ASSERT_TRUE(exited(lt, 0));
    EXPECT_TRUE(
        contains(lt.err, "left out 4 problems, since the application calls another library"));
    EXPECT_EQ(algorithms_under("HIPBLASLT_TUNING_OVERRIDE_FILE=lt.txt", "bias relu fnuz ocp"),
              "2231");
    // Its own best is exported where another implementation has won.
    const std::string rocblas = "--format rocblas -o roc.txt" + library_option("rocblas");
    ASSERT_TRUE(exited(ksweep("export a.h5 " + rocblas), 0));
    EXPECT_EQ(
        algorithms_under("ROCBLAS_TENSILE_GEMM_OVERRIDE_PATH=roc.txt", "sgemm batched both-betas"),
        "2321");
    set_variable("STAND_IN_BLAS_VERSION", "2");
    expect_refusal(rocblas, "was tuned with rocblas 5.2.0.abc1+");
    expect_refusal("--format hipblaslt" + library_option("hipblaslt"), " is 100202-abc2+");
  }

  void expect_tunable_op_file() {
    write(
        "torch.csv",
        "Validator,PT_VERSION,2.11.0\nValidator,HIP_VERSION,702\n"
        "Validator,HIPBLASLT_VERSION,100202-abc1\nValidator,GCN_ARCH_NAME,wave32:xnack-\n"
        "Validator,ROCBLAS_VERSION,5.2.0.abc1\nGemmTunableOp_float_TN,tn_1_1_1_ld_1_1_1,Default\n");
    const std::string arguments = "--format tunableop --validators torch.csv --gpus 2 -o t.csv";
    const Finished exported = ksweep("export a.h5 " + arguments);
    ASSERT_TRUE(exited(exported, 0));
    EXPECT_TRUE(contains(exported.err, "left out 2 problems, since the format gives them one key"));
    const std::string with_bias = "GemmAndBiasTunableOp_float_TN,tn_20_10_16_ld_16_16_24";
    TunableRows expected{
        {"GemmTunableOp_float_TN,tn_20_12_16_ld_16_16_24", "Gemm_Hipblaslt_103"},
        {"GemmStridedBatchedTunableOp_float_TN,tn_20_12_16_B_3_ld_16_16_24", "Gemm_Rocblas_-13"},
        {with_bias, "Gemm_Hipblaslt_102"},
        {"ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e4m3fnuz_float_TN,tn_20_12_16_ld_16_16_24_rw_"
         "1_bias_None",
         "Gemm_Hipblaslt_103"}};
    EXPECT_EQ(read_as_pytorch("t0.csv"), expected);
    EXPECT_FALSE(std::filesystem::exists(path("t2.csv")));

    edit("torch.csv", "2.11.0", "2.16.0");
    ASSERT_TRUE(exited(ksweep("export a.h5 " + arguments), 0));
    expected[with_bias] = "Gemm_Hipblaslt_103";
    expected[with_bias + "_act_RELU"] = "Gemm_Hipblaslt_102";
    EXPECT_EQ(read_as_pytorch("t1.csv"), expected);

    write("own0.csv", read_file(path("torch.csv")));
    expect_refusal("--format tunableop --validators torch.csv -o own%d.csv", "own0.csv");
    edit("torch.csv", "wave32", "gfx942");
    expect_refusal(arguments, "is for gfx942:xnack-");
    edit("torch.csv", "5.2.0.abc1", "5.2.0.abc2");
    expect_refusal(arguments, "has rocblas 5.2.0.abc2, and the file was tuned with 5.2.0.abc1");
  }
};

// One tuning serves all the checks, since it takes most of the time.
TEST_F(AmdBlas, CallsAreRecordedRacedServedAndExported) {
  ASSERT_TRUE(exited(
      tune_calls("--set K_PACK=1 -- env ROCBLAS_USE_HIPBLASLT=1 " +
                 stand_in_file("rocm-application") + " sgemm batched both-betas bias relu fnuz"),
      0));
  expect_recorded_and_raced();
  expect_served();
  expect_tunable_op_file();
  expect_overrides();
}

TEST_F(AmdBlas, AVersionNeedsNoDeviceAndDiffersWithTheBuildAndTheSolutions) {
  set_variable("STAND_IN_BLAS_NO_DEVICE", "1");
  const auto version = [&](const std::string& variable, const std::string& library) {
    const Finished probed = program(
        fmt::format("env {} {} {}", variable,
                    (install_prefix() / "libexec/ksweep/ksweep-vendor-probe").string(), library));
    EXPECT_TRUE(exited(probed, 0));
    return probed.out.substr(0, probed.out.find(' '));
  };
  const std::string hipblaslt = "hipblaslt " + stand_in_file("libhipblaslt.so");
  const std::string usual = version("", hipblaslt);
  ASSERT_TRUE(usual.starts_with("100202-abc1+")) << usual;
  EXPECT_TRUE(version("", "rocblas " + stand_in_file("librocblas.so")).starts_with("5.2.0.abc1+"));
  EXPECT_NE(version("HIPBLASLT_TENSILE_LIBPATH=other", hipblaslt), usual);
  const std::string built = "readelf --notes " + stand_in_file("libhipblaslt.so");
  EXPECT_TRUE(contains(program(built).out, "Build ID: " + usual.substr(usual.find('+') + 1)));
}

TEST_F(VendorStandIns, TunableOpIsGivenCublasLtsAlgorithms) {
  if (!has_stand_in("cublas-application", "cublas")) GTEST_SKIP() << "there are no cuBLAS headers";
  const std::string call =
      "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_20_12_16_ld_16_16_24_a_"
      "Float8_e4m3fn_b_Float8_e4m3fn_c_BFloat16_as_Float_bs_Float_ast_1_bst_1_dscale_0_fast_1_bias_"
      "BFloat16";
  write("untuned.csv", call + "\n");
  ASSERT_TRUE(exited(
      tune_calls("untuned.csv --blas-library cublaslt=" + stand_in_file("libcublasLt.so")), 0));
  write("torch.csv",
        "Validator,PT_VERSION,2.16.0\nValidator,CUBLASLT_VERSION,130100\n"
        "Validator,CUDA_DEVICE,9.0:host CPU\n");
  const std::string arguments = "--format tunableop --validators torch.csv";
  ASSERT_TRUE(exited(ksweep("export a.h5 -o t%d.csv " + arguments), 0));
  EXPECT_EQ(read_as_pytorch("t7.csv"),
            (TunableRows{{call,
                          "Gemm_Cublaslt_id_0_tile_3_stages_0_splitk_1_red_0_swizzle_0_custom_0_"
                          "inner_0_cluster_0"}}));
  edit("torch.csv", "130100", "130200");
  expect_refusal(arguments, "has cublaslt 130200, and the file was tuned with 130100");
  expect_refusal("--format tunableop", "needs --validators");
  expect_refusal("--format rocblas", "no checked trial of rocblas");
}

}  // namespace
}  // namespace ksweep::test
