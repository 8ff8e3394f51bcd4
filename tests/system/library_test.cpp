// `ksweep library`, and the runtime, on a family that builds quickly.

#include <fmt/format.h>

#include <ksweep/runtime.hpp>
#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "tests/system/system.hpp"

namespace ksweep::test::library_test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Empty if the action throws nothing.
std::string error_of(const std::function<void()>& action) try {
  action();
  return {};
} catch (const runtime::Error& error) {
  return error.what();
}

void expect_twice(const runtime::Kernel& kernel, std::size_t n) {
  std::vector<float> x(n);
  std::iota(x.begin(), x.end(), 1.0F);
  std::vector<float> y(n + 1, -1);
  std::vector<char> workspace(kernel.workspace_bytes(), 'x');
  kernel.launch({{"x", x.data()}, {"y", y.data()}}, workspace.data());
  for (float& value : x) value *= 2;
  x.push_back(-1);
  EXPECT_EQ(y, x);
}

class Library : public System {
 protected:
  void make(const std::string& name, const std::string& options = "") {
    ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--samples 3 " + options)), 0));
    ASSERT_TRUE(exited(ksweep("library build results.h5 -o " + name), 0));
    fs::remove(path("results.h5"));
  }

  Json lookup(const std::string& arguments) {
    return Json::parse(ksweep("library lookup --json " + arguments).out).at(0);
  }

  /// The command line and the runtime both refuse it.
  void expect_refused(const std::string& name, const std::string& cause) {
    const Finished verified = ksweep("library verify " + name);
    EXPECT_TRUE(exited(verified, 2));
    EXPECT_TRUE(contains(verified.err, cause));
    EXPECT_TRUE(contains(error_of([&] { const runtime::Library library(path(name)); }), cause));
  }
};

TEST_F(Library, ALookUpSaysExactNearestOrMiss) {
  edit("kernel.toml", "constraints = [", "constraints = ['n < 1000', ");
  make("library");
  EXPECT_EQ(lookup("library twice,n=257").at("match"), "exact");
  // By difference, 170 is nearer to 100.
  const Json nearest = lookup("library n=170");
  EXPECT_EQ(nearest.at("match"), "nearest");
  EXPECT_EQ(nearest.at("tuned_problem").at("n"), 257);
  const Finished missed = ksweep("library lookup library twice n=1000");
  EXPECT_TRUE(exited(missed, 1));
  EXPECT_TRUE(contains(missed.out, "miss: twice n=1000"));
  EXPECT_TRUE(contains(missed.out, "\"n < 1000\" is false"));
  EXPECT_EQ(lookup("library gemm m=4").at("reason"), "the library has no 'gemm'");
  EXPECT_TRUE(exited(ksweep("library lookup library twice m=4"), 2));
}

TEST_F(Library, AMergeKeepsTheFasterEntryAndWhatTheOutputHad) {
  plant("if ((n == 100) == (BLOCK == 32)) usleep(20000);");
  make("narrow", "--set BLOCK=32");
  // The other comes from another version of the source.
  edit("factor.h", "2", "2.0f");
  make("wide", "--set BLOCK=64 --set n=100,257,600");
  ASSERT_TRUE(exited(ksweep("library merge narrow wide -o both"), 0));
  ASSERT_TRUE(exited(ksweep("library merge narrow -o wide"), 0));
  for (const std::string name : {"both", "wide"}) {
    for (const auto& [n, block] : {std::pair(100, 64), {257, 32}, {600, 64}}) {
      const Json answer = lookup(fmt::format("{} n={}", name, n));
      EXPECT_EQ(answer.at("match"), "exact");
      EXPECT_EQ(answer.at("config").at("BLOCK"), block) << name << " " << n;
    }
  }
  EXPECT_TRUE(exited(ksweep("library verify both --between 0"), 0));

  make("warm", "--set BLOCK=64 --set n=100 --cache warm");
  const Finished refused = ksweep("library merge warm -o both");
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "cannot be compared"));
  EXPECT_EQ(lookup("both n=600").at("match"), "exact");
}

TEST_F(Library, ABuildSaysWhatItReplaces) {
  make("library");
  write("library/host-CPU-wave32/files/add-notes.txt", "mine");
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=100")), 0));
  EXPECT_TRUE(
      contains(ksweep("library build results.h5 -o library").err, "loses 1 earlier problem"));
  EXPECT_EQ(lookup("library n=257").at("match"), "nearest");
  EXPECT_TRUE(fs::exists(path("library/host-CPU-wave32/files/add-notes.txt")));
  EXPECT_TRUE(exited(ksweep("library build results.h5 -o library/host-CPU-wave32"), 2));
}

TEST_F(Library, APassOfAnOlderSourceStaysOut) {
  ASSERT_TRUE(exited(ksweep(sweep("kernel.toml", "--set n=100 --set BLOCK=32")), 0));
  plant("if (n == 100) return;");
  make("library", "--set n=257 --set BLOCK=32 --allow-changed");
  EXPECT_TRUE(contains(ksweep("library verify library --between 0").out, "1 of 1 pass"));
}

TEST_F(Library, ItNeedsOnlyItsFolderWhereverThatIs) {
  make("library");
  for (const char* name : {"kernel.toml", "twice.hip", "factor.h", "cache"})
    fs::remove_all(path(name));
  fs::rename(path("library"), path("another place"));
  EXPECT_TRUE(contains(ksweep("library verify 'another place'").out, "4 of 4 pass"));
  expect_twice(runtime::Library(path("another place")).lookup("twice", {{"n", 300}}), 300);
}

TEST_F(Library, VerifyFindsWrongNumbersInEntriesAndBetweenThem) {
  plant("if ((n != 100 && n != 257) || (n == 100 && exists(\"broken\"))) return;");
  make("library");
  const auto statuses = [&] {
    const Finished verified = ksweep("library verify library --json");
    EXPECT_TRUE(exited(verified, 1));
    std::map<std::int64_t, std::string> by_size;
    for (const Json& check : Json::parse(verified.out))
      by_size[check.at("problem").at("n")] = check.at("status");
    return by_size;
  };
  std::map<std::int64_t, std::string> expected{
      {71, "wrong"}, {100, "pass"}, {159, "wrong"}, {257, "pass"}};
  EXPECT_EQ(statuses(), expected);
  write("broken", "");
  expected[100] = "wrong";
  EXPECT_EQ(statuses(), expected);
}

TEST_F(Library, ADamagedOneIsAClearError) {
  make("sound");
  const std::string library = "library/host-CPU-wave32/";
  const auto restore = [&] {
    fs::remove_all(path("library"));
    fs::copy(path("sound"), path("library"), fs::copy_options::recursive);
  };
  expect_refused("library", "there is no such folder");
  restore();
  const std::string code =
      Json::parse(read_file(path(library + "index.json"))).at("binaries").at(0).at("file");
  fs::resize_file(path(library + "files/" + code), 1000);
  expect_refused("library", code + ": is damaged");
  fs::remove(path(library + "files/" + code));
  expect_refused("library", code + ": cannot read");
  restore();
  edit(library + "index.json", "\"n\": 100", "\"n\": 101");
  expect_refused("library", "index.json: is damaged or was edited");
  edit(library + "index.json", "\"format_version\": 1", "\"format_version\": 99");
  expect_refused("library", "has format version 99");
  fs::remove(path(library + "index.json"));
  expect_refused("library", "index.json: cannot read");
}

TEST_F(Library, OneForAnotherDeviceIsAClearErrorUntilItHasThisOneToo) {
  make("own");
  use_stand_in_gpus("Falcon");
  make("library");
  use_stand_in_gpus("Heron");
  expect_refused("library", "for Falcon");

  ASSERT_TRUE(exited(ksweep("library merge own -o library"), 0));
  expect_twice(runtime::Library(path("library")).lookup("twice", {{"n", 100}}), 100);
  use_stand_in_gpus("Heron,Falcon");
  const Finished verified = ksweep("library verify library");
  EXPECT_TRUE(exited(verified, 0));
  EXPECT_TRUE(contains(verified.out, "Falcon"));
  EXPECT_TRUE(contains(verified.err, "cannot check the kernels for host CPU"));
}

TEST_F(Library, TheRuntimeClearsScratchServesThreadsAndNamesEachMistake) {
  edit("kernel.toml", "[buffers]",
       "[buffers]\nsum = { type = 'f32', size = 'n', role = 'scratch', init = 0 }");
  edit("kernel.toml", "\"i32(n)\"]", "\"i32(n)\", \"sum\"]");
  edit("twice.hip", "int n)", "int n, float* sum)");
  edit("twice.hip", "kFactor * x[i]", "sum[i] += kFactor * x[i]");
  make("library");
  const runtime::Library library(path("library"));
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        for (std::size_t n = 90; n < 140; ++n) expect_twice(library.lookup("twice", {{"n", n}}), n);
      });
    }
  }
  const runtime::Kernel kernel =
      library.lookup("twice", std::vector<runtime::Parameter>{{"n", 100}});
  EXPECT_EQ(kernel.match(), runtime::Match::exact);
  EXPECT_EQ(kernel.config(), "BLOCK=" + lookup("library n=100").at("config").at("BLOCK").dump());
  std::vector<float> memory(400);
  float* const x = memory.data();
  const auto launch = [&](const std::vector<runtime::Buffer>& buffers, void* workspace) {
    return error_of([&] { kernel.launch(buffers, workspace); });
  };
  EXPECT_EQ(launch({{"x", x}, {"y", x + 100}}, x + 200), "");
  EXPECT_EQ(launch({{"x", x}, {"y", x + 100}}, nullptr),
            "this kernel needs a workspace of 512 bytes");
  EXPECT_EQ(launch({{"x", x}}, x + 200), "the buffer y is not given");
  EXPECT_EQ(launch({{"x", x + 1}, {"y", x + 100}}, x + 200), "x is not aligned to 16 bytes");
  EXPECT_TRUE(contains(launch({{"X", x}}, x + 200), "there is no buffer 'X'"));

  const auto find = [&](const std::vector<runtime::Parameter>& problem) {
    return error_of([&] { library.lookup("twice", problem).launch({}); });
  };
  EXPECT_EQ(find({{"n", 0}}), "the library has no kernel for this problem");
  EXPECT_EQ(find({}), "a problem of 'twice' needs a value of n");
  EXPECT_TRUE(contains(find({{"n", "many"}}), "n takes integers"));
  EXPECT_TRUE(contains(find({{"size", 1}}), "has no parameter 'size'"));
}

/// It has `twice` for n = 100 with BLOCK = 32, and for n = 257 with BLOCK = 64, as x86-64 code.
TEST_F(Library, Format1OpensMergesAndLaunches) {
  ASSERT_TRUE(exited(
      ksweep("library merge '" KSWEEP_SOURCE_DIR "/tests/formats/library-1' -o library"), 0));
  EXPECT_EQ(lookup("library n=100").at("config").at("BLOCK"), 32);
  EXPECT_EQ(lookup("library n=300").at("config").at("BLOCK"), 64);
#ifdef __x86_64__
  const runtime::Library library(KSWEEP_SOURCE_DIR "/tests/formats/library-1");
  expect_twice(library.lookup("twice", {{"n", 100}}), 100);
  EXPECT_TRUE(exited(ksweep("library verify library"), 0));
#endif
}

}  // namespace
}  // namespace ksweep::test::library_test
