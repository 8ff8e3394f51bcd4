// Objectives other than the time, and what the GPU's sensors add.

#include <nlohmann/json.hpp>

#include "tests/system/system.hpp"

namespace ksweep::test::objectives_test {
namespace {

class Objectives : public System {
 protected:
  Objectives() {
    edit("kernel.toml", "[100, 257]", "100");
    edit("kernel.toml", "flops", "bytes = '8 * n'\nflops");
  }

  Finished run(const std::string& options) {
    return ksweep(sweep("kernel.toml", "--samples 3 " + options));
  }

  nlohmann::json winner() {
    return nlohmann::json::parse(ksweep("show results.h5 --json").out).at("winners").at(0);
  }

  void use_sensors() {
    use_stand_in_gpus("One,Two");
    for (const char* name : {"libnvidia-ml.so.1", "libamd_smi.so"})
      std::filesystem::create_symlink(
          install_prefix() / "tests/stand-in/libksweep-stand-in-sensors.so", path(name));
    set_variable("LD_LIBRARY_PATH", path(""));
    set_variable("CUDA_VISIBLE_DEVICES", "0");
  }
};

TEST_F(Objectives, BytesGiveABandwidth) {
  const Finished job = run("");
  EXPECT_TRUE(contains(job.out, "gbps"));
  for (const Row& row : rows()) EXPECT_DOUBLE_EQ(row.measured("gbps"), 0.8 / row.time_us);
  EXPECT_DOUBLE_EQ(winner().at("gbps").get<double>(), 0.8 / winner().at("time_us").get<double>());
}

TEST_F(Objectives, TheSearchAndTheFinalsMinimiseIt) {
  plant("if (BLOCK == 64) usleep(3000);");
  edit("kernel.toml", "[buffers]", "[metrics]\nslowness = 'min(time_us, 3000) + BLOCK'\n[buffers]");
  const Finished job = run("--objective=-slowness --strategy model --set BLOCK=16,32,64");
  ASSERT_TRUE(exited(job, 0));
  EXPECT_TRUE(contains(job.out, "ranked by the lowest -slowness"));
  EXPECT_EQ(winner().at("config").at("BLOCK"), 64);
  EXPECT_EQ(winner().at("score"), -3064);
  EXPECT_EQ(winner().at("retimed"), true);
  const Finished other = run("");
  EXPECT_TRUE(exited(other, 2));
  EXPECT_TRUE(contains(other.err, "is ranked by --objective -slowness"));
}

TEST_F(Objectives, CompareUsesIt) {
  const auto sweep_into = [&](const std::string& file, const std::string& options) {
    ASSERT_TRUE(
        exited(ksweep("run kernel.toml --backend host --samples 1 -o " + file + " " + options), 0));
  };
  sweep_into("a.h5", "--objective BLOCK --set BLOCK=32");
  sweep_into("b.h5", "--objective BLOCK --set BLOCK=64");
  sweep_into("c.h5", "--set BLOCK=16,64");
  EXPECT_TRUE(exited(ksweep("compare a.h5 b.h5"), 1));
  EXPECT_TRUE(contains(ksweep("compare b.h5 a.h5").out, "2.000"));
  EXPECT_TRUE(contains(ksweep("compare a.h5 c.h5").err, "different objectives"));
  EXPECT_TRUE(contains(ksweep("compare b.h5 c.h5 --objective BLOCK").out, "4.000"));
  EXPECT_TRUE(exited(ksweep("compare b.h5 a.h5 --objective=-BLOCK"), 1));
  const Finished unmeasured = ksweep("compare b.h5 c.h5 --objective energy_j");
  EXPECT_TRUE(exited(unmeasured, 2));
  EXPECT_TRUE(contains(unmeasured.err, "b.h5: no trial has a value for the objective energy_j"));
}

TEST_F(Objectives, OneThatCannotBeMeasuredIsRefused) {
  edit("kernel.toml", "flops = \"n\"", "");
  for (const auto& [objective, cause] :
       std::vector<std::array<std::string, 2>>{{"joules", "unknown name 'joules'"},
                                               {"1/0", "names no measurement or parameter"},
                                               {"tflops", "needs the manifest's 'flops'"},
                                               {"energy_j", "need the GPU's energy meter"}}) {
    const Finished job = run("--objective " + objective);
    EXPECT_TRUE(exited(job, 2));
    EXPECT_TRUE(contains(job.err, cause));
    EXPECT_FALSE(std::filesystem::exists(path("results.h5")));
  }
}

TEST_F(Objectives, OneThatNeverHasAValueFailsTheRun) {
  const Finished job = run("--objective '1 / (BLOCK - BLOCK)'");
  EXPECT_TRUE(exited(job, 1));
  EXPECT_TRUE(contains(job.out + job.err, "is undefined or infinite for every trial"));
}

TEST_F(Objectives, EnergyComesFromEitherVendorsCounter) {
  use_sensors();
  plant("usleep(2000);");
  for (const std::string gpu : {"0", "1"}) {
    set_variable("CUDA_VISIBLE_DEVICES", gpu);
    std::filesystem::remove(path("results.h5"));
    ASSERT_TRUE(exited(run("--objective energy_j --set BLOCK=64"), 0));
    const Row row = rows().at(0);
    EXPECT_NEAR(row.measured("power_w"), 200, 40);
    EXPECT_GT(row.measured("energy_j"), 0.002 * row.measured("power_w"));
    EXPECT_EQ(row.score(), row.measured("energy_j"));
  }
  ASSERT_TRUE(exited(ksweep("report results.h5 -o report.html"), 0));
  EXPECT_TRUE(contains(read_file(path("report.html")), "energy (J)"));
}

TEST_F(Objectives, ThrottledSamplesAreFlaggedAndOnlyHeatRetakesThem) {
  use_sensors();
  plant(
      "usleep(20000); for (char name[] = \"run00\"; mkdir(name, 0700) != 0;) name[4] == '9' ? "
      "(++name[3], name[4] = '0') : ++name[4];");
  const auto executions = [&](const std::string& reasons, const std::string& note) {
    write("reasons", reasons);
    std::filesystem::remove(path("results.h5"));
    EXPECT_TRUE(exited(run("--set BLOCK=64"), 0));
    EXPECT_EQ(rows().at(0).outcome.message, note);
    EXPECT_EQ(rows().at(0).measured("throttled") == 1, !note.empty());
    int count = 0;
    while (std::filesystem::remove(path(fmt::format("run{:02}", count)))) ++count;
    return count;
  };
  const int usual = executions("1", "");  // An idle GPU lowers its clock too.
  EXPECT_EQ(executions("4", "timed while the power limit lowered the GPU's clock"), usual);
  // Each take has the three samples and two closing executions.
  EXPECT_EQ(executions("32", "timed while heat lowered the GPU's clock"), usual + 10);
}

}  // namespace
}  // namespace ksweep::test::objectives_test
