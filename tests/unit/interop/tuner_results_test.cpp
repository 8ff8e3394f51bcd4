#include <algorithm>

#include "common/support/text.hpp"
#include "interop/import.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::interop::tuner_results_test {
namespace {

constexpr const char* kCache = R"({"device_name": "Card", "kernel_name": "add",
"problem_size": [64, 8], "tune_params_keys": ["block", "type"], "objective": "time", "cache": {
"32,a": {"type": "a", "block": 32, "time": 0.5, "times": [0.25, 0.75], "compile_time": 200},
"64,a": {"block": 64, "type": "a", "time": "CompilationFailedConfig", "power": {"mean": NaN}},
"96,a": {"block": 96, "type": "a", "__error__": "RuntimeFailedConfig", "energy": -Infinity},
"32,}": {"block": 32, "type": "}", "GFLOP/s": "InvalidConfig"},
"16,a": {"block": 16, "type": "a", "time": 1e+20}
}})";

struct Read {
  Results results;
  std::string warnings;
};

Read read(const std::string& text) {
  ImportedResults recorded;
  read_tuner_results({{"runs.json", text}, 0}, recorded);
  Results results = recorded.take("", "");
  return {std::move(results), join(recorded.warnings, "\n")};
}

std::string t4(const std::string& metadata, const std::string& result) {
  return R"({"metadata": {)" + metadata + R"(}, "results": [{"configuration": {"block": "32"},)" +
         result + "}]}";
}

TEST(TunerResults, ACacheGivesTimesAndEachKindOfFailure) {
  const auto [results, warnings] = read(kCache);
  EXPECT_EQ(results.describe_counts(), "1 pass, 1 invalid, 1 build_error, 2 crash");
  const Record first = results.at(0);
  EXPECT_EQ(first.family, "add");
  EXPECT_EQ(first.trial.problem, (Point{64, 8}));
  EXPECT_EQ(first.trial.config, (Point{32, "a"}));
  EXPECT_EQ(first.time_us, 500);
  EXPECT_EQ(first.outcome.samples_us, (std::vector<float>{250, 750}));
  EXPECT_EQ(first.build_s, 0.2);
  EXPECT_EQ(results.worker(first).device.name, "Card");
  EXPECT_EQ(warnings, "");
}

TEST(TunerResults, ACacheThatIsCutAnywhereKeepsItsWholeEntries) {
  const std::string text = kCache;
  std::vector<std::size_t> ends;
  for (const std::string last : {"200}", "NaN}}", "Infinity}", "InvalidConfig\"}", "1e+20}"})
    ends.push_back(text.find(last) + last.size());
  for (std::size_t size = 1; size < text.size(); ++size) {
    const auto whole = std::ranges::upper_bound(ends, size) - ends.begin();
    if (whole == 0) {
      EXPECT_TRUE(fails_with("runs.json: ", [&] { read(text.substr(0, size)); })) << size;
      continue;
    }
    const auto [results, warnings] = read(text.substr(0, size));
    ASSERT_EQ(std::ssize(results), whole) << size;
    ASSERT_TRUE(contains(warnings, "is cut off"));
  }
}

TEST(TunerResults, DamageInTheMiddleIsAnError) {
  EXPECT_TRUE(fails_with("line 4", [] { read(replaced(kCache, R"("64,a":)", "?")); }));
  EXPECT_TRUE(fails_with("result 3: 'block' is missing",
                         [] { read(replaced(kCache, R"("block": 96,)", "")); }));
  EXPECT_TRUE(fails_with("neither the 'cache'", [] { read(R"({"ConfigurationSpace": {}})"); }));
  EXPECT_TRUE(fails_with("neither the 'cache'", [] { read("[1]"); }));
}

TEST(TunerResults, NestingThatWouldOverflowTheStackIsRefused) {
  // The parser copies the first member, recursively, when it adds the second.
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  EXPECT_TRUE(fails_with("runs.json: nested more than 100 deep",
                         [&] { read(R"({"a": )" + deep + R"(, "b": 1, "cache": {}})"); }));
}

TEST(TunerResults, AnotherObjectiveIsNamed) {
  EXPECT_TRUE(contains(read(replaced(kCache, R"(: "time")", R"(: ["time", "energy"])")).warnings,
                       "its objective energy is not read"));
}

TEST(TunerResults, T4TimesHaveTheirOwnUnitOrTheFiles) {
  const std::string timed = R"("measurements": [{"name": "time", "value": 2, "unit": ""}])";
  const auto time_us = [](const std::string& text) { return read(text).results.at(0).time_us; };
  EXPECT_EQ(time_us(t4(R"("timeunit": "miliseconds")", timed)), 2000);
  EXPECT_EQ(time_us(t4(R"("timeunit": "microseconds")", timed)), 2);
  EXPECT_EQ(time_us(t4("", replaced(timed, R"("")", R"("s")"))), 2e6);
  EXPECT_EQ(time_us(t4("", replaced(timed, "2", R"("2.5")"))), 2500);
  EXPECT_EQ(time_us(t4("", R"("times": {"runtimes": [1, 2]})")), 1500);
  EXPECT_TRUE(fails_with("unit of time 'days'", [&] { read(t4(R"("timeunit": "days")", timed)); }));
}

TEST(TunerResults, TheT4ObjectivesUnitAlsoServesTheOtherTimes) {
  const std::string result = R"("objectives": ["Span"], "times": {"runtimes": [1, 3]},
      "measurements": [{"name": "Energy", "value": 9, "unit": "J"},
                       {"name": "Span", "value": 2, "unit": "UNIT"}])";
  for (const auto& [unit, us] : {std::pair("Nanoseconds", 1e-3),
                                 {"Microseconds", 1},
                                 {"µs", 1},
                                 {"msec", 1e3},
                                 {"Seconds", 1e6}}) {
    const auto [results, warnings] = read(t4("", replaced(result, "UNIT", unit)));
    EXPECT_DOUBLE_EQ(results.at(0).time_us, 2 * us) << unit;
    EXPECT_FLOAT_EQ(results.at(0).outcome.samples_us.at(1), static_cast<float>(3 * us)) << unit;
    EXPECT_EQ(warnings, "");
  }
}

TEST(TunerResults, T4SamplesTakeTheUnitOfAnyMeasuredTime) {
  const std::string result = R"("times": {"runtimes": [1, 3]},
      "measurements": [{"name": "Overhead", "value": 9, "unit": "Microseconds"}])";
  EXPECT_EQ(read(t4("", result)).results.at(0).time_us, 2);
}

TEST(TunerResults, AT4ResultThatIsNotCorrectIsWrong) {
  for (const char* result : {R"("correctness": 0)", R"("correctness": false)"})
    EXPECT_EQ(read(t4("", result)).results.describe_counts(), "1 wrong");
}

TEST(TunerResults, T4FailuresHaveNoTime) {
  for (const auto& [word, status] : {std::pair("compile", Status::build_error),
                                     {"runtime", Status::crash},
                                     {"timeout", Status::timeout},
                                     {"correctness", Status::wrong},
                                     {"constraints", Status::invalid}}) {
    const std::string rest = R"(", "correctness": 1, "times": {"runtimes": [1]})";
    const Record record = read(t4("", R"("invalidity": ")" + (word + rest))).results.at(0);
    EXPECT_EQ(record.outcome.status, status);
    EXPECT_TRUE(std::isnan(record.time_us));
  }
  EXPECT_EQ(read(t4("", R"("invalidity": "correct",
                "measurements": [{"name": "time", "value": "RuntimeFailedConfig"}])"))
                .results.describe_counts(),
            "1 crash");
}

TEST(TunerResults, KttsValuesAreNumbers) {
  const std::string result = R"("invalidity": "correct")";
  const Results results = read(t4(R"("autotuner": "KTT", "device": "Card")", result)).results;
  EXPECT_EQ(results.at(0).trial.config, Point{32});
  EXPECT_EQ(results.worker(results.at(0)).device.name, "Card");
  EXPECT_EQ(read(t4("", result)).results.at(0).trial.config, Point{"32"});
}

}  // namespace
}  // namespace ksweep::interop::tuner_results_test
