// Bad input that must end a command with its cause, and must not be ignored or make it hang.

#include "tests/system/tool_fixture.hpp"

namespace ksweep::test::refusals_test {
namespace {

using Refusals = WithTools;

TEST_F(Refusals, AnErrorOffRankZeroIsPrintedAndFailsTheCommand) {
  const Finished shown = program("env PMI_RANK=1 ksweep show missing.h5");
  EXPECT_TRUE(exited(shown, 2));
  EXPECT_TRUE(contains(shown.err, "missing.h5"));

  const std::string run = "ksweep " + sweep("kernel.toml");
  for (const auto& [second, cause] : std::map<std::string, std::string>{
           {run + " --trails 1", "--trails"},
           {"env KSWEEP_HOST_CXX=no-such-compiler " + run, "rank 1: "}}) {
    const Finished job = program("mpirun --oversubscribe -n 1 " + run + " : -n 1 " + second);
    EXPECT_TRUE(exited(job, 2));
    EXPECT_TRUE(contains(job.err, cause));
  }
}

TEST_F(Refusals, ANegativeCountOfOperationsIsNamed) {
  write("tool.toml",
        "name = 'tool'\nflops = 'n - 2'\n[problem]\nn = [1, 5]\n[command.run]\nargs = ['echo', "
        "'done']\n");
  edit("kernel.toml", R"(flops = "n")", R"(flops = "-n")");
  for (const char* manifest : {"tool.toml", "kernel.toml"}) {
    const Finished finished = ksweep(sweep(manifest));
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, "flops is -"));
  }
  EXPECT_TRUE(exited(ksweep(sweep("tool.toml", "--set n=2,5")), 0));
}

TEST_F(Refusals, AResultFileThatHasLostASectorIsRefusedAndLeftAsItIs) {
  write("tool.toml", "name = 'tool'\n[problem]\nn = 1\n[command.run]\nargs = ['echo', 'done']\n");
  ASSERT_TRUE(exited(ksweep(sweep("tool.toml")), 0));
  std::string bytes = read_file(path("results.h5"));
  bytes.replace(bytes.find("GCOL") + 16, 512, 512, '\0');
  write("results.h5", bytes);
  for (const std::string& command : {std::string("show results.h5"), sweep("tool.toml")}) {
    const Finished finished = ksweep(command);
    EXPECT_TRUE(exited(finished, 2));
    EXPECT_TRUE(contains(finished.err, "the file is damaged"));
  }
  EXPECT_TRUE(read_file(path("results.h5")) == bytes);
}

}  // namespace
}  // namespace ksweep::test::refusals_test
