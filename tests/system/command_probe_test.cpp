// The probes of command families, and the commands that their messages show.

#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::command_probe_test {
namespace {

class CommandProbe : public WithTools {
 protected:
  /// A family whose build writes `n` to a file, and whose run passes that to `script`.
  void write_family(const std::string& keys, const std::string& script) const {
    write("tool.toml", R"toml(name = "tool"
problem.n = 7
[command]
needs = "version 2"
)toml" + keys + R"toml(
[command.build]
args = ["sh", "-c", "echo {n} >n"]
outputs = "n"
[[command.run]]
args = ["sh", "-c", '''read n <n; )toml" +
                           script + R"toml(''', "checker"]
pass = '^right'
wrong = '^wrong'
invalid = '^unfit'
[[command.run]]
args = ["echo", "took 5"]
time = { pattern = 'took (\d+)', unit = "us" }
)toml");
  }
};

TEST_F(CommandProbe, OneProbeThatCanBeReadIsEnoughEvenIfItsResultIsWrong) {
  write_family("probe = [{ n = 1 }, { n = 2 }, { n = 3 }]",
               "case $n in 1) echo unfit;; 2) exit 1;; 3) echo wrong;; *) echo right;; esac");
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml")), 0));
  ASSERT_EQ(rows().size(), 1U);
  EXPECT_EQ(rows().front().time_us, 5);
}

TEST_F(CommandProbe, AToolThatCannotBeReadOrTakesNothingIsAnErrorOfSetUp) {
  for (const auto& [script, cause] : std::map<std::string, std::string>{
           {"echo OK", "checker printed nothing that matches ^right"},
           {"echo unfit", "no config applies: checker printed: unfit"}}) {
    write_family("probe = { n = 1 }", script);
    const Finished refused = ksweep(sweep("tool.toml"));
    EXPECT_TRUE(exited(refused, 2));
    EXPECT_TRUE(contains(refused.err, cause));
    EXPECT_TRUE(contains(refused.err, "The family tool needs version 2."));
  }
  EXPECT_TRUE(exited(ksweep(sweep("tool.toml", "--build-only")), 0));
}

TEST_F(CommandProbe, AMistakeInAProbeIsLocated) {
  write_family("probe = { size = 1 }", "echo right");
  const Finished refused = ksweep(sweep("tool.toml"));
  EXPECT_TRUE(exited(refused, 2));
  EXPECT_TRUE(contains(refused.err, "tool.toml:5"));
  EXPECT_TRUE(contains(refused.err, "'size'"));
}

TEST_F(CommandProbe, TheMessageOfATimeoutHasTheCommandsThatLedToIt) {
  write_family("", "sleep 100");
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml", "--timeout 1s")), 1));
  EXPECT_TRUE(ended_as(rows().at(0), Status::timeout));
  EXPECT_TRUE(contains(rows().at(0).outcome.message,
                       "\n$ sh -c 'echo 7 >n' && sh -c 'read n <n; sleep 100' checker"));
}

}  // namespace
}  // namespace ksweep::test::command_probe_test
