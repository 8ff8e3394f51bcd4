// The variables and files that a command family names: a change stops a resume, and no variable's
// value is kept or shown.

#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "common/device/tool_identity.hpp"
#include "common/support/hash.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::command_inputs_test {
namespace {

constexpr const char* kSecret = "hf_FAKE_SECRET_123";

class CommandInputs : public WithTools {
 protected:
  CommandInputs() { write("bench.sh", "echo time: 1\n"); }

  void write_manifest(const std::string& run, const std::string& tables = "") const {
    write("tool.toml", R"toml(name = "tool"
[problem]
n = 1
[tune]
T = [1, 2]
)toml" + tables + R"toml(
[command.run]
time = { pattern = '^time: (\S+)', unit = "us" }
wrong = '^mismatch.{0,12}'
)toml" + run);
  }

  void start_afresh(const std::string& options = "") {
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(exited(ksweep(sweep("tool.toml", options)), 0));
    ASSERT_TRUE(exited(ksweep(sweep("tool.toml", options)), 0));
  }

  void expect_changed(const std::string& name) {
    const Finished finished = ksweep(sweep("tool.toml"));
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, "cannot resume, since " + name + " has changed"));
  }

  /// In every file under the workspace, which also holds all that the commands have printed.
  void expect_nowhere(const std::string& text) const {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path(""))) {
      if (!entry.is_regular_file()) continue;
      EXPECT_EQ(read_file(entry.path()).find(text), std::string::npos) << entry.path();
    }
  }
};

TEST_F(CommandInputs, AChangedVariableStopsAResume) {
  for (const char* run : {R"(args = ["sh", "{manifest_dir}/bench.sh", "{T}", "{$MODE}"])",
                          "args = ['echo', 'time: 1']\nenv = { OPTIONS = '-m {$MODE}' }",
                          R"(args = ["sh", "-c", "echo time: 1 ${{MODE}}"])"}) {
    SCOPED_TRACE(run);
    write_manifest(run);
    set_variable("MODE", "safe");
    start_afresh();
    set_variable("MODE", "fast");
    expect_changed("{$MODE}");
  }
  EXPECT_TRUE(exited(ksweep(sweep("tool.toml", "--allow-changed")), 0));
  EXPECT_TRUE(exited(ksweep(sweep("tool.toml")), 0));
}

TEST_F(CommandInputs, AVariablesHashDiffersFromFileToFile) {
  write_manifest("args = ['echo', 'time: 1', '{$MODE}']");
  set_variable("MODE", "safe");
  start_afresh();
  const std::string first = results().runs().at(0).workers.at(0).toolchain;
  start_afresh();
  EXPECT_NE(results().runs().at(0).workers.at(0).toolchain, first);
}

TEST_F(CommandInputs, AChangedFileStopsAResumeHoweverItIsNamed) {
  set_variable("FOLDER", path("my data"));
  for (const auto& [run, file] : std::vector<std::pair<std::string, std::string>>{
           {R"(args = ["sh", "{manifest_dir}/bench.sh", "{T}"])", "bench.sh"},
           {R"(args = ["sh", "-c", "sh {manifest_dir}/bench.sh {T} 2>&1"])", "bench.sh"},
           {R"(args = ["sh", "-c", "cd '{manifest_dir}' && sh bench.sh"])", "bench.sh"},
           {R"(args = ["echo", "time: 1", "--in={manifest_dir}/my data/a"])", "my data/a"},
           {R"(args = ["echo", "time: 1", "{$FOLDER}/a"])", "my data/a"},
           {R"(args = ["echo", "time: 1", "{manifest_dir}/{T}.bin"])", "2.bin"},
           {R"(args = ["echo", "time: 1", "{manifest_dir}/case{T}.bin"])", "case7.bin"},
           {R"(args = ["sh", "-c", 'sh "$FOLDER"/a'])", "my data/a"},
           {R"(args = ["sh", "-c", "sh {manifest_dir}/bench.sh"])", "bench.sh"},
           {R"(args = ["sh", "-c", "echo time: 1; : $FOLDER/a"])", "my data/a"},
           {R"(args = ["sh", "-c", "sh -c 'sh <{manifest_dir}/bench.sh'"])", "bench.sh"},
           {"args = ['echo', 'time: 1']\nenv = { LIBS = '/absent:{manifest_dir}/a.so' }",
            "a.so"}}) {
    SCOPED_TRACE(run);
    write_manifest(run);
    write(file, "echo time: 1\n");
    start_afresh();
    write(file, "echo time: 2\n");
    expect_changed(file);
  }
}

TEST_F(CommandInputs, AChangedFileUnderANamedFolderStopsAResume) {
  for (const auto& [argument, file, name] : std::vector<std::array<std::string, 3>>{
           {"--data={manifest_dir}/data", "data/deep/a.bin", "data/"},
           {"-I{manifest_dir}/include", "include/deep/a.h", "include/"}}) {
    write_manifest("args = ['echo', 'time: 1', '" + argument + "']");
    write(file, "first");
    start_afresh();
    write(file, "other");
    expect_changed(name);
  }
}

TEST_F(CommandInputs, AChangedSourceThatIsOnlyMentionedStopsAResume) {
  const std::string python = "'python3', '-m', 'pack.main']\nenv.PYTHONPATH = '{manifest_dir}'";
  const std::string make = "'make', '-C', '{manifest_dir}', 'all']";
  write("pack/main.py", "import helper\n");
  write("Makefile", "all: $(wildcard src/*.cu)\n");
  for (const auto& [command, file] :
       std::vector<std::pair<std::string, std::string>>{{python, "helper.py"},
                                                        {python, "pack/main.py"},
                                                        {make, "src/a.cu"},
                                                        {make, "Makefile"}}) {
    SCOPED_TRACE(file);
    write_manifest("args = ['sh', '-c', 'echo time: 1', " + command);
    if (!std::filesystem::exists(path(file))) write(file, "first");
    start_afresh();
    for (const char* other : {"all.log", "main.csv", "helper.html", "plot.py"}) write(other, file);
    EXPECT_TRUE(exited(ksweep(sweep("tool.toml")), 0));
    write(file, "other");
    expect_changed(file);
  }
}

TEST_F(CommandInputs, AChangedProgramStopsAResumeThoughAnotherStartsIt) {
  write_manifest("args = ['timeout', '60', 'bench']");
  write("bin/bench", "#!/bin/sh\necho time: 1\n");
  std::filesystem::permissions(path("bin/bench"), std::filesystem::perms::owner_all);
  start_afresh();
  write("bin/bench", "#!/bin/sh\necho time: 2\n");
  expect_changed("bin/bench");
}

TEST_F(CommandInputs, AResultFileInANamedFolderIsNoInput) {
  write_manifest("args = ['echo', 'time: 1', '{manifest_dir}/data']");
  write("data/a.bin", "first");
  for (int start = 0; start < 3; ++start)
    EXPECT_TRUE(exited(ksweep("run tool.toml --backend host -o data/a.h5"), 0));
}

TEST_F(CommandInputs, OutputsAndWhatTheManifestExemptsMayChange) {
  write_manifest(
      R"(args = ["sh", "-c", "date +%N >>{manifest_dir}/log; echo time: 1", "{$TOKEN}", "{manifest_dir}/state"])",
      "[command]\nmay_change = ['$TOKEN', 'stat*']");
  set_variable("TOKEN", "first");
  write("state", "first");
  start_afresh();
  set_variable("TOKEN", "second");
  write("state", "second");
  EXPECT_TRUE(exited(ksweep(sweep("tool.toml")), 0));
}

TEST_F(CommandInputs, AFileOfTheFirstReleaseResumesWhileItsProgramsStayTheSame) {
  write_manifest("args = ['bench', '{$MODE}']");
  write("bin/bench", "#!/bin/sh\necho time: 1\n");
  std::filesystem::permissions(path("bin/bench"), std::filesystem::perms::owner_all);
  set_variable("MODE", "safe");
  start_afresh();
  struct stat facts{};
  ASSERT_EQ(stat(path("bin/bench").c_str(), &facts), 0);
  const Results made = results();
  RunInfo run = made.runs().at(0);
  std::string& toolchain = run.workers.at(0).toolchain;
  toolchain = toolchain.substr(0, toolchain.find(kHashesFollow)) +
              fmt::format("; bench ({} bytes, changed at {})", facts.st_size, facts.st_mtime);
  Results old;
  old.add(run);
  for (std::size_t row = 0; row < made.size(); ++row) old.add(made.at(row));
  write_result_file(old, path("results.h5"), "results.h5");

  const Finished resumed = ksweep(sweep("tool.toml", "--set T=1,2,3"));
  EXPECT_TRUE(exited(resumed, 0));
  EXPECT_TRUE(contains(resumed.err, "only the programs were compared"));
  EXPECT_EQ(rows_by("T")["1"].run, 0);
  EXPECT_EQ(rows_by("T")["3"].run, 1);
  write("bin/bench", "#!/bin/sh\necho time: 22\n");
  expect_changed("a program that a step starts");
}

TEST_F(CommandInputs, AFailedCommandIsShownWithTheNamesOfItsVariables) {
  write_manifest("args = ['sh', '-c', 'exit 3']\nenv = { HF_TOKEN = '{$HF_TOKEN}' }");
  set_variable("HF_TOKEN", kSecret);
  const Finished finished = ksweep(sweep("tool.toml", "--junit a.xml"));
  ASSERT_TRUE(exited(finished, 1));
  EXPECT_TRUE(
      contains(rows().at(0).outcome.message, R"($ env HF_TOKEN="$HF_TOKEN" sh -c 'exit 3')"));
  const std::string id = to_hex(rows().at(0).trial.id);
  EXPECT_TRUE(exited(ksweep("report results.h5 -o a.html"), 0));
  EXPECT_TRUE(exited(ksweep("export results.h5 -o a.csv"), 0));
  EXPECT_TRUE(exited(ksweep("replay results.h5 " + id), 1));
  EXPECT_TRUE(exited(ksweep("replay results.h5 --write-source case " + id), 0));
  EXPECT_TRUE(exited(program("case/ksweep-trial.sh"), 3));
  expect_nowhere("SECRET_1");
}

TEST_F(CommandInputs, WhatAToolEchoesIsKeptWithoutTheValues) {
  write("bench.sh", R"sh(case $1 in
  1) echo "error: bad token $2, or $INHERITED"; env; exit 1 ;;
  2) echo "mismatch $2" ;;
  3) echo "time: $2" ;;
  4) printf %s "$2"; head -c 1986 /dev/zero | tr '\0' .; exit 1 ;;
  5) echo "waiting with $2"; sleep 600 ;;
  6) echo "time: 1.5" ;;
  7) touch "$TOOL_LOG"; sleep 600 ;;
esac
)sh");
  write_manifest(R"(args = ["sh", "{manifest_dir}/bench.sh", "{T}", "{$HF_TOKEN}", "{$ONE}"])");
  set_variable("HF_TOKEN", kSecret);
  set_variable("INHERITED", "an0ther_FAKE_value");
  set_variable("ONE", "1");
  Process job = start(sweep("tool.toml", "--timeout 2s --set T=1,2,3,4,5,6,7"));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path("calls")); }));
  job.signal(SIGKILL);
  job.wait();
  ASSERT_TRUE(std::filesystem::exists(path("results.h5.journal")));
  auto found = rows_by("T");
  EXPECT_TRUE(
      contains(found["1"].outcome.message, "status 1: error: bad token $HF_TOKEN, or $INHERITED"));
  EXPECT_TRUE(contains(found["2"].outcome.message, "printed: mismatch $HF_TOKEN\n"));
  EXPECT_TRUE(contains(found["3"].outcome.message, "no number: $HF_TOKEN"));
  EXPECT_TRUE(contains(found["4"].outcome.message, "\n$HF_TOKEN..."));
  EXPECT_TRUE(contains(found["5"].outcome.message, "waiting with $HF_TOKEN"));
  EXPECT_EQ(found["6"].time_us, 1.5);
  expect_nowhere("FAKE");
}

TEST_F(CommandInputs, APartOfAValueIsNotKeptEither) {
  write_manifest(R"(args = ["sh", "-c", "echo $LOGIN | cut -d/ -f2; exit 3"])");
  set_variable("LOGIN", "me/FAKEpw12345/x");
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml")), 1));
  EXPECT_TRUE(rows().at(0).outcome.message.ends_with("\n$LOGIN"));
  expect_nowhere("FAKE");
}

TEST_F(CommandInputs, AListedValueNamesTheVariableThatItHolds) {
  write_manifest(
      R"(args = ["sh", "-c", 'test "$1" = "$HF_TOKEN/a" && echo time: 1', "sh", "{instance}"])",
      "[command.list]\nargs = ['echo', '{$HF_TOKEN}/a']");
  set_variable("HF_TOKEN", kSecret);
  start_afresh();
  EXPECT_EQ(rows().at(0)["instance"], "{$HF_TOKEN}/a");
  expect_nowhere("FAKE");
}

}  // namespace
}  // namespace ksweep::test::command_inputs_test
