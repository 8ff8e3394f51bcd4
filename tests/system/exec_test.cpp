// Records, tunes and serves an unchanged application, over a stand-in cuBLAS on the host back end.

#include <fmt/format.h>

#include <csignal>
#include <ksweep/runtime.hpp>
#include <set>

#include "common/support/text.hpp"
#include "tests/system/process_tree.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::exec_test {
namespace {

namespace fs = std::filesystem;

// The stand-in's algorithms, as its trace has them.
constexpr const char* kUsual = "1";
constexpr const char* kFastest = "3";

class Exec : public ::testing::Test, protected Workspace {
 protected:
  void SetUp() override {
    if (!fs::exists(stand_in("cublas-application")))
      GTEST_SKIP() << "built without cuBLAS's headers";
  }

  static Path stand_in(const std::string& name) {
    return install_prefix() / "tests/stand-in" / name;
  }
  static std::string application(const std::string& steps) {
    return shell_quote(stand_in("cublas-application").string()) + " " + steps;
  }

  /// The kernels get only their default config, whose tile is far too large for these problems. It
  /// is faster than the stand-in's usual algorithm, and slower than its fastest.
  static std::string tune(const std::string& command, const std::string& options = "--trials 4") {
    return fmt::format(
        "tune -o results.h5 --backend host --set BLOCK_M=64 --set BLOCK_N=64 --set BLOCK_K=16 "
        "--set SPLIT_K=1 --set WAVE_M=32 --set WAVE_N=32 --set K_PACK=2 --set STAGES=4 "
        "--samples 5 {} -- {}",
        options, command);
  }

  /// Runs the steps under `exec`, which must succeed. Gives the vendor's algorithms that ran.
  std::string trace_of(const std::string& steps,
                       const std::string& file_and_options = "results.h5") {
    write("trace", "");
    last_ = ksweep(fmt::format("exec {} -- env STAND_IN_BLAS_TRACE=trace {}", file_and_options,
                               application(steps)));
    EXPECT_TRUE(exited(last_, 0));
    std::string trace = read_file(path("trace"));
    std::erase(trace, '\n');
    return trace;
  }

  /// Nothing is served, and one line gives this cause.
  void expect_refusal(const std::string& file, const std::string& cause) {
    EXPECT_EQ(trace_of("plain bias plain", file), "111") << file;
    EXPECT_TRUE(contains(last_.err, "ksweep: nothing is served: "));
    EXPECT_TRUE(contains(last_.err, cause));
    EXPECT_EQ(std::ranges::count(last_.err, '\n'), 1) << last_.err;
  }

  /// The number of calls on the lines of a list that hold this text.
  [[nodiscard]] int calls_with(const std::string& file, const std::string& text) const {
    const std::string list = read_file(path(file));
    int calls = 0;
    for (const std::string_view line : split(list, '\n')) {
      if (!line.starts_with('#') && line.find(text) != std::string::npos)
        calls += std::stoi(std::string(line));
    }
    return calls;
  }

  Finished last_;  // NOLINT(misc-non-private-member-variables-in-classes)
};

TEST_F(Exec, TheVendorsFastestRightAlgorithmIsFoundAndServedOnlyWhereThatIsSafe) {
  const Finished tuned =
      ksweep(tune(application("plain bias fp8 batched scalars tf32 pedantic fork")));
  ASSERT_TRUE(exited(tuned, 0));
  EXPECT_TRUE(contains(tuned.out, "'ksweep exec' serves 6 problems"));
  EXPECT_TRUE(contains(tuned.out, "skipped: a pedantic or emulated math mode"));
  EXPECT_EQ(calls_with("results.h5.calls", "ldc=24 ran=cublaslt:gemm_ex_math_0_workspace_0"), 4);
  EXPECT_EQ(calls_with("results.h5.calls", "type=tf32"), 1);
  EXPECT_EQ(calls_with("results.h5.calls", "bias=true ran=cublaslt:id_0_tile_1_"), 1);
  for (const Row& row : rows()) {
    const bool broken = row.trial.config.front().str().starts_with("id_0_tile_4");
    EXPECT_TRUE(ended_as(row, broken ? Status::wrong : Status::pass));
    if (row.family != "cublaslt" || !row["ALGORITHM"].text().starts_with("gemm_ex")) continue;
    EXPECT_NE(results().retimed(row.trial.id), nullptr) << "a baseline is in its final";
  }

  EXPECT_EQ(trace_of("plain bias fp8 batched scalars other-scalars tf32"),
            std::string(7, *kFastest));
  EXPECT_EQ(last_.err, "");
  EXPECT_EQ(trace_of("threads fork"), std::string(63, *kFastest));
  EXPECT_EQ(trace_of("unaligned pedantic device-scalars invalid"), std::string(3, *kUsual));
  // Nothing is set up or allocated during a capture, but the application's workspace may be used.
  EXPECT_EQ(trace_of("captured-with-workspace plain captured captured-with-workspace"), "1313");
  EXPECT_EQ(last_.out, "workspace unused\nworkspace unused\nworkspace used\n");

  write("trace", "");
  EXPECT_TRUE(
      exited(ksweep(fmt::format("exec results.h5 -- env STAND_IN_BLAS_TRACE=trace {} {} plain bias",
                                stand_in("load-module").string(),
                                stand_in("libcublas-module.so").string())),
             0));
  EXPECT_EQ(read_file(path("trace")), "3\n3\n");

  EXPECT_TRUE(exited(ksweep("report results.h5 -o report.html"), 0));
  EXPECT_TRUE(contains(read_file(path("report.html")), "over what the application ran"));
}

TEST_F(Exec, AKernelIsServedFromALibraryAndTheReportFeedsTheNextTuning) {
  set_variable("STAND_IN_BLAS_SLOW", "1");
  ASSERT_TRUE(exited(ksweep(tune(application("plain scalars"))), 0));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  EXPECT_FALSE(
      runtime::Library(path("library"))
          .lookup(
              "gemm",
              {{"type", "f32"}, {"trans_b", true}, {"m", 12}, {"n", 20}, {"k", 16}, {"ldc", 24}})
          .vendor_is_faster());
  ASSERT_TRUE(exited(ksweep("library merge library -o merged"), 0));
  EXPECT_EQ(
      trace_of("plain other-scalars scalars threads captured batched", "merged --report calls.txt"),
      kUsual);
  EXPECT_EQ(calls_with("calls.txt", "# served by a tuned kernel"), 64);
  EXPECT_EQ(calls_with("calls.txt", "# passed on: it is not tuned"), 1);

  std::string again = tune("");
  again.replace(again.rfind("--"), 2, "calls.txt");
  ASSERT_TRUE(exited(ksweep(again), 0));
  EXPECT_EQ(trace_of("plain batched"), "");
}

TEST_F(Exec, TroubleLeavesTheApplicationToTheVendorAndSaysWhy) {
  ASSERT_TRUE(exited(ksweep(tune(application("plain"))), 0));
  ASSERT_TRUE(exited(ksweep("library build results.h5 -o library"), 0));
  expect_refusal("absent.h5", "absent.h5");
  const std::string bytes = read_file(path("results.h5"));
  write("cut.h5", bytes.substr(0, bytes.size() / 2));
  expect_refusal("cut.h5", "cut.h5");
  expect_refusal(KSWEEP_SOURCE_DIR "/tests/formats/library-1", "has no winner that was faster");

  // A damaged copy in the cache is built again.
  set_variable("KSWEEP_CACHE_DIR", path("own-cache"));
  EXPECT_EQ(trace_of("plain"), kFastest);
  EXPECT_TRUE(exited(program("truncate -s 9 own-cache/libraries-1/*/*/index.json"), 0));
  EXPECT_EQ(trace_of("plain"), kFastest);

  set_variable("STAND_IN_BLAS_BUG", "1");
  // The vendor's call, the winner's, and from then on only the vendor's.
  EXPECT_EQ(trace_of("plain plain plain", "library --check"), "1311");
  EXPECT_TRUE(contains(last_.err, "it fails the check: C[0, 0, 1] is "));

  set_variable("STAND_IN_BLAS_VERSION", "130200");
  expect_refusal("library",
                 "tuned against cublaslt 130100, and the application calls cublaslt 130200");
  EXPECT_TRUE(
      contains(ksweep(tune(application("plain"))).err, "the version of cublaslt has changed"));

  edit("library/host-CPU-wave32/index.json", "130100", "130200");
  expect_refusal("library", "checksum is wrong");
}

TEST_F(Exec, ARecordedCallThatMissesTheToleranceIsStillTheBaseline) {
  write("calls.txt",
        fmt::format("blas_library name=cublaslt version=130100 path={}\n"
                    "gemm type=f32 m=12 n=20 k=16 ran=cublaslt:id_0_tile_4_stages_0_splitk_1_red_0_"
                    "swizzle_0_custom_0_inner_0_cluster_0_workspace_0\n",
                    stand_in("libcublasLt.so.13").string()));
  std::string command = tune("");
  command.replace(command.rfind("--"), 2, "calls.txt");
  const Finished tuned = ksweep(command);
  ASSERT_TRUE(exited(tuned, 0));
  EXPECT_EQ(results().count(Status::unchecked), 1U);
  EXPECT_TRUE(contains(tuned.out, "baseline_us"));
  EXPECT_TRUE(contains(tuned.out, "the application's own call misses the tolerance"));
}

TEST_F(Exec, AFileOfAnotherDeviceServesNothing) {
  use_stand_in_gpus("Alpha");
  ASSERT_TRUE(exited(ksweep(tune(application("plain"))), 0));
  expect_refusal("results.h5", "was tuned for Alpha");
}

TEST_F(Exec, SignalsAndStatusesPassAndNothingLoadsWithoutACall) {
  for (const std::string options : {"", "--report calls.txt"}) {
    const std::string exec = "exec absent.h5 " + options + " -- ";
    EXPECT_TRUE(exited(ksweep(exec + "sh -c 'exit 42'"), 42));
    EXPECT_TRUE(exited(ksweep(exec + "sh -c 'kill -SEGV $$'"), 128 + SIGSEGV));
    EXPECT_TRUE(exited(ksweep(exec + "no-such-program"), 127));
    Process job =
        start(exec + "sh -c 'trap \"exit 9\" USR2; echo ready >&2; while :; do sleep 0.05; done'");
    ASSERT_TRUE(job.prints("ready"));
    job.signal(SIGUSR2);
    EXPECT_TRUE(exited(job.wait(), 9));
  }
  // A signal to the whole group arrives once.
  write("count.sh", "trap 'echo got' USR2; kill -USR2 0; sleep 0.5 & wait; sleep 0.1\n");
  EXPECT_EQ(program(fmt::format("setsid -w {} exec absent.h5 --report calls.txt -- sh count.sh",
                                (install_prefix() / "bin/ksweep").string()))
                .out,
            "got\n");

  const auto libraries_of = [](const std::string& maps) {
    std::set<std::string> names;
    for (const std::string_view word : words(maps)) {
      if (word.find(".so") != std::string_view::npos) names.insert(Path(word).filename());
    }
    return names;
  };
  std::set<std::string> expected = libraries_of(program("cat /proc/self/maps").out);
  expected.insert("libksweep_preload.so");
  EXPECT_EQ(libraries_of(ksweep("exec absent.h5 --report calls.txt -- cat /proc/self/maps").out),
            expected);

  write("notes.txt", "mine\n");
  EXPECT_TRUE(exited(ksweep("exec absent.h5 --report notes.txt -- true"), 2));
  EXPECT_EQ(read_file(path("notes.txt")), "mine\n");
}

TEST_F(Exec, AnApplicationIsRecordedOnceInAJobAndEndedInTimeWithAllItsProcesses) {
  write("run.sh",
        fmt::format("echo $$ >> starts\n{0} &\necho $! > helper\n{0}\n", application("forever")));
  const Finished tuned = ksweep(tune("sh run.sh", "--trials 1 --record-for 1s"), 2);
  ASSERT_TRUE(exited(tuned, 0));
  EXPECT_EQ(words(read_file(path("starts"))).size(), 1U);
  EXPECT_GT(calls_with("results.h5.calls", "gemm type=f32"), 2);
  EXPECT_TRUE(
      eventually([&] { return !Member{std::stoi(read_file(path("helper"))), ""}.alive(); }));
}

TEST_F(Exec, AnInterruptedTuningResumesItsSearchWithoutTheApplication) {
  write("run.sh", "echo $$ >> starts\n" + application("plain"));
  Process job = start(tune("sh run.sh", "--trials 4"));
  ASSERT_TRUE(job.prints("search of"));
  job.signal(SIGTERM);
  ASSERT_TRUE(exited(job.wait(), 75));
  ASSERT_TRUE(exited(ksweep(tune("sh run.sh", "--trials 1")), 0));
  EXPECT_EQ(words(read_file(path("starts"))).size(), 1U);
  // The baseline's proposals were stored, so a larger budget goes on from them.
  ASSERT_TRUE(exited(ksweep(tune("sh run.sh", "--trials 4")), 0));
  EXPECT_EQ(words(read_file(path("starts"))).size(), 2U);
  EXPECT_EQ(trace_of("plain"), kFastest);
}

TEST_F(Exec, ARecordingThatCannotBeTunedSaysWhy) {
  const auto error_of = [&](const std::string& arguments) {
    const Finished ended = ksweep(arguments);
    EXPECT_TRUE(exited(ended, 2));
    return ended.err;
  };
  EXPECT_TRUE(contains(error_of(tune("true")), "true made no GEMM call"));
  EXPECT_TRUE(contains(error_of(tune("no-such-program")), "cannot start no-such-program"));
  EXPECT_TRUE(contains(error_of(tune("touch started", "--time soon")), "--time soon"));
  EXPECT_FALSE(fs::exists(path("started")));
  EXPECT_TRUE(contains(error_of(tune(application("plain fail"))),
                       "exited with status 7; to tune the calls that it made until then"));
  EXPECT_EQ(calls_with("results.h5.calls", "gemm type=f32"), 1);
  EXPECT_FALSE(fs::exists(path("results.h5")));
}

}  // namespace
}  // namespace ksweep::test::exec_test
