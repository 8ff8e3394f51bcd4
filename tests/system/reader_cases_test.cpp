// The files of tests/cases/readers, as users bring them.

#include <nlohmann/json.hpp>

#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::reader_cases_test {
namespace {

using Json = nlohmann::json;
using Texts = std::vector<std::string>;

Path case_file(const std::string& name) {
  return Path(KSWEEP_SOURCE_DIR) / "tests/cases/readers" / name;
}

class ReaderCases : public ::testing::Test, protected Workspace {
 protected:
  /// Copies the file into the workspace, and gives its name.
  [[nodiscard]] std::string input(const std::string& name) const {
    write(name, read_file(case_file(name)));
    return name;
  }

  /// Each row of `ksweep problems`, as `CALLS x PROBLEM`.
  Texts problems_in(const std::string& file) {
    const std::string table = ksweep("problems " + file).out;
    const std::string problems = table.substr(0, table.find("\n\n"));
    Texts rows;
    for (const std::string_view line : split(problems, '\n')) {
      const auto cells = words(line);
      if (cells.size() < 4 || !cells[0].ends_with('%')) continue;
      rows.push_back(std::string(cells[1]) + " x " + std::string(line.substr(line.find(cells[3]))));
    }
    return rows;
  }
};

TEST_F(ReaderCases, GiveTheirProblems) {
  const std::string f16 = " x gemm type=f16 out_type=f16 trans_a=false trans_b=";
  const std::string f32 = "20 x gemm type=f32 out_type=f32 trans_a=true trans_b=false batch=1 ";
  const std::string linear =
      "1 x gemm type=bf16 out_type=bf16 trans_a=false trans_b=true batch=1 m=16 n=64 k=32 ";
  for (const auto& [file, rows] : std::vector<std::pair<std::string, Texts>>{
           {"aiter-layout.csv",
            {"1 x gemm type=bf16 out_type=f32 trans_a=false trans_b=true batch=1 m=64 n=256 "
             "k=5120"}},
           {"bench-yaml-block-style.yaml",
            {f32 + "m=64 n=320 k=80 beta=1", f32 + "m=96 n=160 k=48 beta=1"}},
           {"rocmlir-supports-split-k.txt", {"1" + f16 + "true batch=3 m=80 n=48 k=112"}},
           {"table-blank-transposes.csv", {"2" + f16 + "false batch=1 m=64 n=512 k=32"}},
           {"table-hash-label.csv",
            {"1" + f16 + "false batch=1 m=512 n=64 k=32", "1" + f16 + "false batch=1 m=8 n=8 k=8"}},
           {"table-operand-b-as-batch.csv", {"1" + f16 + "true batch=1 m=192 n=320 k=64"}},
           {"tunableop-blas-params.csv", {"1" + f16 + "false batch=1 m=40 n=96 k=64 beta=1"}},
           {"tunableop-suffixes.csv",
            {linear + "bias=true", linear + "bias=true activation=gelu",
             linear + "bias=true activation=relu", linear + "beta=1"}}}) {
    EXPECT_EQ(problems_in(input(file)), rows) << file;
  }
}

TEST_F(ReaderCases, GiveTheirConvolutions) {
  const auto expect = [&](const std::string& file, std::size_t directions, const char* values) {
    const Json listed = Json::parse(ksweep("problems --json " + input(file)).out);
    EXPECT_EQ(listed.size(), directions) << file;
    const Json expected = Json::parse(values);
    for (const Json& entry : listed) {
      for (const auto& [name, value] : expected.items())
        EXPECT_EQ(name == "flops" ? entry.at(name) : entry.at("problem").at(name), value) << name;
    }
  };
  expect("miopen-driver-option-refused.txt", 1,
         R"({"direction": "forward", "type": "f16", "batch": 3, "c": 24, "k": 40, "in_h": 20,
             "in_w": 20, "filter_h": 3, "filter_w": 3, "pad_left_h": 1, "flops": 20736000})");
  expect("miopen-flags-only-list.txt", 3,
         R"({"type": "f32", "batch": 2, "groups": 1, "c": 12, "k": 20, "in_h": 30, "in_w": 30,
             "filter_h": 5, "filter_w": 5, "pad_left_h": 2})");
}

TEST_F(ReaderCases, ABiasForEachMatrixLeavesItsCallUntuned) {
  const Finished listed = ksweep("problems " + input("hipblaslt-bias-stride.log"));
  EXPECT_TRUE(exited(listed, 2));
  EXPECT_TRUE(contains(listed.err, "a bias for each matrix of the batch (bias_stride)"));
}

TEST_F(ReaderCases, NoFieldThatChangesTheResultIsDropped) {
  const std::string log = input("log-dropped-fields.log");
  const Json share = Json::parse(ksweep("problems --untuned " + log).out);
  EXPECT_EQ(share.at("calls"), 18);
  EXPECT_EQ(share.at("all_calls"), 20);
  EXPECT_EQ(share.at("calls_of_unknown_flops"), 0);
  EXPECT_EQ(
      problems_in(log),
      Texts{"2 x gemm type=tf32 out_type=f32 trans_a=false trans_b=false batch=1 m=32 n=64 k=16"});
}

TEST_F(ReaderCases, ThePlainKernelServesNoCallWithScales) {
  write("plain.txt", "gemm type=f16 trans_b=true m=16 n=16 k=16\n");
  ASSERT_TRUE(exited(ksweep("tune plain.txt --backend host --trials 1 --samples 3 -o a.h5"), 0));
  ASSERT_TRUE(exited(ksweep("library build a.h5 -o lib"), 0));
  for (const char* name : {"log-scaleA-exact.log", "log-scaleD-swizzle.log"}) {
    const std::string log = input(name);
    const Finished tuned = ksweep("tune --backend host -o b.h5 " + log);
    EXPECT_TRUE(exited(tuned, 2));
    EXPECT_TRUE(contains(tuned.err, "100% of the calls and of the FLOPs are left untuned"));
    const Finished answers = ksweep("library lookup lib plain.txt " + log);
    EXPECT_TRUE(exited(answers, 1));
    EXPECT_TRUE(contains(answers.out, "miss: untuned calls, the first at " + log));
    EXPECT_TRUE(contains(answers.out, "exact: gemm type=f16"));
  }
}

TEST_F(ReaderCases, EverySummaryWeighsTheUntunedWork) {
  const std::string log = input("skipped-work-not-weighted.log");
  for (const std::string& command :
       {"problems " + log, "tune --backend host --trials 1 --samples 3 -o a.h5 " + log,
        std::string("show a.h5")}) {
    EXPECT_TRUE(contains(ksweep(command).out,
                         "Not tuned: 100000 of 100001 calls (100.0%), 100.0% of the FLOPs"));
  }
  EXPECT_EQ(Json::parse(ksweep("show a.h5 --json").out).at("untuned").at("all_calls"), 100001);
}

TEST_F(ReaderCases, AT4FileHasItsObjectivesUnit) {
  ASSERT_TRUE(exited(ksweep("import -o results.h5 " + input("t4-time-unit.json")), 0));
  std::map<std::int64_t, double> times;
  for (const Row& row : rows()) times[row["LANES"].integer()] = row.time_us;
  EXPECT_EQ(times, (std::map<std::int64_t, double>{{32, 88.5}, {64, 41.25}, {128, 47}}));
}

}  // namespace
}  // namespace ksweep::test::reader_cases_test
