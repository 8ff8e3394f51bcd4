// Headers that the compiler finds by itself are part of a build's identity.

#include "common/support/hash.hpp"
#include "tests/system/optional.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::headers_test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRight = "#pragma once\nconstexpr float kFactor = 2;\n";
constexpr const char* kWrong = "#pragma once\nconstexpr float kFactor = 3;\n";

/// `twice` with one trial, and its factor in `inc/mylib.h`, which is on the CPATH.
class Headers : public System {
 protected:
  Headers() {
    fs::create_directory(path("inc"));
    write("inc/mylib.h", kRight);
    edit("twice.hip", "\"factor.h\"", "<mylib.h>");
    edit("kernel.toml", "[100, 257]", "100");
    edit("kernel.toml", "[32, 64]", "64");
    set_variable("CPATH", path("inc"));
  }

  Finished run(const std::string& file, const std::string& options = "") {
    return ksweep("run kernel.toml --backend host --samples 3 -o " + file + " " + options);
  }

  /// After a pass and the change, the cache, a resume and a library all notice.
  void expect_noticed(const std::string& header, const std::function<void()>& change) {
    ASSERT_TRUE(exited(run("a.h5"), 0));
    change();
    EXPECT_TRUE(exited(run("b.h5"), 1));
    EXPECT_EQ(results("b.h5").count(Status::wrong), 1U);
    const Finished resumed = run("a.h5");
    EXPECT_TRUE(exited(resumed, 2));
    EXPECT_TRUE(contains(resumed.err, header + " has changed"));
    EXPECT_TRUE(exited(ksweep("library build a.h5 -o library"), 2));
    EXPECT_FALSE(fs::exists(path("library")));
  }

  void add_options(const std::string& options) const {
    edit("kernel.toml", "flops", "options = [" + options + "]\nflops");
  }

  void expect_gpu_build_notices(const std::string& arch, const std::string& header) {
    const auto build = [&](const std::string& file) {
      return ksweep("run kernel.toml --build-only --arch " + arch + " -o " + file);
    };
    ASSERT_TRUE(exited(build("a.h5"), 0));
    const Results built = results("a.h5");
    const auto headers = headers_of("twice", built.runs().front().workers.front().toolchain);
    ASSERT_EQ(headers.size(), 1U);
    EXPECT_EQ(headers.front().name, header);
    ASSERT_TRUE(exited(build("b.h5"), 0));
    EXPECT_TRUE(rows("b.h5").front().cached);

    write("inc/mylib.h", "#error broken\n");
    EXPECT_TRUE(exited(build("c.h5"), 1));
    EXPECT_TRUE(contains(build("a.h5").err, header + " has changed"));
  }
};

TEST_F(Headers, OneOnTheCpathCounts) {
  expect_noticed("<mylib.h>", [&] { write("inc/mylib.h", kWrong); });
  EXPECT_TRUE(exited(run("a.h5", "--allow-changed"), 1));
  EXPECT_EQ(results("a.h5").describe_counts(), "1 wrong");
}

TEST_F(Headers, OneThatAMacroNamesCounts) {
  edit("twice.hip", "<mylib.h>", "HEADER");
  edit("kernel.toml", "[tune]", "[tune]\nHEADER = ['<outer.h>']");
  write("inc/outer.h", "#include \"../a b#.h\"\n");
  write("a b#.h", kRight);
  expect_noticed("../a b#.h", [&] { write("a b#.h", kWrong); });
}

TEST_F(Headers, OneThatALineDirectiveNamesTooCounts) {
  edit("twice.hip", "<mylib.h>", "<mylib.h>\n#line 1 \"" + path("inc/mylib.h").string() + "\"");
  expect_noticed("<mylib.h>", [&] { write("inc/mylib.h", kWrong); });
}

TEST_F(Headers, OneThatAnOptionNamesCounts) {
  set_variable("CPATH", "");
  edit("twice.hip", "#include <mylib.h>", "constexpr float kFactor = FACTOR;");
  write("macros.h", "#define FACTOR 2\n");
  add_options("'-imacros', 'macros.h'");
  expect_noticed("macros.h", [&] { write("macros.h", "#define FACTOR 3\n"); });
}

TEST_F(Headers, OneThatHidesAnotherInTheFoldersOfOptionsCounts) {
  set_variable("CPATH", "");
  fs::create_directory(path("first"));
  add_options("'-idirafterfirst', '-idirafter', 'inc'");
  expect_noticed("first/mylib.h", [&] { write("first/mylib.h", kWrong); });
}

TEST_F(Headers, OneThatTheCpathPutsInFrontCounts) {
  set_variable("CPATH", "");
  add_options("'-idirafter', 'inc'");
  expect_noticed("<mylib.h>", [&] {
    fs::create_directory(path("module"));
    write("module/mylib.h", kWrong);
    set_variable("CPATH", path("module"));
  });
}

TEST_F(Headers, OneThatWasAskedForAndAppearsCounts) {
  edit("twice.hip", "#include <mylib.h>",
       "#if __has_include(<new.h>)\n#include <new.h>\n#else\n#include <mylib.h>\n#endif");
  expect_noticed("<new.h>", [&] { write("inc/new.h", kWrong); });
}

TEST_F(Headers, TheirFolderMayMoveAndIsNotStored) {
  ASSERT_TRUE(exited(run("a.h5"), 0));
  EXPECT_EQ(read_file(path("a.h5")).find(path("inc").string()), std::string::npos);
  fs::rename(path("inc"), path("moved"));
  write("moved/unused.h", kWrong);
  set_variable("CPATH", "absent:moved/:./moved");
  ASSERT_TRUE(exited(run("a.h5"), 0));
  EXPECT_EQ(rows("a.h5").front().run, 0);
  ASSERT_TRUE(exited(run("b.h5"), 0));
  EXPECT_TRUE(rows("b.h5").front().cached);
  const Finished built = ksweep("library build a.h5 -o library --binary-cache other");
  EXPECT_TRUE(exited(built, 0));
  EXPECT_EQ(built.err, "");
}

TEST_F(Headers, ALibraryIsRefusedWhateverTheCacheHolds) {
  ASSERT_TRUE(exited(run("a.h5", "--binary-cache c1"), 0));
  write("inc/mylib.h", kWrong);
  for (const std::string cache : {"c2", "c1"}) {
    const Finished built = ksweep("library build a.h5 -o library --binary-cache " + cache);
    EXPECT_TRUE(exited(built, 2));
    EXPECT_TRUE(contains(built.err, "<mylib.h> has changed since the winners passed"));
  }
}

TEST_F(Headers, TheJournalsOfAKilledJobHaveThem) {
  plant("if (n == 200) { kill(getppid(), 9); usleep(9000000); }");
  run("a.h5", "--set n=100,200");
  ASSERT_EQ(results("a.h5").count(Status::pass), 1U);
  write("inc/mylib.h", kWrong);
  EXPECT_TRUE(contains(run("a.h5").err, "<mylib.h> has changed"));
}

TEST_F(Headers, AChangeDuringASweepStopsIt) {
  write("compiler", R"sh(#!/bin/sh
if grep -qs 'define BLOCK 32' "$TMPDIR"/*/kernel.cpp; then echo '// More.' >> inc/mylib.h; fi
exec c++ "$@"
)sh");
  fs::permissions(path("compiler"), fs::perms::owner_all);
  set_variable("KSWEEP_HOST_CXX", path("compiler"));
  ASSERT_TRUE(exited(run("a.h5"), 0));
  const Finished job = run("a.h5", "--set BLOCK=32");
  EXPECT_TRUE(exited(job, 2));
  EXPECT_TRUE(contains(job.err, "<mylib.h> changed while the trials ran"));
  EXPECT_EQ(results("a.h5").size(), 1U);
}

TEST_F(Headers, AReplaySaysThatOneHasChanged) {
  write("inc/mylib.h", kWrong);
  ASSERT_TRUE(exited(run("a.h5"), 1));
  write("inc/mylib.h", kRight);
  const Finished replayed = ksweep("replay a.h5 " + to_hex(rows("a.h5").front().trial.id));
  EXPECT_TRUE(exited(replayed, 0));
  EXPECT_TRUE(contains(replayed.err, "<mylib.h> has changed"));
  EXPECT_FALSE(contains(replayed.out, "flaky"));
}

TEST_F(Headers, AMergeKeepsTheCodeOfTwoVersionsApart) {
  write("inc/mylib.h", "#define kFactor (n == 100 ? 2 : 3)\n");
  ASSERT_TRUE(exited(run("a.h5", "--set n=100,257"), 1));
  ASSERT_TRUE(exited(ksweep("library build a.h5 -o a"), 0));
  write("inc/mylib.h", "#define kFactor (n == 257 ? 2 : 3)\n");
  ASSERT_TRUE(exited(run("b.h5", "--set n=257"), 0));
  ASSERT_TRUE(exited(ksweep("library build b.h5 -o b"), 0));
  ASSERT_TRUE(exited(ksweep("library merge a b -o both"), 0));
  EXPECT_TRUE(contains(ksweep("library verify both --between 0").out, "2 of 2 pass"));
}

TEST_F(Headers, HiprtcReadsOneOnTheCpath) {
  if (!has_compiler("hip")) GTEST_SKIP() << "the hip back end was not built";
  expect_gpu_build_notices("gfx90a", "<mylib.h>");
}

TEST_F(Headers, NvrtcReadsOneThatAMacroNames) {
  if (!has_compiler("cuda")) GTEST_SKIP() << "the cuda back end was not built";
  edit("twice.hip", "#include <mylib.h>", "#define HEADER \"inc/mylib.h\"\n#include HEADER");
  expect_gpu_build_notices("sm_80", fs::canonical(path("inc/mylib.h")));
}

}  // namespace
}  // namespace ksweep::test::headers_test
