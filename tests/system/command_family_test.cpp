// Families that give commands in place of a kernel.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "tests/system/process_tree.hpp"
#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::command_family_test {
namespace {

/// `tool.toml` runs `tool.sh MODE N`, which notes in `calls` the ids of the processes it leaves.
class CommandFamily : public WithTools {
 protected:
  CommandFamily() {
    write("tool.toml", R"toml(name = "tool"
files = "tool.sh"
[problem]
n = 1
[tune]
mode = "pass"
[command.run]
args = ["./tool.sh", "{mode}", "{n}"]
time = { pattern = '^took (\S+) ms', unit = "ms" }
invalid = ['^unsupported', { exit = 77 }]
wrong = '^mismatch'
)toml");
    write("tool.sh", R"sh(#!/bin/sh
[ -e litter ] && exit 9
mkdir -p litter/deep && touch "$TMPDIR/more" && chmod 0 litter
linger() { setsid sleep 600 & echo $! >>"$TOOL_LOG"; sleep 600 & echo $! >>"$TOOL_LOG"; }
case $1 in
  pass) printf 'took 3 ms\r\ntook 1 ms\r\ntook 2 ms' ;;
  crash) echo unsupported; kill -SEGV $$ ;;
  wrapped) echo unsupported; sh -c 'kill -ABRT $$'; exit $? ;;
  fails) echo unsupported; echo "fatal error: no disk"; exit 1 ;;
  hang) echo "waiting for ever"; trap '' TERM; linger; wait ;;
  leaves) linger; echo "took 1 ms" ;;
  silent) ;;
  untimed) echo done ;;
  flood) yes "a line of noise, as a debug build prints them" | head -c 1000000000; printf '\ntook 5 ms\n' ;;
  buried) head -c 50000000 /dev/zero; printf '\nmismatch\n'; yes | head -c 50000000; echo "took 5 ms" ;;
  unsupported) echo unsupported ;;
  skipped) exit 77 ;;
  zero) echo "took 0 ms" ;;
  killed) [ -e "$TOOL_LOG" ] || { : >"$TOOL_LOG"; kill -TERM $$; }; echo "took 1 ms" ;;
  gpu) sleep 0.05; echo "took 1$CUDA_VISIBLE_DEVICES ms" ;;
  sized) [ "$2" -ge 37 ] && echo "mismatch at $2"; echo "took 1 ms" ;;
  *) printf '%s|' "$#" "$@" >"$TOOL_LOG"; echo "took 1 ms" ;;
esac
)sh");
  }

  [[nodiscard]] bool nothing_is_left() const {
    const std::string noted = std::filesystem::exists(path("calls")) ? calls() : "";
    const auto alive = [](std::string_view id) {
      return Member{static_cast<pid_t>(parse_integer(id).value_or(0)), "sleep"}.alive();
    };
    const auto ours = [](const Path& entry) {
      return entry.filename().string().starts_with("ksweep");
    };
    return std::ranges::none_of(words(noted), alive) &&
           std::ranges::none_of(std::filesystem::directory_iterator(path("tmp")), ours);
  }

  void add_build() const {
    edit("tool.toml", "[command.run]", R"toml([command.applies]
args = ["test", "{mode}", "!=", "silent"]
invalid = { exit = 1 }
[command.build]
args = ["sh", "-c", 'echo "$1" >>"$TOOL_LOG"; [ "$1" != crash ] && cp tool.sh built', "sh", "{mode}"]
outputs = "built"
[command.run])toml");
    edit("tool.toml", "./tool.sh", "./built");
  }
};

TEST_F(CommandFamily, EachEndingGetsItsStatusAndLeavesNothing) {
  const std::map<std::string, Status> expected{
      {"pass", Status::pass},       {"crash", Status::crash},        {"wrapped", Status::crash},
      {"fails", Status::crash},     {"hang", Status::timeout},       {"leaves", Status::pass},
      {"silent", Status::wrong},    {"untimed", Status::wrong},      {"zero", Status::pass},
      {"skipped", Status::invalid}, {"unsupported", Status::invalid}};
  std::vector<std::string> modes;
  std::ranges::transform(expected, std::back_inserter(modes), [](auto& e) { return e.first; });
  ASSERT_TRUE(
      exited(ksweep(sweep("tool.toml", "--timeout 3s --set mode=" + join(modes, ",")), 2), 1));
  auto found = rows_by("mode");
  for (const auto& [mode, status] : expected) EXPECT_TRUE(ended_as(found[mode], status));
  EXPECT_EQ(found["pass"].time_us, 2000);
  EXPECT_TRUE(std::isnan(found["zero"].time_us));
  EXPECT_TRUE(contains(found["hang"].outcome.message, "waiting for ever"));
  EXPECT_TRUE(
      contains(found["silent"].outcome.message, "tool.sh printed nothing\n$ ./tool.sh silent 1"));
  EXPECT_TRUE(contains(found["fails"].outcome.message, "status 1: fatal error: no disk\n"));
  EXPECT_GE(words(calls()).size(), 4U);
  EXPECT_TRUE(nothing_is_left());
}

TEST_F(CommandFamily, AGigabyteOfOutputIsReadButNotKept) {
  // No process of the job could hold it.
  ASSERT_TRUE(exited(program("prlimit --data=500000000 ksweep " +
                             sweep("tool.toml", "--timeout 5m --set mode=flood,buried")),
                     1));
  auto found = rows_by("mode");
  EXPECT_EQ(found["flood"].time_us, 5000) << found["flood"].describe();
  EXPECT_TRUE(ended_as(found["buried"], Status::wrong));
  EXPECT_LT(found["buried"].outcome.message.size(), 5000U);
  EXPECT_TRUE(nothing_is_left());
}

TEST_F(CommandFamily, AValueStaysOneArgumentAndStaysText) {
  const std::string value =
      fmt::format("; touch {0} $(touch {0}) 'a  b' {{n}} *", path("x").string());
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--set " + shell_quote("mode=" + value))), 0));
  EXPECT_EQ(calls(), "2|" + value + "|1|");

  std::filesystem::remove(path("calls"));
  ASSERT_TRUE(
      exited(ksweep("replay results.h5 --write-source case " + to_hex(rows().at(0).trial.id)), 0));
  EXPECT_TRUE(exited(program("case/ksweep-trial.sh"), 0));
  EXPECT_EQ(calls(), "2|" + value + "|1|");
  EXPECT_FALSE(std::filesystem::exists(path("x")));
  std::filesystem::permissions(path("case/litter"), std::filesystem::perms::owner_all);
}

TEST_F(CommandFamily, AKilledRankTakesItsToolsAndTheirFilesWithIt) {
  Process job = start(sweep("tool.toml", "--timeout 10m --set mode=hang"));
  ASSERT_TRUE(eventually(
      [&] { return std::filesystem::exists(path("calls")) && words(calls()).size() == 2; }));
  job.signal(SIGKILL);
  job.wait();
  EXPECT_TRUE(eventually([&] { return nothing_is_left(); }));
}

TEST_F(CommandFamily, ABudgetEndsARunningToolAndTheSweepResumes) {
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--set mode=pass")), 0));
  ASSERT_TRUE(
      exited(ksweep(sweep("tool.toml", "--set mode=pass,hang --time 3s --timeout 10m")), 0));
  EXPECT_EQ(rows().size(), 1U);
  EXPECT_TRUE(nothing_is_left());
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--set mode=pass,unsupported")), 0));
  EXPECT_EQ(rows_by("mode").at("pass").run, 0);
  EXPECT_EQ(rows_by("mode").at("unsupported").run, 2);
}

TEST_F(CommandFamily, AToolThatIsStoppedFromOutsideRunsAgain) {
  EXPECT_TRUE(exited(ksweep(sweep("tool.toml", "--set mode=killed")), 0));
}

TEST_F(CommandFamily, EachRankShowsItsToolOnlyItsOwnGpu) {
  use_stand_in_gpus("A,A,A,A");
  set_variable("CUDA_VISIBLE_DEVICES", "1,3");
  edit("tool.toml", "n = 1", "n = { min = 1, max = 40 }");
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--set mode=gpu"), 2), 0));
  const Results all = results();
  std::set<double> times;
  for (const Row& row : rows()) {
    EXPECT_EQ(fmt::format("{}", row.time_us / 1000), "1" + all.worker(row).device.uuid);
    times.insert(row.time_us);
  }
  EXPECT_EQ(times, (std::set{11000.0, 13000.0}));
}

TEST_F(CommandFamily, ABuildServesEveryProblemAndWaitsUntilTheConfigApplies) {
  add_build();
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--set mode=pass,silent,crash --set n=1,2,3")), 1));
  auto found = rows_by("mode");
  EXPECT_TRUE(ended_as(found["pass"], Status::pass));
  EXPECT_TRUE(ended_as(found["silent"], Status::invalid));
  EXPECT_TRUE(ended_as(found["crash"], Status::build_error));
  EXPECT_TRUE(calls() == "pass\ncrash\n" || calls() == "crash\npass\n") << calls();

  // The tool behind a build may have changed, so no later run takes it from a cache.
  std::filesystem::remove(path("calls"));
  ASSERT_TRUE(exited(ksweep("run tool.toml --backend host -o built.h5 --build-only"), 0));
  EXPECT_TRUE(ended_as(rows("built.h5").at(0), Status::built));
  EXPECT_EQ(calls(), "pass\n");
}

TEST_F(CommandFamily, ABuildThatHangsIsEndedWithItsChildren) {
  edit("tool.toml", "[command.run]",
       "[command.build]\nargs = ['./tool.sh', 'hang']\n[command.run]");
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--build-timeout 2s")), 1));
  EXPECT_TRUE(ended_as(rows().at(0), Status::timeout));
  EXPECT_EQ(words(calls()).size(), 2U);
  EXPECT_TRUE(nothing_is_left());
}

TEST_F(CommandFamily, FailuresAreGroupedShrunkAndReplayedFromTheFileAlone) {
  edit("tool.toml", "n = 1", "n = { min = 1, max = 500 }");
  const Finished hunt = ksweep(sweep("tool.toml", "--set mode=sized --strategy hunt --trials 60"));
  ASSERT_TRUE(exited(hunt, 1));
  EXPECT_TRUE(contains(hunt.out, "only when n >"));
  std::filesystem::rename(path("tool.sh"), path("fixed.sh"));
  std::filesystem::remove(path("tool.toml"));
  const std::vector<Row> all = rows();
  const std::string id =
      to_hex(std::ranges::max(all, {}, [](const Row& row) { return row["n"].integer(); }).trial.id);

  const Finished shrunk = ksweep("shrink results.h5 --json " + id);
  ASSERT_TRUE(exited(shrunk, 0));
  EXPECT_EQ(nlohmann::json::parse(shrunk.out).at("problem").dump(), R"({"n":37})");
  EXPECT_TRUE(exited(ksweep("replay results.h5 " + id), 1));
  edit("fixed.sh", "-ge 37", "-ge 999");
  EXPECT_TRUE(exited(ksweep("replay results.h5 --source fixed.sh " + id), 0));
}

TEST_F(CommandFamily, AProgramBesideTheManifestIsFoundAndAChangeInItStopsAResume) {
  edit("tool.toml", "files = \"tool.sh\"\n", "");
  Finished finished = ksweep(sweep("tool.toml"));
  EXPECT_TRUE(exited(finished, 2));
  EXPECT_TRUE(contains(finished.err, "there is no program ./tool.sh"));
  std::filesystem::permissions(path("tool.sh"), std::filesystem::perms::owner_all);
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml")), 0));

  edit("tool.sh", "case", "\ncase");
  finished = ksweep(sweep("tool.toml", "--set n=2"));
  EXPECT_TRUE(exited(finished, 2));
  EXPECT_TRUE(contains(finished.err, "--allow-changed"));
}

TEST_F(CommandFamily, AMistakeInTheManifestIsNamedWithItsLine) {
  const std::string good = read_file(path("tool.toml"));
  for (const auto& [from, to, cause] : std::vector<std::array<std::string, 3>>{
           {"{mode}", "{mood}", "tool.toml:8: "},
           {"{mode}", "{mode", "tool.toml:8: a brace"},
           {"{mode}", "-{[1, 2]}", "a list must be a whole argument"},
           {"{mode}", "{$KSWEEP_NOT_SET}", "tool.toml:8: the variable KSWEEP_NOT_SET is not set"},
           {R"(["./tool.sh", "{mode}", "{n}"])", R"("./tool.sh {mode}")", "list the words"},
           {"./tool.sh", "no-such-tool", "there is no program no-such-tool in the PATH"},
           {"'^mismatch'", "'(mismatch'", "tool.toml:11: not a valid pattern"},
           {"exit = 77", "exit = 139", "tool.toml:10: 126 to 192"},
           {"unit = \"ms\"", "unit = \"h\"", "tool.toml:9: the unit is one of"}}) {
    write("tool.toml", good);
    edit("tool.toml", from, to);
    const Finished finished = ksweep(sweep("tool.toml"));
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, cause));
    EXPECT_FALSE(std::filesystem::exists(path("results.h5")));
  }
}

}  // namespace
}  // namespace ksweep::test::command_family_test
