// rocMLIR's tuning files. They are written here after its scripts, with `|` for a tab.

#include "common/support/text.hpp"
#include "tests/system/analysis_fixture.hpp"

namespace ksweep::test::rocmlir_files_test {
namespace {

constexpr const char* kWinnersHeader = "# arch|numCUs|testVector|perfConfig (ksweep)|TFlops\n";
constexpr const char* kGemmLine =
    "-t f16 -out_datatype f32 -transA true -transB false -g 2 -m 30 -n 50 -k 40";

struct Layout {
  std::string text;
  std::string fields;  ///< In the text's order. Its numbers are 11, 12 and so on.
};

std::vector<Layout> layouts(bool attention) {
  std::vector<Layout> all{
      {"", "mPerBlock nPerBlock kpackPerBlock mPerWave mnPerXdl kpack forceUnroll threadCopyMore"},
      {"v2:",
       "mPerBlock nPerBlock kpackPerBlock mPerWave mnPerXdl kpack splitKFactor"
       " forceUnroll threadCopyMore"},
      {"v3:",
       "mPerBlock nPerBlock kpackPerBlock mPerWave mnPerXdl kpack splitKFactor"
       " scheduleVersion outputSwizzle forceUnroll threadCopyMore"},
      {"v4:",
       "mPerBlock nPerBlock kpackPerBlock mPerWave nPerWave mnPerXdl kpack splitKFactor"
       " scheduleVersion outputSwizzle forceUnroll threadCopyMore"},
      {"v4:",
       "mPerBlock nPerBlock kpackPerBlock mPerWave nPerWave mnPerXdl kpack splitKFactor"
       " scheduleVersion outputSwizzle wavesPerEU gridGroupSize forceUnroll threadCopyMore"},
      {"", "blockSize mPerBlock nPerBlock kPerBlock mPerThread nPerThread"},
      {"v2:", "blockSize mPerBlock nPerBlock kPerBlock mPerThread nPerThread splitKFactor"},
      {"v3:",
       "blockSize mPerBlock nPerBlock kPerBlock mPerThread nPerThread splitKFactor"
       " scheduleVersion outputSwizzle"}};
  if (attention) {
    all = {{"attn:v1:",
            "mPerBlock mPerBlockG1 nPerBlock kpackPerBlock mPerWave mnPerXdl kpack"
            " forceUnroll"},
           {"attn:v2:",
            "mPerBlock mPerBlockG1 nPerBlock kpackPerBlock mPerWave mnPerXdl kpack"
            " splitKFactor scheduleVersion outputSwizzle forceUnroll"},
           {"attn:v3:",
            "mPerBlock mPerBlockG1 nPerBlock kpackPerBlock mPerWave nPerWave mnPerXdl"
            " kpack splitKFactor scheduleVersion outputSwizzle wavesPerEU forceUnroll"}};
  }
  for (Layout& layout : all) {
    for (std::size_t i = 0; i < words(layout.fields).size(); ++i)
      layout.text += fmt::format("{}{}", i == 0 ? "" : ",", 11 + i);
  }
  return all;
}

struct Operation {
  std::string name;
  std::string header, row;  ///< Up to the perfConfig.
  std::string line;         ///< The same problem.
  double flops;
};

class RocmlirOperation : public Analysis, public ::testing::WithParamInterface<Operation> {};

TEST_P(RocmlirOperation, EveryPerfConfigIsReadAndBothFormsComeBack) {
  const Operation& operation = GetParam();
  const bool attention = operation.name == "attention";
  const std::vector<Layout> all = layouts(attention);
  const std::string conflicts = attention ? "" : "|";
  std::string text = fmt::format("{}|PerfConfig|{}TFlops|MeasurementsMs\n", operation.header,
                                 attention ? "" : "LDSBankConflict|");
  for (std::size_t i = 0; i < all.size(); ++i)
    text += fmt::format("{}|{}|{}{}.3|[0.012, 0.0125]\n", operation.row, all[i].text, conflicts,
                        20 - i);
  text += fmt::format("{0}|v9:1,2|{1}1.5|[]\n{0}|v2:1,2,3|{1}|[]\n", operation.row, conflicts);
  write("a.tsv.debug", tabbed(text));
  const Finished imported = ksweep("import a.tsv.debug -o a.h5");
  ASSERT_TRUE(exited(imported, 0));
  EXPECT_TRUE(contains(imported.err, "2 rows, the first at a.tsv.debug:"));
  EXPECT_TRUE(contains(imported.err, "unknown layout"));

  const std::vector<Row> trials = rows("a.h5");
  ASSERT_EQ(trials.size(), all.size() + 2);
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (int value = 11; const std::string_view field : words(all[i].fields))
      EXPECT_EQ(trials[i][std::string(field)].integer(), value++) << all[i].text << " " << field;
  }
  EXPECT_EQ(trials[0]["splitKFactor"].integer(), 1);
  EXPECT_EQ(trials[0].family, "rocmlir_" + operation.name);
  EXPECT_DOUBLE_EQ(trials[0].time_us, operation.flops / 20.3e6);
  EXPECT_EQ(trials[0].outcome.samples_us, (std::vector{12.0F, 12.5F}));
  EXPECT_EQ(trials[all.size()]["mPerBlock"].integer(), -1);
  EXPECT_TRUE(ended_as(trials.back(), Status::invalid));

  EXPECT_EQ(output("export a.h5 --format tsv.debug"), tabbed(text));
  const std::string winners =
      tabbed(fmt::format("{}gfx942|304|{}|{}|20.3\n", kWinnersHeader, operation.line, all[0].text));
  output("export a.h5 -o a.tsv");
  EXPECT_EQ(read_file(path("a.tsv")), winners);
  EXPECT_EQ(output("export a.tsv --format tsv"), winners);
  EXPECT_EQ(exported("a.tsv")[0]["id"], exported("a.h5")[0]["id"]);

  write("old.tsv.debug", output("export a.h5 --format tsv.debug-indexed"));
  EXPECT_TRUE(read_file(path("old.tsv.debug")).starts_with('\t'));
  EXPECT_EQ(output("export old.tsv.debug --format tsv"), winners);
}

INSTANTIATE_TEST_SUITE_P(
    All, RocmlirOperation,
    ::testing::Values(
        Operation{
            "gemm",
            "DataType|OutDataType|Chip|numCU|TransA|TransB|TransO|G|M|K|N|ScaledGemm|"
            "ScaleADtype|ScaleBDtype|TransScaleA|TransScaleB",
            "f4E2M1FN|f32|gfx942|304|True|False|True|2|30|40|50|True|f32|f8E8M0FNU|False|True",
            "-t f4E2M1FN -out_datatype f32 -transA true -transB false -transO true -g 2 -m 30 "
            "-n 50 -k 40 -scaledGemm -scale_a_dtype f32 -scale_b_dtype f8E8M0FNU -transScaleB true",
            2.0 * 2 * 30 * 40 * 50},
        Operation{
            "conv",
            "Direction|DataType|Chip|numCU|FilterLayout|InputLayout|OutputLayout|N|C|H|W|K|Y|X|"
            "DilationH|DilationW|StrideH|StrideW|PaddingH|PaddingW|G",
            "wrw|bf16|gfx942|304|gkyxc|01ngc|nkhw|5|8|21|30|6|3|7|2|1|4|3|0|9|2",
            "convbfp16 -F 4 -f GNHWC -I 01NGC -O NCHW -n 5 -c 8 -H 21 -W 30 -k 6 -y 3 -x 7 "
            "-p 0 -q 9 -u 4 -v 3 -l 2 -j 1 -m conv -g 2 -t 1",
            2.0 * 5 * 4 * 6 * 5 * 14 * 3 * 7},
        Operation{"attention",
                  "DataType|Chip|numCU|TransQ|TransK|TransV|TransO|Causal|ReturnLSE|SplitKV|"
                  "SlidingWindowLookBack|WithAttnScale|WithAttnBias|TransBias|G|SeqLenQ|SeqLenK|"
                  "NumHeadsQ|NumHeadsKV|HeadDimQK|HeadDimV",
                  "f16|gfx942|304|False|True|False|False|True|True|4|16|False|True|True|3|10|20|8|"
                  "2|64|32",
                  "-t f16 -transQ false -transK true -transV false -transO false -causal true "
                  "-return_lse true -split_kv 4 -sliding_window_look_back 16 -g 3 -seq_len_q 10 "
                  "-seq_len_k 20 -num_heads_q 8 -num_heads_kv 2 -head_dim_qk 64 -head_dim_v 32 "
                  "-with-attn-scale false -with-attn-bias true -transBias true",
                  2.0 * 3 * 8 * 10 * 20 * 96}),
    [](const auto& each) { return each.param.name; });

using RocmlirFiles = Analysis;

TEST_F(RocmlirFiles, OldAndNewColumnsFollowOneAnother) {
  write("a.tsv.debug", tabbed(R"(|DataType|OutDataType|Chip|TransA|TransB|G|M|K|N|PerfConfig|TFlops
0|f16|f16|gfx1100|False|False|1|64|32|16|v2:64,64,4,32,16,4,1,1,1|1.5
|DataType|OutDataType|Chip|TransA|TransB|G|M|K|N|PerfConfig|TFlops
0|f16|f16|gfx1100|False|False|1|64|32|16|v2:64,64,4,32,16,4,1,1,1|2.5
DataType|OutDataType|Chip|numCU|numChiplets|TransA|TransB|G|M|K|N|PerfConfig|LDSBankConflict|TFlops
f16|f16|gfx1100|48|1|False|False|1|64|32|16|v2:32,64,4,32,16,4,1,1,1|NaN|2
)"));
  EXPECT_TRUE(contains(ksweep("analyze a.tsv.debug").err, "--compute-units"));
  EXPECT_TRUE(exported("a.tsv.debug")[0]["occupancy"].is_null());
  output("import a.tsv.debug --compute-units 48 -o a.h5");
  const Json trials = exported("a.h5");
  EXPECT_EQ(trials[0]["nPerWave"], 16);
  EXPECT_DOUBLE_EQ(trials[0]["occupancy"], 8.0 / 192);
  // The header that rocMLIR's metrics script needs.
  EXPECT_EQ(
      output("export a.h5 --format tsv.debug-indexed"),
      tabbed(
          R"(|DataType|OutDataType|Chip|numCU|TransA|TransB|G|M|K|N|PerfConfig|LDSBankConflict|TFlops
0|f16|f16|gfx1100|48|False|False|1|64|32|16|v2:64,64,4,32,16,4,1,1,1||2.5
1|f16|f16|gfx1100|48|False|False|1|64|32|16|v2:32,64,4,32,16,4,1,1,1||2
)"));
}

TEST_F(RocmlirFiles, WinnersOfEveryAgeAreReadAndTheLastRowStands) {
  write("a.tsv", tabbed(fmt::format(R"(# Our perfConfigs, for two cards
# arch|testVector|perfConfig
gfx908|{0}|64,64,4,32,32,4,1,1
# arch|numCUs|testVector|perfConfig (full)|TFlops
### Error: no perfConfig applies
gfx942:sramecc+:xnack-|304|{0}|v2:64,64,4,32,32,4,1,1,1|90
gfx942:sramecc+:xnack-|304|{0}1|None|-inf
gfx942:sramecc+:xnack-|304|-t f16 -g 1 -m 8 -k 8 -n 8 -gemmO 8|attn:v1:32,32,32,8,32,32,4,1|1

# arch|numCUs|numChiplets|testVector|perfConfig|TFlops|tuningSpace|commitId|timestamp|durationSec
gfx942:sramecc+:xnack-|304|8|{0}|v2:32,64,4,32,32,4,1,1,1|80|full|abc|2026-01-18T09:00:00Z|1.5
gfx942:sramecc+:xnack-|80|4|{0}|v2:16,64,4,16,32,4,1,1,1|20|full|abc|2026-01-18T09:00:00Z|1.5
)",
                                    kGemmLine)));
  const Finished exporting = ksweep("export a.tsv --format tsv");
  EXPECT_EQ(exporting.out, tabbed(fmt::format(R"({1}gfx908|0|{0}|64,64,4,32,32,4,1,1|
gfx942:sramecc+:xnack-|304|{0}|v2:32,64,4,32,32,4,1,1,1|80
gfx942:sramecc+:xnack-|80|{0}|v2:16,64,4,16,32,4,1,1,1|20
)",
                                              kGemmLine, kWinnersHeader)));
  for (const char* phrase : {"a.tsv:7: it has no perfConfig", "a.tsv:8: an operation that is fused",
                             "a.tsv:11: it replaces"})
    EXPECT_TRUE(contains(exporting.err, phrase));
}

TEST_F(RocmlirFiles, AFileFromASpreadsheetReadsLikeTheOriginal) {
  write("a.tsv.debug",
        tabbed("DataType|Chip|numCU|TransA|TransB|G|M|K|N|PerfConfig|TFlops\n"
               "f16|gfx942|304|True|False|1|64|32|16|v2:64,64,4,32,16,4,1,1,1|1.5\n"));
  write("a.csv",
        "\xEF\xBB\xBFTuning, March;;;;;;;;;;\r\n;;;;;;;;;;\r\n"
        "datatype;Chip;numCU;TransA;TransB;G;M;K;N;PerfConfig;TFlops\r\n"
        "f16; gfx942;304.0;TRUE;FALSE;1;64;32;16;\"v2:64,64,4,32,16,4,1,1,1\";1,5");
  EXPECT_EQ(exported("a.csv"), exported("a.tsv.debug"));
  write("b.csv", fmt::format("\"perfConfig\",\"# arch\",\"testVector\"\nx,gfx908,{}\n", kGemmLine));
  EXPECT_EQ(exported("b.csv")[0]["device"], "gfx908");
}

TEST_F(RocmlirFiles, ABadRowIsNamedAndACutOneIsLeftOut) {
  const std::string good =
      "DataType|Chip|numCU|TransA|G|M|K|N|PerfConfig|TFlops\n"
      "f16|gfx942|304|True|1|64|32|16|x|1.5\n";
  for (const auto& [row, phrase] : std::map<std::string, std::string>{
           {"f16|gfx942|304|True|1|6.5|32|16|x|1", "M must be a whole number"},
           {"f16|gfx942|304|True|1|64|2.000|16|x|1", "K must be a whole number"},
           {"f16|gfx942|many|True|1|64|32|16|x|1", "numCU must be a whole number"},
           {"f16|gfx942|304|maybe|1|64|32|16|x|1", "TransA must be True or False"},
           {"=A1|gfx942|304|True|1|64|32|16|x|1", "DataType must be a plain name"},
           {"f16|gfx942|304|True|1|64|32|16|x|fast", "TFlops must be a speed"},
           {"f16|gfx942|304|True|1|64", "the row ends before its perfConfig"}}) {
    write("a.tsv.debug", tabbed(good + row + "\n"));
    EXPECT_TRUE(refuses("import a.tsv.debug -o a.h5", "a.tsv.debug:3: " + phrase));
  }
  write("a.tsv.debug", tabbed(good + "f16|gfx942|304|Tr"));
  EXPECT_TRUE(contains(ksweep("import a.tsv.debug -o a.h5").err, "cut off"));
  EXPECT_EQ(results("a.h5").size(), 1U);
}

TEST_F(RocmlirFiles, BuiltInFamiliesAreWrittenAsLinesThatGiveTheSameProblems) {
  // Each with a problem that rocMLIR can say, and one that it cannot.
  for (const auto& [family, problems] : std::map<std::string, std::pair<Json, Json>>{
           {"gemm", {{{"trans_b", true}, {"batch", 3}, {"k", 7}}, {{"beta", 1.0}}}},
           {"attention",
            {{{"causal", true}, {"heads_kv", 1}, {"seq_len_k", 9}}, {{"kv_cache", true}}}},
           {"conv",
            {{{"direction", "backward_data"}, {"groups", 4}, {"k", 5}, {"stride_w", 2}},
             {{"spatial_dims", 3}}}}}) {
    MadeUp made(family);
    const Record record = made.add(problems.first, 10);
    made.add(problems.second, 10);
    made.save(path(family + ".h5"));
    const Finished winners = ksweep("export --format tsv " + family + ".h5");
    EXPECT_TRUE(contains(winners.err, "left out 1 row"));
    write("line.txt", std::string(split(split(winners.out, '\n').at(1), '\t').at(2)));
    const Json problem = json("problems line.txt --json").at(0)["problem"];
    for (const auto& [name, value] : problems.first.items())
      EXPECT_EQ(problem[name], value) << name;
    output("export -o a.tsv.debug " + family + ".h5");
    const Json again = exported("a.tsv.debug");
    ASSERT_EQ(again.size(), 1U);
    EXPECT_EQ(again[0]["flops"], record.flops);
    EXPECT_NEAR(again[0]["time_us"], 10, 1e-9);
  }
}

TEST_F(RocmlirFiles, SeveralOperationsShareACsvButNoTuningFile) {
  write("a.tsv",
        tabbed(fmt::format(
            "gfx942|304|{}|=1+1|5\n"
            "gfx942|304|-t f16 -g 1 -seq_len_q 8 -seq_len_k 9 -head_dim_qk 8 -head_dim_v 8|x|6\n",
            kGemmLine)));
  const std::string text = output("export a.tsv");
  const auto lines = split(text, '\n');
  const auto column = [&](std::string_view name) {
    const auto header = split(lines.at(0), ',');
    const auto at = static_cast<std::size_t>(std::ranges::find(header, name) - header.begin());
    return fmt::format("{}/{}", split(lines.at(1), ',').at(at), split(lines.at(2), ',').at(at));
  };
  EXPECT_EQ(column("m"), "30/");
  EXPECT_EQ(column("seq_len_k"), "/9");
  EXPECT_EQ(column("perfConfig"), "'=1+1/x");
  EXPECT_TRUE(refuses("export a.tsv --format tsv", "--family"));
  EXPECT_TRUE(contains(output("export a.tsv --format tsv --family rocmlir_gemm"), "\t'=1+1\t"));
}

}  // namespace
}  // namespace ksweep::test::rocmlir_files_test
