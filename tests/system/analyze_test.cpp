// Metrics, correlations and quick-tuning lists. The expected metrics are worked out by hand.

#include <set>

#include "common/support/text.hpp"
#include "tests/system/analysis_fixture.hpp"

namespace ksweep::test::analyze_test {
namespace {

constexpr const char* kGemmHeader =
    "DataType|OutDataType|Chip|numCU|TransA|TransB|G|M|K|N|PerfConfig|TFlops\n";

struct Waves {
  double waves, blocks, imbalance, idle;
};
/// On 304 compute units, which are 1,216 slots.
constexpr auto kWaves = std::to_array<Waves>({{608, 152, 0.5, 0.5},
                                              {1824, 456, 0.5, 0.5},
                                              {1217, 1217, 1.0 / 1216, 1215.0 / 1216},
                                              {1216, 304, 0, 0}});

void expect_waves(const Json& row, const Waves& expected) {
  SCOPED_TRACE(expected.waves);
  EXPECT_DOUBLE_EQ(row["occupancy"], expected.waves / 1216);
  EXPECT_DOUBLE_EQ(row["work_imbalance"], expected.imbalance);
  EXPECT_DOUBLE_EQ(row["idle_share"], expected.idle);
  EXPECT_DOUBLE_EQ(row["block_occupancy"], expected.blocks / 304);
}

/// Both kinds of file have the same four products.
void expect_gemms(const Json& rows) {
  ASSERT_EQ(rows.size(), kWaves.size());
  for (std::size_t i = 0; i < kWaves.size(); ++i) expect_waves(rows[i], kWaves.at(i));
  EXPECT_DOUBLE_EQ(rows[3]["arithmetic_intensity"], 64.0 / 3);
  EXPECT_DOUBLE_EQ(rows[3]["flops_per_byte"], 2.0 * 64 / (1 + 1 + 4));
}

Json gemm(int m, int n, int block, int split_k) {
  return {{"m", m},       {"n", n},       {"BLOCK_M", block},  {"BLOCK_N", block},
          {"WAVE_M", 32}, {"WAVE_N", 32}, {"SPLIT_K", split_k}};
}

TEST_F(Analysis, GemmMetricsCountWavesWithSplitK) {
  MadeUp made("gemm");
  made.add(gemm((19 * 64) - 1, 8 * 64, 64, 1), 10);
  made.add(gemm((19 * 64) - 1, 8 * 64, 64, 3), 10);
  made.add(gemm(1217 * 32, 32, 32, 1), 10);
  Json batched = gemm(64, 64, 64, 1);
  batched.update({{"k", 64}, {"batch", 304}, {"type", "i8"}});
  made.add(batched, 10);
  made.save(path("a.h5"));
  expect_gemms(exported("a.h5"));
}

TEST_F(Analysis, RocmlirMetricsCountWavesAsItsScriptDoes) {
  write("a.tsv.debug", tabbed(kGemmHeader + std::string(R"(
f16|f16|gfx942|304|False|False|1|1215|256|512|v2:64,64,4,32,32,4,1,1,1|10
f16|f16|gfx942|304|False|False|1|1215|256|512|v3:64,64,4,64,16,4,3,1,2,1,1|10
f16|f16|gfx942|304|False|False|1|38944|256|32|v4:32,32,4,32,32,16,4,1,1,2,1,1|10
i8|i32|gfx942|304|False|False|304|64|64|64|256,64,64,8,2,2|10
)")));
  expect_gemms(exported("a.tsv.debug"));
}

TEST_F(Analysis, SlotsAreThoseOfTheRecordedDevice) {
  MadeUp made("gemm", facts_of_architecture("sm_90"));
  made.add(gemm(19 * 64, 8 * 64, 64, 1), 10);
  made.save(path("a.h5"));
  EXPECT_DOUBLE_EQ(exported("a.h5")[0]["work_imbalance"], 80.0 / 528);
}

TEST_F(Analysis, AttentionMetrics) {
  MadeUp made("attention");
  // 2 tiles of queries, 19 heads and 4 splits, with 4 waves each.
  made.add({{"heads_q", 19},
            {"heads_kv", 1},
            {"seq_len_q", 128},
            {"seq_len_k", 256},
            {"split_kv", 4},
            {"BLOCK_M", 64},
            {"BLOCK_V", 64}},
           10);
  made.save(path("a.h5"));
  write("a.tsv", tabbed("gfx942|304|-t f16 -split_kv 4 -g 1 -seq_len_q 128 -seq_len_k 256 "
                        "-num_heads_q 19 -num_heads_kv 1 -head_dim_qk 64 -head_dim_v 64|"
                        "attn:v1:64,64,64,8,32,32,4,1|10\n"));
  for (const Json& row : {exported("a.h5")[0], exported("a.tsv")[0]}) {
    expect_waves(row, kWaves[0]);
    EXPECT_DOUBLE_EQ(row["arithmetic_intensity"], 256.0 / 7);
    EXPECT_DOUBLE_EQ(row["flops_per_byte"], 2.0 * 19 * 128 * 256 / (2 * ((19 * 128) + 256)));
  }
}

TEST_F(Analysis, ConvolutionMetrics) {
  MadeUp made("conv");
  // For each of 2 groups, 19 * 256 pixels by 64 filters, over 32 * 9 terms.
  made.add({{"batch", 19},
            {"groups", 2},
            {"c", 32},
            {"k", 64},
            {"BLOCK_M", 64},
            {"BLOCK_N", 64},
            {"WAVE_M", 32},
            {"WAVE_N", 32}},
           10);
  made.save(path("a.h5"));
  write("a.tsv", tabbed("gfx942|304|convfp16 -F 1 -f NHWC -I NHWC -O NHWC -n 19 -c 64 -H 16 -W 16 "
                        "-k 128 -y 3 -x 3 -p 1 -q 1 -u 1 -v 1 -l 1 -j 1 -m conv -g 2 -t 1|"
                        "v2:64,64,4,32,32,4,1,1,1|10\n"));
  for (const Json& row : {exported("a.h5")[0], exported("a.tsv")[0]}) {
    expect_waves(row, kWaves[0]);
    EXPECT_DOUBLE_EQ(row["arithmetic_intensity"],
                     4864.0 * 64 * 288 / ((4864 * 64) + (4864 * 288) + (64 * 288)));
    EXPECT_DOUBLE_EQ(row["flops_per_byte"],
                     4864.0 * 64 * 288 / ((4864 * 32) + (64 * 288) + (4864 * 64)));
  }
}

TEST_F(Analysis, AUsersFamilyGetsMetricsAfterItsSweepAndRunsItsShortlist) {
  output(sweep("kernel.toml"));
  const std::vector<Row> first = rows();
  edit("kernel.toml", "[buffers]",
       "[metrics]\nblocks = 'ceil_div(n, BLOCK)'\nbreaks = '64 / (BLOCK - 32)'\n[buffers]");
  output(sweep("kernel.toml", "--allow-changed"));
  expect_kept(first, results());
  const Json trials = exported("results.h5");
  ASSERT_EQ(trials.size(), 4U);
  for (const Json& row : trials) {
    EXPECT_EQ(row["blocks"], std::ceil(row["n"].get<double>() / row["BLOCK"].get<double>()));
    EXPECT_EQ(row["breaks"], row["BLOCK"] == 32 ? Json() : Json(2));
  }
  EXPECT_TRUE(contains(output("analyze results.h5 --top 100"), "blocks"));

  output("shortlist results.h5 --threshold 0 -o quick.txt");
  output("run kernel.toml --backend host --instances quick.txt -o quick.h5");
  const std::vector<Row> quick = rows("quick.h5");
  ASSERT_EQ(quick.size(), 2U);
  EXPECT_TRUE(contains(read_file(path("quick.txt")), "\nBLOCK=" + quick[0]["BLOCK"].str() + "\n"));
}

TEST_F(Analysis, CorrelationsAgreeWithSciPy) {
  const Finished checked = python(shell_quote(KSWEEP_SOURCE_DIR "/tests/system/correlations.py") +
                                  " " + shell_quote((install_prefix() / "bin/ksweep").string()));
  EXPECT_TRUE(exited(checked, 0));
  EXPECT_TRUE(contains(checked.out, "16 analyses agree"));
}

/// BLOCK_M doubles the time, STAGES adds a tenth, and K_PACK does nothing.
void save_planted(const Path& file) {
  MadeUp made("gemm");
  for (const int m : {128, 256, 4096}) {
    for (int config = 0; config < 8; ++config) {
      const int block = 1 + (config % 2);
      const int stages = config / 2 % 2;
      made.add(
          {{"m", m}, {"BLOCK_M", 16 * block}, {"STAGES", 1 + stages}, {"K_PACK", 1 + (config / 4)}},
          m * block * (1 + (0.1 * stages)));
    }
  }
  made.fail({{"m", 128}, {"BLOCK_M", 64}}, Status::wrong);
  made.save(file);
}

TEST_F(Analysis, ParametersAreRankedByWhatTheyExplain) {
  save_planted(path("a.h5"));
  const Json group = json("analyze a.h5 --json")[0];
  EXPECT_EQ(group["trials"], 24);
  const Json& ranking = group["importance"];
  EXPECT_EQ(ranking[0]["parameter"], "BLOCK_M");
  EXPECT_NEAR(ranking[0]["share"], 0.98, 0.005);
  EXPECT_EQ(ranking[1]["parameter"], "STAGES");
  EXPECT_EQ(ranking[2], (Json{{"parameter", "K_PACK"}, {"share", 0}}));
  EXPECT_TRUE(ranking[3]["share"].is_null());
}

TEST_F(Analysis, TheTextHasTheSampleSizeAndNamesWhatIsConstant) {
  save_planted(path("a.h5"));
  const std::string text = output("analyze a.h5 --within 10%");
  for (const char* phrase :
       {"24 timed trials of 3 problems; kept 12", "n = 12", "Pearson", "Spearman",
        "not defined for:", "BLOCK_M, BLOCK_N, BLOCK_K, SPLIT_K", ", n, k\n", "BLOCK_M 98%"})
    EXPECT_TRUE(contains(text, phrase));
}

TEST_F(Analysis, BadRequestsNameTheirCause) {
  save_planted(path("a.h5"));
  EXPECT_TRUE(refuses("analyze a.h5 --top 5 --within 5", "not both"));
  EXPECT_TRUE(refuses("analyze a.h5 --top 101", "from 0 to 100"));
  EXPECT_TRUE(refuses("analyze a.h5 --family conv", "it has gemm"));
  EXPECT_TRUE(refuses("analyze a.h5 --type f64", "no trial of that type"));
  EXPECT_TRUE(refuses("analyze missing.h5", "missing.h5"));
  EXPECT_TRUE(refuses("export a.h5 --format xls", "there are csv"));
  for (const std::string command : {"export --format csv", "report", "shortlist"})
    EXPECT_TRUE(refuses(command + " a.h5 -o ./a.h5", "is the result file"));
  EXPECT_EQ(results("a.h5").size(), 25U);
}

/// Rows for one config, with its speed on the problems m = 1, 2, ...
std::string speeds(const std::string& type, const std::string& config,
                   const std::vector<double>& tflops) {
  std::string text;
  for (std::size_t i = 0; i < tflops.size(); ++i)
    text += fmt::format("{0}|{0}|gfx942|304|False|False|1|{1}|64|64|{2}|{3}\n", type, i + 1, config,
                        tflops[i]);
  return text;
}

TEST_F(Analysis, TheShortlistIsSmallerThanTheGreedyOne) {
  // Greedy takes `wide`, which serves four of the six, and then still needs both of the others.
  const std::string wide = "v2:64,64,4,32,32,4,1,1,1";
  const std::string left = "v2:32,64,4,32,32,4,1,1,1";
  const std::string right = "v2:64,32,4,32,32,4,2,1,1";
  write("a.tsv.debug", tabbed(kGemmHeader + speeds("f16", wide, {100, 100, 50, 100, 100, 50}) +
                              speeds("f16", left, {93, 93, 100, 92, 9, 9}) +
                              speeds("f16", right, {9, 9, 9, 93, 93, 100}) +
                              speeds("f32", wide, {10}) + speeds("f32", left, {9})));
  const auto configs = [&](const std::string& options) {
    const std::string text = output("shortlist a.tsv.debug " + options);
    std::multiset<std::string> found;
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with('v')) found.emplace(line);
    }
    return found;
  };
  EXPECT_EQ(configs("--type f16"), (std::multiset{left, right}));
  EXPECT_EQ(configs(""), (std::multiset{left, right, wide}));
  EXPECT_EQ(configs("--type f16 --threshold 94"), (std::multiset{left, right, wide}));
  EXPECT_EQ(configs("--type f16 --threshold 0.5"), (std::multiset{wide}));
  // A problem's best is then that of the configs that are left.
  EXPECT_EQ(configs("--type f16 --no-split-k"), (std::multiset{left, wide}));
}

TEST_F(Analysis, CsvHasTheResultColumnsAndKeepsFormulasAsText) {
  DeviceFacts device = facts_of_architecture("gfx942");
  device.name = R"x(=HYPERLINK("x","y"))x";
  MadeUp made("gemm", device);
  made.add({{"activation", "=1+1"}, {"alpha", -2.5}}, 10);
  made.fail({{"activation", "@SUM(A1)"}}, Status::build_error, "=2+2, \"quoted\"\n=3;=4");
  made.fail({{"activation", "-1+1"}}, Status::crash, " +A1");
  made.save(path("a.h5"));
  write("a.csv", output("export a.h5 --format csv"));
  write("check.py", R"py(import h5py, pandas
table = pandas.read_csv("a.csv")
stored = set(h5py.File("a.h5")["trials/gemm"].dtype.names) - {"first_sample"}
assert stored | {"occupancy", "work_imbalance", "family"} <= set(table.columns), table.columns
assert list(table.activation) == ["'=1+1", "'@SUM(A1)", "'-1+1"]
assert list(table.message[1:]) == ["'=2+2, \"quoted\"\n=3;=4", "' +A1"]
assert table.device[0] == "'=HYPERLINK(\"x\",\"y\")"
assert table.alpha[0] == -2.5 and table.time_us[0] == 10 and table.time_us[1:].isna().all()
)py");
  EXPECT_TRUE(exited(python("check.py"), 0));
  EXPECT_EQ(exported("a.h5")[0]["activation"], "=1+1");
}

}  // namespace
}  // namespace ksweep::test::analyze_test
