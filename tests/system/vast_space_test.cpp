// Spaces that are too large to go through, and those whose constraints leave next to nothing.

#include <fmt/format.h>

#include <csignal>

#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::vast_space_test {
namespace {

class VastSpace : public WithTools {
 protected:
  VastSpace() {
    write("empty.toml", R"toml(kernel = "gemm"
[problem]
type = "f16"
m = { min = 512, max = 8192 }
n = { min = 512, max = 8192 }
k = { min = 512, max = 8192 }
[run]
max-flops = 1e8
)toml");
  }

  /// Ten tuning parameters of a hundred values each.
  void write_huge(const std::string& constraints, const std::string& problem = "n = 1") const {
    std::string text = fmt::format("name = 'c'\nconstraints = [{}]\n[problem]\n{}\n[tune]\n",
                                   constraints, problem);
    for (int i = 0; i < 10; ++i) text += fmt::format("P{} = {{ min = 1, max = 100 }}\n", i);
    write("huge.toml", text + "[command.run]\nargs = ['echo', 'done']\n");
  }

  void expect_refused(const std::string& arguments, const std::string& cause) {
    const Finished finished = ksweep(arguments);
    EXPECT_TRUE(exited(finished, 2)) << arguments;
    EXPECT_TRUE(contains(finished.err, cause)) << arguments;
  }
};

TEST_F(VastSpace, TheBudgetEndsTheSearchOfAnEmptyOne) {
  expect_refused(sweep("empty.toml", "--time 1s"), "--max-flops");
  expect_refused(sweep("empty.toml", "--time 1s --strategy grid"), "the time allows no longer");
  expect_refused(sweep("empty.toml", "--time 1s --strategy model"), "--max-flops");
  expect_refused(sweep("empty.toml", "--time 1s --strategy hunt"), "--max-flops");
}

TEST_F(VastSpace, ASignalEndsTheSearchOfAnEmptyOne) {
  Process job = start(sweep("empty.toml", "--time 1h"));
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(path("results.h5.journal")); }));
  usleep(500'000);
  job.signal(SIGINT);
  EXPECT_TRUE(exited(job.wait(), 75));
}

TEST_F(VastSpace, TheTrialsThatWereFoundRunThoughTheSearchGivesUp) {
  write_huge("'P0 + P1 + P2 + P3 + P4 + P5 + P6 + P7 + P8 + P9 < 12'");
  const Finished finished = ksweep(sweep("huge.toml", "--time 6s --strategy grid"));
  EXPECT_TRUE(exited(finished, 0));
  EXPECT_GE(rows().size(), 3U);
}

TEST_F(VastSpace, AHugeOneIsCountedButNotListed) {
  write_huge("");
  EXPECT_EQ(ksweep("instances huge.toml --backend host --count").out, "1e+20\n");
  expect_refused("instances huge.toml --backend host", "1e+20 instances, too many to list");
  write_huge("'P0 > n'", "n = [1, 2]");
  expect_refused("instances huge.toml --backend host --count", "about 9.9e+19 instances or more");
}

}  // namespace
}  // namespace ksweep::test::vast_space_test
