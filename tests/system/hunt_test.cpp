// Finding failures, and what a user does with them: groups, replay and shrink.

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::hunt_test {
namespace {

using Json = nlohmann::ordered_json;

/// `twice` with a known smallest failing case: n = 33 with BLOCK = 16 and `fast`. Below it lies a
/// crash, which is another kind of failure.
class Hunting : public System {
 protected:
  Hunting() {
    edit("kernel.toml", "n = [100, 257]",
         "n = { min = 1, max = 3000 }\nfast = [false, true]\nunused = [false, true]");
    edit("kernel.toml", "BLOCK = [32, 64]", "BLOCK = [16, 32, 64]");
    edit("kernel.toml", R"x("i32(n)"])x", R"x("i32(n)", "i32(fast)"])x");
    edit("twice.hip", "int n) {", "int n, int fast) {");
    edit("twice.hip", "  if (i < n)",
         std::string(kBug) + "  if (n == 17 && BLOCK == 16) __builtin_trap();\n  if (i < n)");
    set_variable("PATH", (install_prefix() / "bin").string() + ":" + environment("PATH"));
  }

  static constexpr std::string_view kBug =
      "  if (fast && n > BLOCK && n % BLOCK == 1 && i == n - 1) return;\n";

  /// Sweeps one large failing trial, and gives its id.
  std::string one_failure() {
    EXPECT_TRUE(exited(
        ksweep(sweep("kernel.toml", "--set n=2049 --set fast=1 --set unused=1 --set BLOCK=64")),
        1));
    return to_hex(rows().at(0).trial.id);
  }
};

TEST_F(Hunting, AKnownSmallestCaseIsFoundExactlyFromTheFileAlone) {
  const std::string id = one_failure();
  for (const char* name : {"kernel.toml", "twice.hip", "factor.h"})
    std::filesystem::remove(path(name));
  const Finished shrunk = ksweep("shrink results.h5 --json " + id);
  ASSERT_TRUE(exited(shrunk, 0));
  const Json json = Json::parse(shrunk.out);
  EXPECT_EQ(json.at("problem").dump(), R"({"n":33,"fast":true,"unused":false})");
  EXPECT_EQ(json.at("config").dump(), R"({"BLOCK":16})");
  EXPECT_TRUE(json.at("smallest").get<bool>());

  const Finished replayed = program(json.at("command").get<std::string>());
  EXPECT_TRUE(exited(replayed, 1));
  EXPECT_TRUE(contains(replayed.out, "1 of 33 elements of y differ, 1 never written"));
}

TEST_F(Hunting, AFixIsConfirmedOnTheSourceThatWasWrittenOut) {
  const std::string id = one_failure();
  const std::string replay = "replay results.h5 " + id;
  ASSERT_TRUE(exited(ksweep(replay + " --write-source case"), 0));
  EXPECT_TRUE(contains(read_file(path("case/twice.hip")), "#define BLOCK 64"));
  EXPECT_TRUE(contains(read_file(path("case/factor.h")), "kFactor = 2"));
  EXPECT_TRUE(exited(ksweep(replay + " --source case"), 1));
  EXPECT_TRUE(exited(ksweep(replay + " --source case --set BLOCK=16 --set n=34"), 0));

  for (const char* source : {"case/twice.hip", "twice.hip"}) {
    edit(source, std::string(kBug), "");
    EXPECT_TRUE(exited(ksweep(replay + " --source " + source), 0));
  }
  EXPECT_TRUE(exited(ksweep("shrink results.h5 --source case " + id), 1));
  EXPECT_TRUE(exited(ksweep(replay), 1));
  for (const char* mistake : {" --write-source case", " --source absent.hip", " --source cache",
                              " --set m=1", " --set n"})
    EXPECT_TRUE(exited(ksweep(replay + mistake), 2)) << mistake;
  EXPECT_FALSE(contains(read_file(path("case/twice.hip")), std::string(kBug)));
}

TEST_F(Hunting, AHuntNamesTheConditionsShrinksAndReports) {
  const Finished job = ksweep(
      sweep("kernel.toml",
            "--strategy hunt --trials 400 --max-flops 1000 --samples 1 --shrink --junit 'a&b.xml'"),
      2);
  ASSERT_TRUE(exited(job, 1));
  const Results all = results();
  EXPECT_TRUE(
      std::ranges::all_of(rows(), [](const Row& row) { return row["n"].integer() <= 1000; }));
  EXPECT_TRUE(contains(job.out, "only when n % BLOCK == 1 and fast and n > 32\n"));
  EXPECT_TRUE(contains(job.out, "only when n == 17"));
  EXPECT_TRUE(contains(job.out, ": n=33 fast=true unused=false BLOCK=16\n"));
  EXPECT_TRUE(contains(job.out, "\n  n=1024..3000\n"));
  EXPECT_TRUE(contains(job.out, fmt::format("\nPassed: {}, Invalid: 0, Failed: {}\n",
                                            all.count(Status::pass), all.failures())));

  write("count.py", R"py(import sys, xml.etree.ElementTree as tree
suite = tree.parse("a&b.xml").find("testsuite")
print(suite.get("tests"), len(suite.findall("testcase")), len(suite.findall("testcase/failure")), "ksweep replay" in suite.find("testcase/failure").text)
)py");
  EXPECT_EQ(program("python3 count.py").out, fmt::format("400 400 {} True\n", all.failures()));
  EXPECT_TRUE(exited(ksweep("show results.h5 --junit ./results.h5"), 2));
  EXPECT_TRUE(exited(ksweep(sweep("kernel.toml", "--junit absent/report.xml")), 2));
  EXPECT_EQ(results().runs().size(), 1U);
}

TEST_F(Hunting, PairsThatNoTrialHadAreListed) {
  ASSERT_TRUE(exited(
      ksweep(sweep("kernel.toml", "--set n=2 --set BLOCK=32,64,2048 --strategy grid --trials 5")),
      0));
  const Json json = Json::parse(ksweep("show results.h5 --json").out).at("never_reached");
  EXPECT_EQ(json.dump(),
            R"({"values":[],"pairs":["fast=true with unused=true","fast=true with BLOCK=64"]})");
}

TEST_F(Hunting, WhatCannotFitIsNotDealtAndEndsTheHunt) {
  write("huge.toml", "kernel = 'kernel.toml'\nproblem.n = { min = '2 ** 38', max = '2 ** 39' }\n");
  edit("kernel.toml", R"x("i32(n)", "i32(fast)")x", R"x("i32(1)", "i32(fast)")x");
  edit("kernel.toml", "ceil_div(n, BLOCK)", "1");
  const Finished job =
      ksweep(sweep("huge.toml", "--strategy hunt --time 1h --junit report.xml"), 2);
  EXPECT_TRUE(exited(job, 1));
  EXPECT_TRUE(contains(job.err, "gave up sampling"));
  EXPECT_TRUE(contains(job.err, "the commonest cause: checking it needs"));
  EXPECT_TRUE(contains(read_file(path("report.xml")), "failures=\"1\""));
  EXPECT_TRUE(std::ranges::all_of(
      rows(), [](const Row& row) { return row.rank == 0 && row.finished_s == 0; }));
}

using Flaky = System;

TEST_F(Flaky, AFailureThatAFreshExecutorDoesNotRepeatIsMarkedAndStays) {
  plant(R"(if (n == 1 && mkdir("crashed", 0777) == 0) __builtin_trap();
           if (n == 2 && mkdir("strayed", 0777) == 0) y[n] = 0;
           if (n == 3) y[n] = 0;
           static bool worn;
           worn = worn || n == 4;
           if (n == 5 && worn) y[n] = 0;)");
  const Finished job = ksweep(sweep("kernel.toml", "--set n=1,2,3,4,5 --set BLOCK=32"));
  ASSERT_TRUE(exited(job, 1));
  EXPECT_EQ(results().describe_counts(), "1 pass, 1 crash, 3 wrong");
  for (const Row& row : rows())
    EXPECT_EQ(row.outcome.flaky, row["n"] != 3 && row["n"] != 4) << row.describe();
  EXPECT_TRUE(contains(job.out, "3 x wrong (2 flaky), such as n=3 "));
  const Finished replayed = ksweep("replay results.h5 " + to_hex(rows().at(0).trial.id));
  EXPECT_TRUE(exited(replayed, 0));
  EXPECT_TRUE(contains(replayed.out, "flaky and not fixed"));
}

}  // namespace
}  // namespace ksweep::test::hunt_test
