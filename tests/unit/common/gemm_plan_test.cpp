// What the manifests of the built-in GEMMs plan.

#include "common/manifest/manifest.hpp"
#include "common/plan/planner.hpp"
#include "tests/support/first_values.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::gemm_plan_test {
namespace {

/// For a tile of 64 x 64. The other parameters have their first values.
std::vector<std::string> options_of(const std::string& name, const std::string& schedule) {
  const Family family =
      load_family(Path(KSWEEP_SOURCE_DIR) / "configs/kernels" / name / "kernel.toml");
  const DeviceFacts device = facts_of_architecture("sm_90");
  test::GivenValues given{
      {"SCHEDULE", schedule}, {"BLOCK_M", std::int64_t{64}}, {"BLOCK_N", std::int64_t{64}}};
  if (schedule == "waves") given["BLOCK_K"] = std::int64_t{32};
  Scope scope = test::scope_with(family, device, given);
  return std::get<Plan>(Planner(family, device).plan_kernel_alone(scope.trial()))
      .binaries.at(0)
      .options;
}

// Where two tiles overlap, a fused and an unfused sum would race to write different bits.
TEST(GemmPlan, TilesThatMayOverlapAreCompiledWithoutFusedSums) {
  for (const std::string name : {"gemm", "scaled_gemm"}) {
    EXPECT_EQ(options_of(name, "bulk"), std::vector<std::string>{"--fmad=false"}) << name;
    EXPECT_TRUE(options_of(name, "waves").empty()) << name;
  }
}

// A line of an instance list that omits a parameter gets its first value.
TEST(GemmPlan, EachScheduleKeepsItsFirstTile) {
  const Family family = load_family(Path(KSWEEP_SOURCE_DIR) / "configs/kernels/gemm/kernel.toml");
  const DeviceFacts device = facts_of_architecture("sm_90");
  for (const auto& [schedule, rows, columns] :
       {std::tuple("waves", 16, 16), {"thin", 1, 4}, {"groups", 64, 64}, {"bulk", 64, 64}}) {
    const Point config =
        test::scope_with(family, device, {{"SCHEDULE", std::string(schedule)}}).config();
    EXPECT_EQ(config.at(1).integer(), rows) << schedule;
    EXPECT_EQ(config.at(2).integer(), columns) << schedule;
  }
}

}  // namespace
}  // namespace ksweep::gemm_plan_test
