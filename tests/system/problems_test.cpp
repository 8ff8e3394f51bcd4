#include <nlohmann/json.hpp>

#include "common/support/text.hpp"
#include "tests/system/optional.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::problems_test {
namespace {

using Json = nlohmann::json;
using Problems = System;

constexpr const char* kLog = R"(loading the model
    100 ./rocblas-bench -f gemm -r f16_r -m 2 -n 3 -k 4
      1 ./rocblas-bench -f gemm -r f32_r -m 20 -n 30 -k 6 --beta 1
      1 ./rocblas-bench -f gemm -r f32_c -m 2 -n 3 -k 4
      1 ./rocblas-bench -f gemm -r f32_r --transposeA N --transposeB N -m 2
)";

TEST_F(Problems, AreListedByTheirShareAndTheRestIsCounted) {
  write("log", kLog);
  const Finished listed = ksweep("problems log");
  EXPECT_TRUE(exited(listed, 0));
  EXPECT_EQ(listed.out, R"(   share  calls      gflop  problem
   60.0%      1    7.2e-06  gemm type=f32 out_type=f32 trans_a=false trans_b=false batch=1 m=30 n=20 k=6 beta=1
   40.0%    100    4.8e-08  gemm type=f16 out_type=f16 trans_a=false trans_b=false batch=1 m=3 n=2 k=4
2 problems, 101 calls, 12000 FLOPs

Not tuned: 1 of 102 calls (1.0%), 1.6% of the FLOPs
  share  calls  reason
   1.6%      1  skipped: complex numbers
)");
  EXPECT_EQ(listed.err, R"(ksweep: warning: skipped 1 line, the first at log:1: not a problem line
ksweep: warning: skipped 1 line, the first at log:4: complex numbers
ksweep: warning: skipped 1 torn or malformed line, the first at log:5: it ends before n
)");
}

TEST_F(Problems, GiveTheirUntunedShareAsJson) {
  write("log", std::string(kLog) + "      6 ./rocblas-bench -f trsm -m 2\n");
  const Json share = Json::parse(ksweep("problems --untuned log").out);
  EXPECT_EQ(share.at("calls"), 7);
  EXPECT_EQ(share.at("all_calls"), 108);
  EXPECT_EQ(share.at("flops"), 192);
  EXPECT_EQ(share.at("all_flops"), 12192);
  EXPECT_EQ(share.at("calls_of_unknown_flops"), 6);
  EXPECT_EQ(share.at("reasons").at(1).at("first_at"), "log:6");
}

TEST_F(Problems, ThatDifferOnlyInWhatTheyLeaveOutAreOne) {
  write("list", "gemm k=4 n=2 m=3 type=f32 alpha=1 lda=4\nm,n,k,calls\n3,2,4,5\n");
  const Json listed = Json::parse(ksweep("problems --json list").out);
  ASSERT_EQ(listed.size(), 1U);
  EXPECT_EQ(listed[0]["count"].dump(), "6");
  EXPECT_EQ(listed[0]["flops"].dump(), "48");
  EXPECT_EQ(listed[0]["problem"]["ldc"].dump(), "2");
  EXPECT_EQ(listed[0]["problem"]["alpha"].dump(), "1.0");
}

TEST_F(Problems, ThatTheFamilyRefusesAreNamedAndTheirTextStaysText) {
  write("list", "gemm m=3 activation=a\"b\n");
  const Finished listed = ksweep("problems --json list");
  EXPECT_EQ(Json::parse(listed.out)[0]["problem"]["activation"].get<std::string>(), "a\"b");
  EXPECT_TRUE(contains(listed.err, "list:1: gemm cannot tune it, since it needs activation in"));
}

TEST_F(Problems, ComeFromPipesAndCompressedFilesEvenIfCutShort) {
  write("log", kLog);
  ASSERT_TRUE(exited(program("sh -c 'gzip <log >whole; head -c -4 whole >cut'"), 0));
  const std::string plain = ksweep("problems log").out;
  EXPECT_EQ(ksweep("problems /dev/stdin <whole").out, plain);
  const Finished cut = ksweep("problems cut");
  EXPECT_EQ(cut.out, plain);
  EXPECT_TRUE(contains(cut.err, "the compressed file is cut short"));
}

TEST_F(Problems, EndlessAndEmptyFilesAreRefused) {
  for (const auto& [command, message] : std::vector<NamedText>{
           {"problems /dev/zero", "/dev/zero:1: the line is longer than 1 MiB"},
           {"problems /dev/null", "no problem found; ksweep reads rocBLAS"},
           {"problems .", "Is a directory"},
           {"instances /dev/zero", "/dev/zero: the file is larger than 128 MiB"}}) {
    const Finished refused = ksweep(command);
    EXPECT_TRUE(exited(refused, 2));
    EXPECT_TRUE(contains(refused.err, message));
  }
}

TEST_F(Problems, PublicLogsGiveTheirIndependentTotals) {
  const Path corpus = corpus_folder();
  if (!std::filesystem::exists(corpus / "expected.tsv"))
    GTEST_SKIP() << "there is no expected.tsv in " << corpus << "; set KSWEEP_CORPUS";
  const std::string table = read_text(corpus / "expected.tsv");
  const auto rows = split(trim(table), '\n');
  ASSERT_GT(rows.size(), 1U);
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const std::string file(row.substr(0, row.find('\t')));
    const Finished listed = ksweep("problems --json " + shell_quote((corpus / file).string()));
    ASSERT_TRUE(exited(listed, 0));
    std::int64_t calls = 0;
    std::int64_t flops = 0;
    for (const Json& entry : Json::parse(listed.out)) {
      calls += entry.at("count").get<std::int64_t>();
      flops += entry.at("count").get<std::int64_t>() * entry.at("flops").get<std::int64_t>();
    }
    EXPECT_EQ(file + '\t' + std::to_string(calls) + '\t' + std::to_string(flops), row);
  }
}

}  // namespace
}  // namespace ksweep::test::problems_test
