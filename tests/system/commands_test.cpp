// Bad input, the commands that only read, and other programs that read a result file.

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>

#include "common/support/hash.hpp"
#include "common/support/text.hpp"
#include "engine/load_sweep.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::commands_test {
namespace {

using Json = nlohmann::json;
using Commands = System;

Path source_dir() { return KSWEEP_SOURCE_DIR; }

/// Starts with a result file, which no bad input may touch.
class BadInput : public System {
 protected:
  void SetUp() override {
    write("sweep.toml", R"toml(kernel = "kernel.toml"
constraints = ["n > 0"]
[problem]
n = [100]
[tune]
BLOCK = [32]
[run]
seed = 1
)toml");
    ASSERT_TRUE(exited(ksweep(sweep("sweep.toml")), 0));
    bytes_ = read_file(path("results.h5"));
  }

  void expect_refused(const std::string& arguments, const std::vector<std::string>& phrases,
                      int ranks = 0) {
    SCOPED_TRACE(arguments);
    const Finished job = ksweep(arguments, ranks);
    EXPECT_TRUE(exited(job, 2));
    EXPECT_EQ(job.out, "");
    for (const std::string& phrase : phrases) EXPECT_TRUE(contains(job.err, phrase));
    EXPECT_TRUE(read_file(path("results.h5")) == bytes_);
    EXPECT_FALSE(std::filesystem::exists(path("results.h5.journal")));
  }

  /// With one text of the file replaced, a run must name that file, that line and the cause.
  void expect_located(const std::string& file, const std::string& from, const std::string& to,
                      const std::string& cause) {
    const std::string text = read_file(path(file));
    const auto line = 1 + std::ranges::count(text.substr(0, text.find(from)), '\n');
    edit(file, from, to);
    expect_refused(sweep(file.ends_with(".toml") ? file : "kernel.toml", "--allow-changed"),
                   {fmt::format("{}:{}", file, line), cause});
    write(file, text);
  }

 private:
  std::string bytes_;
};

TEST_F(BadInput, InAManifest) {
  const std::string file = "kernel.toml";
  expect_located(file, "flops =", "flop =", "unknown key 'flop'");
  expect_located(file, "[32, 64]", "[32, 64}", "array");
  expect_located(file, "ceil_div(n, BLOCK)", "ceil_div(n, BLOK)", "BLOK");
  expect_located(file, "ceil_div(n, BLOCK)", "n +* 2", "n +* 2");
  expect_located(file, "device.max_block_size", "device.colour", "device.colour");
  expect_located(file, "\"f32\"", "\"f24\"", "f24");
  expect_located(file, "\"x\", \"i32(n)\"", "\"z\", \"i32(n)\"", "'z'");
  expect_located(file, "twice.hip", "absent.hip", "absent.hip");
  expect_located(file, "entry = \"twice\"", "entry = \"thrice\"", "no kernel 'thrice'");
  expect_located(file, "[32, 64]", "[]", "empty");
  expect_located(file, "BLOCK <= device.max_block_size", "BLOCK > 64", "empty");
  // Only the compiler knows all the places where a header may be.
  edit("twice.hip", "factor.h", "absent.h");
  const Finished job = ksweep("run kernel.toml -o other.h5 --backend host");
  EXPECT_TRUE(exited(job, 1));
  EXPECT_TRUE(contains(job.err, "twice.hip:1:10: fatal error: absent.h"));
}

TEST_F(BadInput, InASweep) {
  const std::string file = "sweep.toml";
  expect_located(file, "seed", "sead", "unknown key 'sead'");
  expect_located(file, "seed = 1", "time = 'soon'", "soon");
  expect_located(file, "BLOCK", "BLOK", "BLOK");
  expect_located(file, "kernel.toml", "absent.toml", "no such file");
  expect_located(file, "n > 0", "n >", "n >");
  expect_located(file, "n > 0", "n // 0", "zero");
  expect_located(file, "n > 0", "n < 0", "empty");
  expect_located(file, "[100]", "{ min = 9, max = 1 }", "empty");
}

TEST_F(BadInput, OnTheCommandLine) {
  expect_refused(sweep("absent.toml"), {"absent.toml", "no such file"});
  expect_refused(sweep("absent.toml"), {"absent.toml", "no such file"}, 3);
  expect_refused(sweep("kernel.toml", "--trails 5"), {"--trails"});
  expect_refused(sweep("kernel.toml", "--trials 0"), {"--trials 0"});
  expect_refused(sweep("kernel.toml", "--set BLOK=1"), {"--set", "BLOK"});
  expect_refused(sweep("kernel.toml", "--problems absent.txt"), {"absent.txt", "No such file"});
  write("list",
        "-t f32 -out_datatype f32 -transA false -transB false -g 1 -m 8 -n 8 -k 8\n"
        "-t f32 -out_datatype f32 -transA false -transB false -g 1 -m eight -n 8 -k 8\n");
  expect_refused(sweep("gemm", "--problems list"), {"list:2", "eight"});
  expect_refused(sweep("gemm"), {"results.h5", "holds a sweep of 'twice'"});
  expect_refused("run kernel.toml", {"-o"});
  expect_refused("run kernel.toml -o absent/out.h5", {"absent/out.h5", "cannot write"});
  expect_refused("run kernel.toml -o results.h5 --backend metal", {"metal"});
  expect_refused("run kernel.toml -o results.h5 --build-only --arch gfx1", {"gfx1"});
  expect_refused("replay results.h5 0123456789abcdef", {"no trial '0123456789abcdef'"});
  expect_refused("replay results.h5", {"too few arguments", "ksweep replay OUT.h5 ID"});
  expect_refused("library merge -o lib", {"too few arguments"});
  expect_refused("library lookup lib", {"too few arguments"});
  expect_refused("tune -o results.h5", {"name a log"});
  expect_refused("run kernel.toml extra -o results.h5", {"unexpected argument 'extra'"});
  expect_refused("devices extra", {"unexpected argument 'extra'"});
  expect_refused("replay results.h5 " + to_hex(results().at(0).trial.id) + " --timeout soon",
                 {"--timeout soon"});
  expect_refused("show absent.h5", {"absent.h5"});
  write("cache.json", "{}");
  expect_refused("show cache.json", {"cache.json", "ksweep import"});
  expect_refused("run kernel.toml -o results.h5 --arch gfx90a", {"--backend host to emulate"});
  expect_refused("run kernel.toml -o results.h5 --arch sm_90", {"needs --build-only; "});

  const std::string source = read_file(path("twice.hip"));
  expect_refused("run kernel.toml -o twice.hip --backend host", {"twice.hip"});
  EXPECT_EQ(read_file(path("twice.hip")), source);
}

TEST_F(BadInput, ASpaceWhosePointsAreTooRareToFind) {
  write("rare.toml", R"(kernel = 'kernel.toml'
constraints = ['n * n % 4 == 2']
problem.n = { min = 1, max = 2000000000 }
)");
  expect_refused(sweep("rare.toml", "--trials 1"),
                 {"rare.toml:2", "\"n * n % 4 == 2\" excludes nearly everything"});
}

TEST_F(BadInput, ABackEndThatIsAbsent) {
  set_variable("CUDA_VISIBLE_DEVICES", "-1");
  set_variable("HIP_VISIBLE_DEVICES", "-1");
  expect_refused("run kernel.toml -o results.h5 --backend cuda", {"cuda back end"});
  expect_refused("run kernel.toml -o results.h5 --backend hip", {"hip back end"}, 2);
  expect_refused("devices --backend cuda", {"cuda back end has no device"});
  set_variable("KSWEEP_HOST_CXX", path("absent-compiler"));
  expect_refused(sweep("kernel.toml"), {"absent-compiler"});
}

TEST_F(Commands, ShowGivesWinnersAndFailuresWhoseCommandReplaysThem) {
  edit("twice.hip", "if (i < n)", "if (i < n - (BLOCK == 64))");
  const Finished job = ksweep(sweep("kernel.toml"));
  ASSERT_TRUE(exited(job, 1));
  const Finished shown = ksweep("show results.h5");
  ASSERT_TRUE(exited(shown, 0));
  EXPECT_EQ(shown.out, job.out);
  for (const char* phrase : {"2 pass, 2 wrong", "CPU times", "Winners for 2 of 2", "2 x wrong"}) {
    EXPECT_TRUE(contains(shown.out, phrase));
  }

  const Json json = Json::parse(ksweep("show results.h5 --json").out);
  EXPECT_TRUE(json.at("complete").get<bool>());
  EXPECT_EQ(json.at("counts").at("wrong").get<int>(), 2);
  EXPECT_EQ(json.at("failures").at(0).at("count").get<int>(), 2);
  ASSERT_EQ(json.at("winners").size(), 2U);
  for (const Json& winner : json.at("winners")) {
    EXPECT_EQ(winner.at("config").dump(), R"({"BLOCK":32})");
    EXPECT_TRUE(contains(shown.out, winner.at("id").get<std::string>()));
  }

  // The result file is all that a replay needs.
  for (const char* name : {"kernel.toml", "twice.hip", "factor.h", "cache"}) {
    std::filesystem::remove_all(path(name));
  }
  set_variable("PATH", (install_prefix() / "bin").string() + ":" + environment("PATH"));
  const std::string failures = program("h5dump -d failures results.h5").out;
  for (const Row& row : rows()) {
    const std::string id = to_hex(row.trial.id);
    if (row.outcome.status == Status::pass) {
      EXPECT_TRUE(exited(ksweep("replay results.h5 " + id.substr(0, 6)), 0));
      EXPECT_TRUE(contains(ksweep("replay results.h5 " + id.substr(0, 3)).err, "has no trial"));
      continue;
    }
    const std::size_t end = failures.find(" " + id + "\"");
    ASSERT_NE(end, std::string::npos) << failures;
    const std::size_t begin = failures.rfind('"', end) + 1;
    const Finished replayed = program(failures.substr(begin, end + 1 + id.size() - begin));
    EXPECT_TRUE(exited(replayed, 1));
    EXPECT_TRUE(contains(replayed.out, row.outcome.message));
  }
}

TEST_F(Commands, DevicesListsTheHost) {
  const Finished table = ksweep("devices");
  EXPECT_TRUE(exited(table, 0));
  EXPECT_TRUE(contains(table.out, "host CPU"));
  const Json json = Json::parse(ksweep("devices --backend host --json").out);
  ASSERT_EQ(json.size(), 1U);
  EXPECT_EQ(json.at(0).at("backend").get<std::string>(), "host");
  EXPECT_EQ(json.at(0).at("wave_size").get<int>(), 32);
}

TEST_F(Commands, ProblemsCountsAListAndRunSweepsIt) {
  write("list", R"(# Twice the same, and another.
-t f32 -out_datatype f32 -transA false -transB true -g 2 -m 3 -n 5 -k 7
-t f32 -out_datatype f32 -transA false -transB true -g 2 -m 3 -n 5 -k 7
-t f32 -out_datatype f32 -transA false -transB true -g 1 -m 11 -n 9 -k 13
)");
  EXPECT_TRUE(contains(ksweep("problems list").out, "2 problems, 3 calls, 3414 FLOPs"));
  const Json first = Json::parse(ksweep("problems list --json").out).at(0);
  EXPECT_EQ(first.at("family").get<std::string>(), "gemm");
  EXPECT_EQ(first.at("count").get<int>(), 2);
  EXPECT_EQ(first.at("flops").get<int>(), 420);
  EXPECT_TRUE(first.at("problem").at("trans_b").get<bool>());

  ASSERT_TRUE(exited(ksweep(sweep("gemm", "--problems list --per-problem --trials 1")), 0));
  std::vector<std::string> shapes;
  for (const Row& row : rows()) {
    shapes.push_back(row["batch"].str() + "x" + row["m"].str() + "x" + row["k"].str());
  }
  std::ranges::sort(shapes);
  EXPECT_EQ(join(shapes, " "), "1x11x13 2x3x7");
}

TEST(ShippedSweeps, Load) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_dir() / "configs/sweeps")) {
    EXPECT_NO_THROW(load_sweep(entry.path(), {})) << entry.path().string();
    ++files;
  }
  EXPECT_GT(files, 0);
}

class Readers : public System {
 protected:
  void expect_readable() {
    const std::string id = to_hex(read_result_file(path("results.h5")).at(0).trial.id);
    const Finished dump = program("h5dump results.h5");
    EXPECT_TRUE(exited(dump, 0));
    for (const std::string& phrase : {id, std::string("format_version"), std::string("BLOCK_M")}) {
      EXPECT_TRUE(contains(dump.out, phrase));
    }
    const std::string chosen = environment("KSWEEP_TEST_PYTHON");
    const Finished python =
        program(shell_quote(chosen.empty() ? "/usr/bin/python3" : chosen) + " read.py");
    EXPECT_TRUE(exited(python, 0));
    EXPECT_TRUE(contains(python.out, id));
  }
};

TEST_F(Readers, H5dumpAndTheDocumentedPythonWorkDuringAndAfterARun) {
  const std::string page = read_file(source_dir() / "docs/results.md");
  const std::string fence = "```python\n";
  ASSERT_TRUE(contains(page, fence));
  const std::size_t begin = page.find(fence) + fence.size();
  write("read.py", page.substr(begin, page.find("```", begin) - begin) + R"py(
import pandas
frames = [value for value in list(globals().values()) if isinstance(value, pandas.DataFrame)]
assert {"id", "status", "time_us", "tflops", "rank", "m", "BLOCK_M"} <= set(frames[0].columns)
assert (frames[0].time_us > 0).all()
print(list(frames[0].id))
)py");
  // One binary and a hundred thousand problems, of which only the first are quick.
  write("sweep.toml", R"toml(kernel = "gemm"
problem = { type = "f32", m = { min = 100, max = 100_000 }, n = 64, k = 64 }
[tune]
BLOCK_M = 16
BLOCK_N = 16
BLOCK_K = 16
SPLIT_K = 1
WAVE_M = 16
WAVE_N = 16
K_PACK = 1
STAGES = 1
)toml");
  Process job = start(sweep("sweep.toml"), 2);
  ASSERT_TRUE(published(job, 1)) << job.wait().err;
  expect_readable();
  EXPECT_TRUE(contains(ksweep("show results.h5").out, "not complete"));
  ASSERT_TRUE(job.running()) << job.wait().err;

  job.signal(SIGUSR1);
  ASSERT_TRUE(exited(job.wait(), 75));
  ASSERT_TRUE(exited(ksweep(sweep("sweep.toml", "--set m=1")), 0));
  EXPECT_TRUE(results().runs().back().complete);
  expect_readable();
}

}  // namespace
}  // namespace ksweep::test::commands_test
