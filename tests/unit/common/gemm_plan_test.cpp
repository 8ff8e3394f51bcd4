// What the manifests of the built-in GEMMs plan.

#include "common/family/domain_values.hpp"
#include "common/manifest/manifest.hpp"
#include "common/plan/planner.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::gemm_plan_test {
namespace {

/// For a tile of 64 x 64. The other parameters have their first values.
std::vector<std::string> options_of(const std::string& name, const std::string& schedule) {
  const Family family =
      load_family(Path(KSWEEP_SOURCE_DIR) / "configs/kernels" / name / "kernel.toml");
  const DeviceFacts device = facts_of_architecture("sm_90");
  Scope scope(family, device);
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    const Parameter& parameter = family.parameters[i];
    Value value = DomainValues(parameter, parameter.domain, scope).at(0);
    if (parameter.name == "SCHEDULE") value = Value(schedule);
    if (parameter.name == "BLOCK_K" && schedule == "waves") value = Value(std::int64_t{32});
    if (parameter.name == "BLOCK_M" || parameter.name == "BLOCK_N") value = Value(std::int64_t{64});
    scope.set(i, value);
  }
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

}  // namespace
}  // namespace ksweep::gemm_plan_test
