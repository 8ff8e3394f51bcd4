// A winner is never a pass of older code, or a config that the sweep leaves out.

#include <ksweep/runtime.hpp>

#include "common/support/hash.hpp"
#include "tests/system/analysis_fixture.hpp"

namespace ksweep::test::stale_test {
namespace {

class Stale : public System {
 protected:
  /// A command family whose config `T` takes `T` microseconds.
  void write_timed_command() const {
    write("kernel.toml", R"toml(name = "c"
[problem]
n = 1
[tune]
T = [1, 2, 3]
[command.run]
args = ["sh", "-c", "echo correct; echo time: {T}"]
time = { pattern = '^time: (\S+)', unit = "us" }
pass = '^correct'
wrong = '^mismatch.*'
)toml");
  }

  /// A family that is right only if `D` is the integer 2.
  void write_division(const std::string& values) const {
    write("kernel.toml", "tune.D = { values = '" + values + R"toml(' }
name = "k"
source = "k.hip"
buffers.y = { type = "f32", size = 4, role = "out" }
launch = [{ entry = "k", grid = [1], block = [4], args = ["y"] }]
reference = [{ entry = "r", grid = [1], block = [4], args = ["y"] }]
)toml");
    write("k.hip", R"hip(
extern "C" __global__ void k(float* y) { y[threadIdx.x] = 1 / D == 0 ? 7 : 8; }
extern "C" __global__ void r(float* y) { y[threadIdx.x] = 7; }
)hip");
  }

  /// The configs of the winners, as the file gives them.
  [[nodiscard]] std::string winners() const {
    const Results all = results();
    std::string text;
    for (const ProblemRanking& ranking : all.rankings()) {
      if (const auto winner = all.winner(ranking)) {
        const Record record = all.get(winner->id);
        text += describe(all.family(record).config_names, record.trial.config) + ";";
      }
    }
    return text;
  }
};

TEST_F(Stale, APassOfAnOlderSourceIsRunAgain) {
  const std::string command = sweep("kernel.toml", "--samples 3 --set n=100 --set BLOCK=64");
  ASSERT_TRUE(exited(ksweep(command), 0));
  edit("factor.h", "2", "3");
  EXPECT_TRUE(exited(ksweep(command + " --allow-changed --junit a.xml"), 1));
  EXPECT_EQ(results().describe_counts(), "1 wrong");
  EXPECT_TRUE(contains(read_file(path("a.xml")), "<failure"));
  EXPECT_TRUE(contains(ksweep("library build results.h5 -o library").err, "has no winner"));
}

TEST_F(Stale, AnOutdatedTrialStaysInTheFileButWinsNothing) {
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3 --set n=100 --set BLOCK=32")), 0));
  const TrialId old = rows().front().trial.id;
  edit("factor.h", "2", "3");
  const std::string other = sweep("kernel.toml", "--samples 3 --set n=257 --set BLOCK=32");
  ASSERT_TRUE(exited(ksweep(other + " --allow-changed"), 1));
  EXPECT_EQ(results().describe_counts(), "1 wrong, 1 outdated");
  EXPECT_EQ(winners(), "");
  EXPECT_TRUE(contains(ksweep("export results.h5 --format csv").out, to_hex(old)));
  EXPECT_TRUE(exited(ksweep("replay results.h5 " + to_hex(old)), 0));

  // With its source back, it counts again.
  edit("factor.h", "3", "2");
  ASSERT_TRUE(exited(ksweep(other + " --allow-changed"), 0));
  EXPECT_EQ(results().describe_counts(), "2 pass");
  EXPECT_EQ(results().run_of(old), 0);
}

TEST_F(Stale, OnlyAChangeThatCanDecideATrialOutdatesIt) {
  const std::string command = sweep("kernel.toml", "--samples 3 --set BLOCK=32 --allow-changed");
  ASSERT_TRUE(exited(ksweep(command), 0));
  const std::vector<Row> first = rows();
  edit("kernel.toml", "n = [100, 257]", "n = [100, 257, 300]  # One more.");
  ASSERT_TRUE(exited(ksweep(command), 0));
  expect_kept(first, results());

  edit("kernel.toml", "ceil_div(n, BLOCK)", "n // BLOCK");
  ASSERT_TRUE(exited(ksweep(command), 1));
  EXPECT_EQ(results().describe_counts(), "3 wrong");
}

TEST_F(Stale, AConfigOutsideANarrowedSweepDoesNotWin) {
  write_timed_command();
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml")), 0));
  EXPECT_EQ(winners(), "T=1;");

  write("sweep.toml", "kernel = 'kernel.toml'\nconstraints = ['T != 1']\n");
  const Finished narrowed = ksweep(sweep("sweep.toml"));
  ASSERT_TRUE(exited(narrowed, 0));
  EXPECT_TRUE(contains(narrowed.err, "outside this sweep"));
  EXPECT_EQ(winners(), "T=2;");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set T=3")), 0));
  EXPECT_EQ(winners(), "T=3;");

  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml")), 0));
  EXPECT_EQ(winners(), "T=1;");
  for (const Row& row : rows()) EXPECT_EQ(row.run, 0) << row.describe();
}

TEST_F(Stale, ALibraryHasEachValueWithItsOwnType) {
  write_division("[2, 2.5]");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3")), 1));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_TRUE(contains(read_file(path("library/host-CPU-wave32/index.json")), "#define D 2\\n"));
  EXPECT_TRUE(exited(ksweep("library verify library"), 0));
}

TEST_F(Stale, AValueThatChangesItsTypeIsRunAgain) {
  write_division("[2]");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3")), 0));
  EXPECT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3 --set D=2.0")), 1));
  EXPECT_EQ(results().describe_counts(), "1 wrong");
}

TEST_F(Stale, ALibraryServesNoConfigWhereItFailed) {
  edit("twice.hip", "if (i < n)", "if (i < n / BLOCK * BLOCK)");
  ASSERT_TRUE(
      exited(ksweep(sweep("kernel.toml", "--samples 3 --set n=128,130 --set BLOCK=64")), 1));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  const Finished missed = ksweep("library lookup library n=130");
  EXPECT_TRUE(exited(missed, 1));
  EXPECT_TRUE(contains(missed.out, "miss: twice n=130"));
  EXPECT_TRUE(contains(missed.out, "has failed on this problem"));
  EXPECT_TRUE(exited(ksweep("library lookup library n=192"), 0));
  EXPECT_FALSE(runtime::Library(path("library")).lookup("twice", {{"n", 130}}));
}

TEST_F(Stale, AMergeHeedsTheFailuresThatAnyLibraryRecords) {
  plant(R"(if (BLOCK == 64 && (n == 130 || (n == 128 && exists("broken")))) return;)");
  const auto make = [&](const std::string& name, const std::string& options) {
    ksweep(sweep("kernel.toml", "--samples 3 " + options));
    ASSERT_TRUE(exited(ksweep("library build results.h5 -o " + name), 0));
    std::filesystem::remove(path("results.h5"));
  };
  make("a", "--set n=128,132 --set BLOCK=64");
  write("broken", "");
  make("b", "--set n=128,130,5000 --set BLOCK=64");
  make("c", "--set n=9000 --set BLOCK=32");
  ASSERT_TRUE(exited(ksweep("library merge a b c -o all"), 0));
  for (const std::string n : {"128", "130"})
    EXPECT_TRUE(contains(ksweep("library lookup all n=" + n).out, "BLOCK=32")) << n;
  EXPECT_TRUE(contains(ksweep("library lookup all n=132").out, "exact"));
}

TEST_F(Stale, CodeFromAnotherCompilerIsCheckedBeforeItEntersALibrary) {
  edit("factor.h", "constexpr float kFactor = 2;", "#ifndef kFactor\n#define kFactor 2\n#endif");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3 --set BLOCK=64")), 0));
  const auto build_with = [&](const std::string& factor) {
    write("compiler", "#!/bin/sh\n[ \"$1\" = --version ] && exec echo other " + factor +
                          "\nexec c++ -DkFactor=" + factor + " \"$@\"\n");
    std::filesystem::permissions(path("compiler"), std::filesystem::perms::owner_all);
    set_variable("KSWEEP_HOST_CXX", path("compiler"));
    return ksweep("library build results.h5 -o library" + factor);
  };
  const Finished right = build_with("2");
  EXPECT_TRUE(exited(right, 0));
  EXPECT_TRUE(contains(right.err, "the winners are checked again"));
  const Finished wrong = build_with("3");
  EXPECT_TRUE(exited(wrong, 2));
  EXPECT_TRUE(contains(wrong.err, "no longer passes, but ends as wrong"));
  EXPECT_FALSE(std::filesystem::exists(path("library3")));
}

using UncheckedTrials = Analysis;

TEST_F(UncheckedTrials, EnterNoLibraryShortlistOrTuningFile) {
  MadeUp made("gemm");
  made.add({{"m", 640}, {"BLOCK_M", 64}}, 10).outcome = {Status::unchecked, "zeros would pass"};
  made.save(path("a.h5"));
  EXPECT_TRUE(refuses("library build a.h5 -o library", "its winner is unchecked"));
  EXPECT_TRUE(refuses("shortlist a.h5", "has no checked trial with a time"));

  made.add({{"m", 320}, {"BLOCK_M", 32}}, 20);
  made.save(path("b.h5"));
  for (const std::string command :
       {"shortlist b.h5", "export b.h5 --format tsv", "export b.h5 --format tsv.debug"}) {
    const std::string text = output(command);
    EXPECT_TRUE(contains(text, "BLOCK_M=32")) << command;
    EXPECT_FALSE(contains(text, "BLOCK_M=64")) << command;
  }
}

}  // namespace
}  // namespace ksweep::test::stale_test
