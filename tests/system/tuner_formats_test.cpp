// T1 input, T4 output, and the files that `import` and `simulate` read.

#include <algorithm>

#include "common/json/json.hpp"
#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::tuner_formats_test {
namespace {

Path public_files() { return Path(KSWEEP_SOURCE_DIR) / "../shared/corpus/tuning"; }

class TunerFormats : public System {
 protected:
  TunerFormats() {
    write("cache.json", R"({"device_name": "Card", "kernel_name": "add", "problem_size": 64,
"tune_params_keys": ["block", "scale"], "objective": "time", "cache": {
"1,0.5": {"block": 1, "scale": 0.5, "time": 3.0, "times": [2.5, 3.5], "compile_time": 100},
"2,0.5": {"block": 2, "scale": 0.5, "time": "CompilationFailedConfig"},
"2,1": {"block": 2, "scale": 1, "time": "RuntimeFailedConfig"},
"3,1": {"block": 3, "scale": 1, "time": "InvalidConfig"},
"4,1": {"block": 4, "scale": 1, "time": 0.25}
}})");
  }

  /// Leaves `results.h5` and `out.t4.json`.
  void import_and_export() {
    ASSERT_TRUE(exited(ksweep("import cache.json -o results.h5"), 0));
    ASSERT_TRUE(exited(ksweep("export results.h5 -o out.t4.json"), 0));
  }

  /// Each visited config's block and time.
  std::string simulated(const std::string& file) {
    const Finished finished = ksweep("simulate --strategy grid --json " + file);
    EXPECT_TRUE(exited(finished, 0)) << file;
    const Json steps = Json::parse(finished.out);
    std::vector<std::string> visits;
    for (const Json& config : steps.at("visited"))
      visits.push_back(config.at("block").dump() + ":" + steps["time_us"][visits.size()].dump());
    std::ranges::sort(visits);
    return join(visits, " ");
  }
};

TEST_F(TunerFormats, TheT1ExampleRunsResumesAndReplays) {
  std::filesystem::copy(KSWEEP_SOURCE_DIR "/examples/t1", path("t1"));
  EXPECT_EQ(ksweep("instances t1/blur.json --count").out, "32\n");
  const std::string narrow = "--set block_size_x=64 --set block_size_y=2 --set use_shared=1 ";
  ASSERT_TRUE(exited(ksweep(sweep("t1/blur.json", narrow + "--set rows_per_thread=3")), 0));
  const std::vector<Row> earlier = rows();
  ASSERT_TRUE(exited(ksweep(sweep("t1/blur.json", narrow)), 0));
  EXPECT_EQ(results().describe_counts(), "4 pass");
  expect_kept(earlier, results());

  // Only with the weights in constant memory can the order of the taps matter.
  std::filesystem::remove(path("results.h5"));
  edit("t1/blur.cu", "weights[dy * filter_size + dx]", "weights[use_shared ? dx : dy]");
  ASSERT_TRUE(exited(ksweep(sweep("t1/blur.json", narrow + "--trials 1")), 1));
  EXPECT_EQ(results().describe_counts(), "1 wrong");
  std::filesystem::remove_all(path("t1"));
  const Finished replayed = ksweep("replay results.h5 " + to_hex(rows().at(0).trial.id));
  EXPECT_TRUE(exited(replayed, 1));
  EXPECT_TRUE(contains(replayed.out, "elements of output differ"));
}

TEST_F(TunerFormats, SimulateReadsEachKindOfFileAlike) {
  import_and_export();
  const std::string cache = read_file(path("cache.json"));
  write("cut.json", cache.substr(0, cache.rfind('\n')) + ",\n\"5,1\": {\"blo" + std::string(9, 0));
  write("windows.json", "\xef\xbb\xbf" + cache + "\r\n");
  ASSERT_TRUE(exited(program("gzip -k cache.json cut.json out.t4.json results.h5"), 0));
  const std::string packed = read_file(path("cache.json.gz"));
  write("short.json.gz", packed.substr(0, packed.size() - 4));
  for (const char* file :
       {"cache.json", "cache.json.gz", "cut.json", "cut.json.gz", "windows.json", "short.json.gz",
        "out.t4.json", "out.t4.json.gz", "results.h5", "results.h5.gz"})
    EXPECT_EQ(simulated(file), "1:3000.0 2:null 2:null 4:250.0") << file;
  EXPECT_TRUE(contains(ksweep("simulate cut.json").err, "is cut off after 5 results"));
}

TEST_F(TunerFormats, T4HasWhatItsSchemaRequires) {
  import_and_export();
  const Json file = Json::parse(read_file(path("out.t4.json")));
  EXPECT_EQ(file.at("schema_version"), "1.0.0");
  std::vector<std::string> verdicts;
  for (const Json& result : file.at("results")) {
    EXPECT_TRUE(result.at("configuration").is_object() && result.at("times").is_object());
    EXPECT_EQ(result.at("correctness"), result.at("invalidity") == "correct" ? 1 : 0);
    verdicts.push_back(result.at("invalidity"));
  }
  EXPECT_EQ(join(verdicts, " "), "correct compile runtime constraints correct");
  const Json& first = file["results"][0];
  EXPECT_EQ(first["times"].dump(), R"({"compilation_time":100.0,"runtimes":[2.5,3.5]})");
  EXPECT_EQ(first["measurements"].dump(), R"([{"name":"time","value":3.0,"unit":"ms"}])");
}

TEST_F(TunerFormats, ASweepSurvivesT4) {
  plant("if (BLOCK == 32 && n == 100) __builtin_trap();");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml")), 1));
  const Finished exported = ksweep("export results.h5 -o out.t4.json");
  EXPECT_TRUE(contains(exported.err, "several problems"));
  ASSERT_TRUE(exited(ksweep("import out.t4.json -o again.h5"), 0));
  const Results again = results("again.h5");
  EXPECT_EQ(again.describe_counts(), "3 pass, 1 crash");
  for (const Row& row : rows()) {
    if (row.outcome.status != Status::pass) continue;
    EXPECT_NEAR(again.get(row.trial.id).time_us / row.time_us, 1, 1e-9);
    EXPECT_EQ(again.get(row.trial.id).outcome.samples_us, row.outcome.samples_us);
  }
}

TEST_F(TunerFormats, ImportKeepsDevicesApartAndOverwritesNoOtherResults) {
  write("other.json", read_file(path("cache.json")));
  edit("other.json", "Card", "Other");
  const Finished imported = ksweep("import cache.json other.json cache.json -o results.h5");
  EXPECT_TRUE(contains(imported.err, "left out 5 repeats"));
  EXPECT_EQ(results().rankings().size(), 2U);
  write("broken.json", R"({"cache": {"1": ?}})");
  for (const char* arguments : {"cache.json -o results.h5", "broken.json -o results.h5",
                                "results.h5 -o new.h5", "other.json -o other.json"})
    EXPECT_TRUE(exited(ksweep(std::string("import ") + arguments), 2)) << arguments;
  EXPECT_EQ(results().size(), 10U);
  EXPECT_TRUE(contains(read_file(path("other.json")), "Other"));
  const Finished replayed = ksweep("replay results.h5 " + to_hex(rows().at(1).trial.id));
  EXPECT_TRUE(contains(replayed.err, "no kernel to run"));
}

TEST_F(TunerFormats, T4PassesThePublishedSchema) {
  const Path schema = public_files() / "schema/T4-results-schema.json";
  if (!std::filesystem::exists(schema)) GTEST_SKIP() << "there is no " << schema.string();
  import_and_export();
  const std::string chosen = environment("KSWEEP_TEST_PYTHON");
  const std::string check = shell_quote(chosen.empty() ? "/usr/bin/python3" : chosen) +
                            " -m jsonschema -i out.t4.json " + shell_quote(schema.string());
  EXPECT_TRUE(exited(program(check), 0));
  edit("out.t4.json", "\"compile\"", "\"build_error\"");
  EXPECT_TRUE(exited(program(check), 1));
}

TEST_F(TunerFormats, ThePublicT1FilesHaveTheirKnownCounts) {
  if (!std::filesystem::exists(public_files())) GTEST_SKIP() << "there are no public files";
  for (const auto& [name, count] : {std::pair("convolution", "4362\n"),
                                    {"dedispersion", "11130\n"},
                                    {"gemm", "116928\n"},
                                    {"hotspot", "82984\n"}}) {
    const Path file = public_files() / "t1" / (std::string(name) + "_milo.json");
    EXPECT_EQ(ksweep("instances --count " + shell_quote(file.string())).out, count);
  }
}

}  // namespace
}  // namespace ksweep::test::tuner_formats_test
