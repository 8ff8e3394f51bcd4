// From an application's log to a launched kernel.

#include <fmt/format.h>

#include <csignal>
#include <ksweep/runtime.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::tune_test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr const char* kFiveTypes = R"(starting the solver
./rocblas-bench -f gemm_ex --transposeA T --transposeB N -m 48 -n 24 -k 64 --alpha 1 --a_type f16_r --lda 64 --b_type f16_r --ldb 64 --beta 0 --c_type f16_r --ldc 48 --d_type f16_r --ldd 48 --compute_type f32_r
- { rocblas_function: "rocblas_gemm_ex", a_type: "f16_r", b_type: "f16_r", c_type: "f32_r", d_type: "f32_r", compute_type: "f32_r", transA: 'T', transB: 'N', M: 48, N: 24, K: 64, alpha: 1.0, lda: 64, ldb: 64, beta: 0.0, ldc: 48, ldd: 48, flags: none, call_count: 30 }
hipblaslt-bench --api_method c -m 32 -n 8 -k 40 --lda 32 --ldb 40 --ldc 32 --ldd 32 --alpha 1.0 --beta 0.0 --transA N --transB N --batch_count 1 --a_type bf16_r --b_type bf16_r --c_type bf16_r --d_type bf16_r --bias_vector --bias_type f32_r --compute_type f32_r --activation_type relu
- { rocblas_function: "rocblas_gemm_ex", a_type: "i8_r", b_type: "i8_r", c_type: "i_r32", d_type: "i_r32", compute_type: "i_r32", transA: 'N', transB: 'N', M: 32, N: 16, K: 48, alpha: 1, lda: 32, ldb: 48, beta: 1, ldc: 32, ldd: 32, call_count: 4 }
- { rocblas_function: "rocblas_dgemm", transA: 'N', transB: 'T', M: 37, N: 21, K: 19, alpha: 2.0, lda: 41, ldb: 23, beta: -1.0, ldc: 45, call_count: 7 }
)";

class Tune : public ::testing::Test, protected Workspace {
 protected:
  /// Two problems, whose two configs need two builds in all.
  Tune() {
    write("calls.txt", "gemm type=f32 m=8 n=16 k=32 calls=9\ngemm type=f32 m=24 n=16 k=32\n");
  }

  static std::string tune(const std::string& options) {
    return "tune calls.txt -o results.h5 --backend host --set BLOCK_M=16 --set BLOCK_N=16 "
           "--set BLOCK_K=16 --set SPLIT_K=1 --set K_PACK=1 --set STAGES=1 " +
           options;
  }

  Finished example(const std::string& arguments) {
    return program(shell_quote((install_prefix() / "examples/tuned_gemm_host").string()) + " " +
                   arguments);
  }
};

/// The words of the table's row that holds this text.
std::vector<std::string> row_with(const std::string& table, const std::string& text) {
  for (const std::string_view line : split(table, '\n')) {
    const auto parts = words(line);
    if (line.find(text) != std::string_view::npos) return {parts.begin(), parts.end()};
  }
  return {};
}

/// The log's dgemm: C = 2 * A * B' - C, column-major and with gaps between the columns.
void expect_column_major_product(const Path& folder) {
  constexpr std::size_t kM = 37;
  constexpr std::size_t kN = 21;
  constexpr std::size_t kK = 19;
  const auto numbers = [](std::size_t count, std::size_t modulus) {
    std::vector<double> all(count);
    for (std::size_t i = 0; i < count; ++i) all[i] = static_cast<double>(i * i % modulus) - 5;
    return all;
  };
  const std::vector<double> a = numbers(41 * kK, 13);
  const std::vector<double> b = numbers(23 * kK, 11);
  std::vector<double> c = numbers(45 * kN, 17);
  std::vector<double> expected = c;
  for (std::size_t j = 0; j < kN; ++j) {
    for (std::size_t i = 0; i < kM; ++i) {
      double sum = 0;
      for (std::size_t l = 0; l < kK; ++l) sum += a[i + (l * 41)] * b[j + (l * 23)];
      expected[i + (j * 45)] = (2 * sum) - c[i + (j * 45)];
    }
  }
  const runtime::Kernel kernel = runtime::Library(folder).lookup("gemm", {{"type", "f64"},
                                                                          {"trans_a", true},
                                                                          {"m", kN},
                                                                          {"n", kM},
                                                                          {"k", kK},
                                                                          {"lda", 23},
                                                                          {"ldb", 41},
                                                                          {"ldc", 45},
                                                                          {"alpha", 2},
                                                                          {"beta", -1}});
  ASSERT_EQ(kernel.match(), runtime::Match::exact);
  std::vector<char> workspace(kernel.workspace_bytes());
  kernel.launch({{"A", b.data()}, {"B", a.data()}, {"C", c.data()}}, workspace.data());
  EXPECT_EQ(c, expected);
}

TEST_F(Tune, ALogOfFiveTypeCombinationsBecomesALibraryThatAnApplicationLaunches) {
  write("app.log", kFiveTypes);
  const Finished tuned = ksweep("tune app.log -o results.h5 --backend host --trials 2");
  ASSERT_TRUE(exited(tuned, 0));
  std::multiset<std::string> types;
  for (const Row& row : rows()) {
    if (row.outcome.status == Status::pass)
      types.insert(row["type"].text() + row["out_type"].text());
  }
  EXPECT_EQ(types.size(), 10U);
  for (const char* pair : {"f16f16", "f16f32", "bf16bf16", "i8i32", "f64f64"})
    EXPECT_EQ(types.count(pair), 2U) << pair;
  EXPECT_EQ(row_with(tuned.out, "out_type=f32").at(0), "30");
  EXPECT_TRUE(contains(tuned.out, "bias=true bias_type=f32 activation=relu"));

  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  fs::remove(path("results.h5"));
  double default_us = 0;
  double tuned_us = 0;
  const Json index = Json::parse(read_file(path("library/host-CPU-wave32/index.json")));
  for (const Json& entry : index.at("entries")) {
    default_us += entry.at("calls").get<double>() * entry.at("default_us").get<double>();
    tuned_us += entry.at("calls").get<double>() * entry.at("time_us").get<double>();
  }
  EXPECT_TRUE(contains(tuned.out, fmt::format("a gain of {:.2f}x", default_us / tuned_us)));

  const Finished verified = ksweep("library verify library");
  EXPECT_TRUE(exited(verified, 0));
  EXPECT_TRUE(contains(verified.out, "10 of 10 pass: 5 tuned problems and 5 in between"));
  const Json answers = Json::parse(ksweep("library lookup library app.log --json").out);
  EXPECT_EQ(answers.size(), 5U);
  for (const Json& answer : answers) EXPECT_EQ(answer.at("match"), "exact");

  for (const auto& [call, match] : {std::pair("f64 NT 37 21 19 2 -1 41 23 45", "exact: "),
                                    std::pair("f16 TN 48 24 64", "exact: "),
                                    std::pair("f16 TN 70 5 96 0.5 0.25", "nearest: ")}) {
    const Finished launched = example(std::string("library ") + call);
    EXPECT_TRUE(exited(launched, 0));
    EXPECT_TRUE(contains(launched.out, match));
    EXPECT_TRUE(contains(launched.out, "agrees with a column-major loop"));
  }
  EXPECT_TRUE(exited(example("library f32 NN 8 8 8"), 1));
  expect_column_major_product(path("library"));
}

TEST_F(Tune, ItResumesAndRedoesOnlyTheChosenProblems) {
  ASSERT_TRUE(exited(ksweep(tune("--trials 1")), 0));
  const std::vector<Row> defaults = rows();
  ASSERT_EQ(defaults.size(), 2U);
  for (const Row& row : defaults) EXPECT_EQ(row["BLOCK_M"], 64);

  ASSERT_TRUE(exited(ksweep(tune("--trials 2"), 2), 0));
  EXPECT_EQ(results().describe_counts(), "4 pass");
  expect_kept(defaults, results());

  std::vector<Row> others = rows();
  const Finished refused = ksweep(tune("--redo m=9"));
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "--redo m=9: matches no problem"));
  expect_kept(others, results());

  const Finished redone = ksweep(tune("--trials 1 --redo 'm=24 n=16'"));
  ASSERT_TRUE(exited(redone, 0));
  std::erase_if(others, [](const Row& row) { return row["m"] == 24; });
  expect_kept(others, results());
  EXPECT_EQ(results().size(), 3U);
  for (const Row& row : rows()) EXPECT_EQ(row.run == 2, row["m"] == 24) << row.describe();
  EXPECT_EQ(row_with(redone.out, "m=8 ").at(0), "9");
}

TEST_F(Tune, ARedoSurvivesKillsBeforeAndDuringIt) {
  std::string calls;
  for (int n = 1; n <= 3000; ++n)
    calls += "gemm type=f32 m=8 k=32 n=" + std::to_string(4 * n) + "\n";
  write("calls.txt", calls);
  const auto kill_during = [&](std::int64_t run, const std::string& options) {
    Process job = start(tune("--trials 1 " + options));
    ASSERT_TRUE(eventually([&] {
      return !job.running() || (fs::exists(path("results.h5")) &&
                                read_result_file(path("results.h5")).last_active_run() == run);
    }));
    job.signal(SIGKILL);
    ASSERT_TRUE(exited(job.wait(), 128 + SIGKILL));
  };
  kill_during(0, "");
  kill_during(1, "--redo all");
  const std::vector<Row> redone = rows();
  ASSERT_FALSE(redone.empty());
  for (const Row& row : redone) ASSERT_EQ(row.run, 1) << row.describe();

  kill_during(2, "--redo all");
  expect_kept(redone, results());
}

TEST_F(Tune, AUsersKernelMeetsTheBuiltInOneInTheFinalsUnlessOneIsFarBehind) {
  write("calls.txt",
        "gemm type=f32 m=8 n=20 k=33 trans_b=true beta=0.5\ngemm type=f16 m=24 n=16 k=32\n");
  const std::string mine = " --family " KSWEEP_SOURCE_DIR "/examples/my_gemm --set TILE=8";
  const Finished tuned = ksweep(tune("--trials 1" + mine));
  ASSERT_TRUE(exited(tuned, 0));
  EXPECT_TRUE(contains(tuned.err, "my_gemm excludes 1 problem by \"type == out_type == 'f32'\""));
  const Results all = results();
  std::map<std::string, double> times;
  for (const Row& row : rows()) {
    if (row["type"] == "f32") times[row.family] = row.time_us;
  }
  ASSERT_EQ(times.size(), 2U);
  const auto [least, most] = std::minmax(times.at("gemm"), times.at("my_gemm"));
  ASSERT_EQ(all.finals().size(), most > 2 * least ? 0U : 1U);
  for (const Retiming& final : all.finals()) {
    for (const Retiming::Entry& entry : final.entries)
      times.at(all.get(entry.id).family) = entry.time_us;
  }

  const auto row = row_with(tuned.out, "gemm type=f32 ");
  EXPECT_EQ(row_with(tuned.out, "default_us").at(6), "my_gemm_us");
  EXPECT_EQ(row.at(6), fmt::format("{:.2f}", times.at("my_gemm")));
  const auto by_time = [](const auto& entry) { return entry.second; };
  EXPECT_EQ(row.at(7), std::ranges::min_element(times, {}, by_time)->first);
  EXPECT_EQ(row_with(tuned.out, "gemm type=f16 ").at(6), "-");
}

TEST_F(Tune, AnApplicationThatAsksForTheOperationGetsAUsersKernel) {
  ASSERT_TRUE(exited(ksweep("run " KSWEEP_SOURCE_DIR "/examples/my_gemm --problems calls.txt "
                            "--set TILE=8 --backend host -o results.h5"),
                     0));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_TRUE(exited(ksweep("library verify library"), 0));
  const Finished answers = ksweep("library lookup library calls.txt");
  EXPECT_TRUE(exited(answers, 0));
  EXPECT_TRUE(contains(answers.out, "TILE=8"));
}

TEST_F(Tune, AUsersKernelThatIsWrongOrCannotBeRacedIsNamed) {
  fs::copy(KSWEEP_SOURCE_DIR "/examples/my_gemm", path("mine"));
  edit("mine/my_gemm.hip", "i < TILE", "i < TILE - 1");
  const Finished tuned = ksweep(tune("--trials 1 --family mine"));
  EXPECT_TRUE(contains(tuned.out, "2 x wrong, such as"));
  EXPECT_EQ(results().describe_counts(), "2 pass, 2 wrong");
  EXPECT_EQ(row_with(tuned.out, "gemm type=f32 m=8 ").at(7), "gemm");

  const auto refused = [&](const std::string& family, const std::string& cause) {
    const Finished finished = ksweep(tune("--family " + family));
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, cause));
  };
  refused(KSWEEP_SOURCE_DIR "/examples/row_sum", "the manifest needs operation = ");
  refused("mine --family mine", "another family is called 'my_gemm'");
  refused("hipblaslt-bench", "a command times itself");
  edit("mine/kernel.toml", "batch == 1", "batch == 2");
  refused("mine", "my_gemm can run none of the logs' problems");
}

/// Its manifest has no constraints, and does not pass `beta` to the kernel.
class CarelessKernel : public Tune {
 protected:
  CarelessKernel() {
    fs::copy(KSWEEP_SOURCE_DIR "/examples/my_gemm", path("mine"));
    edit("mine/kernel.toml", "\nconstraints", "\n# constraints");
    edit("mine/kernel.toml", "f32(beta)", "f32(0)");
    EXPECT_TRUE(exited(run(""), 0));
  }

  Finished run(const std::string& options) {
    return ksweep("run mine --problems calls.txt --set TILE=8 --backend host -o results.h5 " +
                  options);
  }
  std::string lookup(const std::string& values) {
    return ksweep("library lookup library 'gemm n=16 k=32 " + values + "'").out;
  }
};

TEST_F(CarelessKernel, ALibraryServesItOnlyWhereItCanBeRight) {
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_TRUE(contains(lookup("type=f32 m=9"), "by my_gemm"));
  for (const char* values : {"type=f16", "type=f32 bias=true", "type=f32 trans_b=true",
                             "type=f32 beta=1", "type=f32 batch=2"})
    EXPECT_TRUE(lookup(std::string("m=8 ") + values).starts_with("miss")) << values;

  edit("mine/kernel.toml", "\n# constraints", "\nconstraints = 'm % 8 == 0'\n# ");
  ASSERT_TRUE(exited(run("--allow-changed"), 0));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_TRUE(lookup("type=f32 m=9").starts_with("miss"));
}

TEST_F(CarelessKernel, ItIsComparedAndMergedWithTheBuiltInKernelAsOneOperation) {
  fs::rename(path("results.h5"), path("mine.h5"));
  ASSERT_TRUE(exited(ksweep(tune("--trials 1")), 0));
  const Json compared = Json::parse(ksweep("compare mine.h5 results.h5 --json").out);
  EXPECT_EQ(compared.at("problems").size(), 2U);
  ASSERT_TRUE(exited(ksweep("library build mine.h5 -o a"), 0));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o b"), 0));
  EXPECT_TRUE(contains(ksweep("library merge a b -o library").out, ": 2 problems"));
}

TEST_F(CarelessKernel, ARedoOfItKeepsTheBuiltInKernelsTrials) {
  ASSERT_TRUE(exited(ksweep(tune("--trials 1 --family mine --set TILE=8")), 0));
  ASSERT_TRUE(exited(ksweep(tune("--trials 1 --family mine --redo my_gemm")), 0));
  ASSERT_EQ(rows().size(), 4U);
  for (const Row& row : rows()) EXPECT_EQ(row.run, row.family == "gemm" ? 1 : 2) << row.describe();
}

TEST_F(Tune, ReplayKeepsAKernelApartFromItsOperationAndFindsThatOnesHeaders) {
  fs::copy(install_prefix() / "share/ksweep/operations/gemm", path("product"));
  write("product/sizes.h", "using Size = long;\n");
  fs::copy(KSWEEP_SOURCE_DIR "/examples/my_gemm/kernel.toml", path("kernel.toml"));
  write("reference.hip",
        "#include \"sizes.h\"\n" + read_file(KSWEEP_SOURCE_DIR "/examples/my_gemm/my_gemm.hip"));
  edit("kernel.toml", "my_gemm.hip", "reference.hip");
  edit("kernel.toml", "operation = \"gemm\"", "operation = 'product'");
  const std::string run =
      "run kernel.toml --problems calls.txt --set TILE=8 --backend host -o results.h5";
  EXPECT_TRUE(contains(ksweep(run).err, "'gemm' is the name of a built-in operation"));
  edit("product/operation.toml", "name = \"gemm\"", "name = 'product'");
  ASSERT_TRUE(exited(ksweep(run), 0));

  const std::string replay = "replay results.h5 " + to_hex(rows().at(0).trial.id);
  EXPECT_TRUE(exited(ksweep(replay + " --source reference.hip"), 0));
  ASSERT_TRUE(exited(ksweep(replay + " --write-source out"), 0));
  EXPECT_TRUE(exited(ksweep(replay + " --source out"), 0));

  edit("product/operation.toml", "name =", "# A remark.\nname =");
  ASSERT_TRUE(exited(ksweep(run + " --allow-changed"), 0));
  for (const Row& row : rows()) EXPECT_EQ(row.run, 0);
}

TEST_F(Tune, ItSaysWhichValueALineThatLeavesOneOutIsTunedWith) {
  write("calls.txt", "gemm type=f32 m=8 n=16 k=32\ngemm m=24 n=16 k=32\n");
  const Finished tuned = ksweep(tune("--trials 1"));
  EXPECT_TRUE(exited(tuned, 0));
  EXPECT_TRUE(
      contains(tuned.err, "calls.txt:2: gives no type; such lines are tuned with type=f16"));
  EXPECT_FALSE(contains(tuned.out, "Excluded by constraints"));
  EXPECT_TRUE(contains(ksweep("show results.h5 --all").out, "Excluded by constraints"));
}

TEST_F(Tune, EachFamilyOfALogIsTunedAndAProblemWithoutAWinnerGivesItsReason) {
  write("calls.txt",
        "MIOpenDriver conv -n 1 -c 8 -H 8 -W 8 -k 8 -y 3 -x 3 -p 1 -q 1 -F 1\n"
        "gemm type=f32 m=900000 n=900000 k=4\n");
  const Finished tuned = ksweep("tune calls.txt -o results.h5 --backend host --trials 1");
  EXPECT_TRUE(exited(tuned, 1));
  EXPECT_TRUE(contains(tuned.out, "m=900000 n=900000 k=4 (no winner: too_large)"));
  EXPECT_TRUE(contains(tuned.err, "there is no winner for 1 problem"));
  EXPECT_EQ(results().describe_counts(), "1 pass, 1 too_large");

  const Finished built = ksweep("library build results.h5 -o library");
  EXPECT_TRUE(exited(built, 0));
  EXPECT_TRUE(contains(built.err, "left out 1 problem"));
  const Finished answers = ksweep("library lookup library calls.txt");
  EXPECT_TRUE(exited(answers, 1));
  EXPECT_TRUE(contains(answers.out, "exact: conv"));
  EXPECT_TRUE(contains(answers.out, "miss: gemm"));
}

}  // namespace
}  // namespace ksweep::test::tune_test
