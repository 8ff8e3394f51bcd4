// The conv family's ready sweeps and its problem lists.

#include <set>

#include "common/support/text.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test::conv_test {
namespace {

class Conv : public System {
 protected:
  static std::string ready(const std::string& name) {
    return shell_quote((install_prefix() / "share/ksweep/sweeps" / name).string());
  }
};

TEST_F(Conv, TheHuntFindsNothing) {
  ASSERT_TRUE(exited(ksweep(sweep(ready("hunt_conv.toml"), "--trials 24")), 0));
  EXPECT_EQ(results().count(Status::pass), 24U);
}

TEST_F(Conv, ASampleOfTheStructureSweepPasses) {
  const std::string options = "--trials 300 --set type=f16 --set in_layout=NGCHW";
  ASSERT_TRUE(exited(ksweep(sweep(ready("conv_structure.toml"), options)), 0));
  EXPECT_EQ(results().count(Status::pass), 300U);
}

TEST_F(Conv, EachToolsLineIsRunAndWhatIsSkippedIsNamed) {
  write("list", R"(./bin/MIOpenDriver convfp16 -n 1 -c 6 -H 5 -W 4 -k 3 -g 3 -F 1
./bin/MIOpenDriver pool -n 1
convfp16 -F 1 -f G0NC1 -I 01NGC -O NGC01 -n 2 -c 3 -H 4 -W 4 -k 2 -y 3 -x 1 -p 1 -q 0 -u 2 -v 1 -l 1 -j 1 -g 1
ckProfiler grouped_conv_fwd 1 0 0 1 1 0 1 2 2 1 3 5 2 2 4 4 1 1 1 1 0 1 1 0
)");
  const Finished job = ksweep(sweep("conv", "--problems list --per-problem --trials 1"));
  ASSERT_TRUE(exited(job, 0));
  EXPECT_TRUE(contains(job.err, "skipped 1 line, the first at list:2: MIOpenDriver's pool"));
  std::set<std::string> passed;
  for (const Row& row : rows()) {
    EXPECT_TRUE(ended_as(row, Status::pass));
    passed.insert(row["in_layout"].text());
  }
  EXPECT_EQ(passed, (std::set<std::string>{"NGCHW", "HWNGC", "GNHWC"}));
}

}  // namespace
}  // namespace ksweep::test::conv_test
