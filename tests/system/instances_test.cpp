// Listing a family's configs, picking test sets, and sweeping such lists.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/support/text.hpp"
#include "common/sweep/instance_list.hpp"
#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::instances_test {
namespace {

class InstanceLists : public WithTools {
 protected:
  InstanceLists() {
    edit("kernel.toml", "BLOCK = [32, 64]",
         "BLOCK = [128, 32, 64, 2048]\nNOTE = ['a', \"it's b\"]");
    edit("kernel.toml", "constraints = [", R"(constraints = ["BLOCK <= n", )");
  }

  std::string listed(const std::string& arguments) {
    const Finished finished = ksweep("instances " + arguments);
    EXPECT_TRUE(exited(finished, 0));
    return finished.out;
  }

  [[nodiscard]] std::map<std::string, std::string> tree() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path("tree"))) {
      if (entry.is_regular_file())
        files[entry.path().lexically_relative(path("tree"))] = read_file(entry.path());
    }
    return files;
  }

  void expect_whole_tree() const {
    const auto files = tree();
    EXPECT_EQ(files.size(), 36U);
    for (const char* direction : {"forward", "backward_data", "backward_weight"}) {
      for (const char* name : {"nhwgc_fp32", "nhwgc_fp16", "nhwgc_bf16", "ndhwgc_fp32",
                               "ndhwgc_fp16", "ndhwgc_bf16"}) {
        const auto all =
            instance_lines(files.at(fmt::format("{}/profiler/{}.conf", direction, name)));
        const auto tests =
            instance_lines(files.at(fmt::format("{}/tests/{}.conf", direction, name)));
        EXPECT_FALSE(tests.empty());
        for (const std::string& line : tests) EXPECT_EQ(std::ranges::count(all, line), 1) << line;
      }
    }
  }
};

TEST_F(InstanceLists, WhatALineLeavesOutFollowsItsEarlierValues) {
  write("short.conf", "BLOCK_M=64 BLOCK_N=32 STAGES=2\nSCHEDULE=thin BLOCK_M=2 BLOCK_N=64\n");
  const std::string options = "instances gemm --set type=f32 --set m=2 --arch sm_90 --instances ";
  const Finished listing = ksweep(options + "short.conf");
  EXPECT_TRUE(contains(listing.out, "BLOCK_N=32 BLOCK_K=8 SPLIT_K=1 WAVE_M=16 WAVE_N=16 K_PACK=1"));
  EXPECT_TRUE(contains(listing.out, "BLOCK_N=64 BLOCK_K=8 SPLIT_K=1 WAVE_M=2 WAVE_N=64 K_PACK=1"));
  write("typed.conf", "SCHEDULE=bulk\n");
  const Finished refused = ksweep(options + "typed.conf");
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "BLOCK_K has no value, and its values depend on type"));
}

TEST_F(InstanceLists, AreTheConfigsThatSomeProblemAllowsInTheOrderOfTheirValues) {
  EXPECT_EQ(listed("kernel.toml --backend host --set NOTE=a"),
            "BLOCK=32 NOTE=a\nBLOCK=64 NOTE=a\nBLOCK=128 NOTE=a\n");
  EXPECT_EQ(listed("kernel.toml --backend host --count"), "6\n");
  EXPECT_EQ(listed("kernel.toml --backend host --count --set n=100"), "4\n");
  write("open.toml", "kernel = 'kernel.toml'\nproblem.n = { min = 1, max = 1_000_000_000 }\n");
  EXPECT_EQ(listed("open.toml --backend host --count"), "6\n");
}

TEST_F(InstanceLists, DependOnTheTarget) {
  const std::string space = "gemm --set type=f16 --set m=128 --arch ";
  const std::string hopper = listed(space + "sm_90");
  EXPECT_NE(hopper, listed(space + "gfx90a"));
  EXPECT_EQ(listed(space + "sm_90 --count"), fmt::format("{}\n", instance_lines(hopper).size()));
}

TEST_F(InstanceLists, ASweepRunsExactlyTheListedConfigs) {
  const auto lines = instance_lines(listed("kernel.toml --backend host"));
  write("some.conf", "\xef\xbb\xbf# picked\r\n" + lines.at(1) +
                         "\r\n\r\n  NOTE=a\tBLOCK=16  # new\r\n" + lines.at(4) + "\r\n" +
                         lines.at(1));
  for (const char* strategy : {"grid", "random", "hunt"}) {
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(
        exited(ksweep(sweep("kernel.toml", "--instances some.conf --strategy ") + strategy), 0));
    std::multiset<std::string> ran;
    for (const Row& row : rows()) ran.insert(row["BLOCK"].str() + row["NOTE"].str());
    EXPECT_EQ(ran, (std::multiset<std::string>{"16a", "16a", "32it's b", "32it's b", "128a"}));
  }
  std::filesystem::rename(path("some.conf"), path("moved.conf"));
  EXPECT_TRUE(exited(ksweep("show results.h5"), 0));
  EXPECT_EQ(listed("kernel.toml --backend host --instances moved.conf --set BLOCK=16,64"),
            "BLOCK=16 NOTE=a\n");
}

TEST_F(InstanceLists, TheConstraintThatLeavesNoneIsNamed) {
  const Finished finished = ksweep("instances kernel.toml --backend host --set n=1");
  EXPECT_TRUE(exited(finished, 2));
  EXPECT_TRUE(contains(finished.err, "\"BLOCK <= n\" excludes"));
}

TEST_F(InstanceLists, ABadLineIsNamed) {
  for (const auto& [line, cause] : std::map<std::string, std::string>{
           {"BLOCK=big NOTE=a", "bad.conf:2: BLOCK takes integers"},
           {"BLOCKS=32", "bad.conf:2: family 'twice' has no parameter 'BLOCKS'"},
           {"n=1 BLOCK=32", "bad.conf:2: n belongs to the problem"},
           {"BLOCK=32 NOTE='a", "bad.conf:2: a quote is not closed"},
           {"Class<32, 64>", "bad.conf:2: expected NAME=VALUE"},
           {"", "bad.conf: holds no instance"}}) {
    write("bad.conf", "# first\n" + line);
    const Finished finished = ksweep(sweep("kernel.toml", "--instances bad.conf"));
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, cause));
  }
}

TEST_F(InstanceLists, EveryFifthLineOfAnyListIsPicked) {
  std::string text = "# no instance\n";
  for (int i = 1; i <= 14; ++i) text += fmt::format("Class<{}, Seq(1,2)>\n", i);
  write("ck.conf", text);
  EXPECT_EQ(listed("ck.conf --every 5"), "Class<5, Seq(1,2)>\nClass<10, Seq(1,2)>\n");
  EXPECT_TRUE(contains(ksweep("instances ck.conf --every 20").err, "picks none of 14 lines"));
  EXPECT_TRUE(exited(ksweep("instances ck.conf --every 0"), 2));
  EXPECT_TRUE(exited(ksweep("instances ck.conf --subset 20"), 2));
}

TEST_F(InstanceLists, TheTreeOfCkProfilerSurvivesAFailedListing) {
  const std::string command = "instances ckprofiler --backend host --tree tree";
  ASSERT_TRUE(exited(ksweep(command), 0));
  expect_whole_tree();
  EXPECT_TRUE(contains(calls(), "grouped_conv_bwd_weight 5 2 3 --instances\n"));
  EXPECT_TRUE(contains(calls(), "grouped_conv_bwd_data 2 1 2 --instances\n"));
  auto files = tree();
  EXPECT_EQ(instance_lines(files.at("forward/profiler/nhwgc_fp16.conf")).size(), 12U);

  set_variable("TOOL_BROKEN", "grouped_conv_fwd");
  const Finished broken = ksweep(command + " --every 2");
  EXPECT_TRUE(exited(broken, 2));
  EXPECT_TRUE(
      contains(broken.err, "cannot list the instances: ck-instance.sh exited with status 139"));
  EXPECT_TRUE(exited(
      ksweep("instances ckprofiler --backend host -o tree/forward/tests/nhwgc_fp16.conf"), 2));
  EXPECT_EQ(tree(), files);

  std::filesystem::remove(path("calls"));
  ASSERT_TRUE(exited(ksweep(command + " --tests-only --every 5 --set direction=backward_data"), 0));
  EXPECT_FALSE(std::filesystem::exists(path("calls")));
  for (const auto& [name, text] : tree()) {
    EXPECT_EQ(text != files.at(name), name.starts_with("backward_data/tests/")) << name;
    EXPECT_EQ(instance_lines(text).size() == 2, name.starts_with("backward_data/tests/")) << name;
  }
}

TEST_F(InstanceLists, TheTestSetsOfASmallConvSpacePassOnTheHost) {
  write("small.toml", R"toml(kernel = "conv"
problem = { batch = 1, c = 8, k = 24, in_h = 5 }
run = { backend = "host", samples = 1, cache = "warm" }
[tune]
BLOCK_M = [16, 32]
BLOCK_N = 32
BLOCK_K = 16
SPLIT_K = 1
WAVE_M = 16
WAVE_N = 16
K_PACK = 1
STAGES = [1, 2, 3]
)toml");
  ASSERT_TRUE(exited(ksweep("instances small.toml --tree tree"), 0));
  expect_whole_tree();
  // Every fifth list still covers each direction, type and dimension. scripts/test --full runs all.
  const std::size_t step = environment("KSWEEP_FULL_TESTS").empty() ? 5 : 1;
  std::size_t lists = 0;
  for (const auto& [name, text] : tree()) {
    const auto parts = split(name, '/');
    if (parts[1] != "tests" || lists++ % step != 0) continue;
    const std::string type = name.ends_with("fp32.conf")   ? "f32"
                             : name.ends_with("fp16.conf") ? "f16"
                                                           : "bf16";
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(
        exited(ksweep(sweep(
                   "small.toml",
                   fmt::format(
                       "--instances tree/{} --set direction={} --set type={} --set spatial_dims={}",
                       name, parts[0], type, parts[2].starts_with("nd") ? 3 : 2))),
               0));
    EXPECT_EQ(results().count(Status::pass), instance_lines(text).size()) << name;
    EXPECT_LT(instance_lines(text).size(), 6U);
  }
}

}  // namespace
}  // namespace ksweep::test::instances_test
