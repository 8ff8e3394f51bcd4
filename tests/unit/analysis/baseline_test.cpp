// Which implementation replaces the application's own call.

#include "analysis/tuning.hpp"
#include "common/manifest/manifest.hpp"
#include "tests/support/first_values.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::baseline_test {
namespace {

Family built_in(const std::string& name) {
  return load_family(Path(KSWEEP_SOURCE_DIR) / "configs/kernels" / name / "kernel.toml");
}

/// A pass in which the parameters that are not given have their first values.
Record pass(const Family& family, double time_us, const test::GivenValues& given) {
  Scope scope = test::scope_with(family, facts_of_architecture("sm_90"), given);
  Record record{.family = family.name, .trial = scope.trial(), .time_us = time_us};
  record.outcome.samples_us.assign(9, static_cast<float>(time_us));
  return record;
}

/// The application's call takes 100 us, and no final is held, so a winner must take under 90.
std::string served(double kernel_us, double algorithm_us, std::int64_t splits = 1,
                   const std::string& objective = "") {
  const Family kernel = built_in("gemm");
  const Family vendor = built_in("cublaslt");
  RunInfo run;
  run.mode = "cold";
  run.objective = objective;
  run.families = {info_of(kernel), info_of(vendor)};
  run.workers = {{"node", facts_of_architecture("sm_90"), "compiler"}};
  Results results;
  results.add(run);
  results.add(pass(vendor, 100, {{"ALGORITHM", Value("first")}}));
  results.add(pass(vendor, algorithm_us, {{"ALGORITHM", Value("id_1")}}));
  results.add(
      pass(kernel, kernel_us, {{"BLOCK_K", Value(std::int64_t{16})}, {"SPLIT_K", Value(splits)}}));
  const TuneSummary summary(results, [](const auto&...) { return std::optional<Point>(); });
  return summary.devices.at(0).problems.at(0).use();
}

TEST(Baseline, AKernelWinsATieWithAnAlgorithmIfItTooBeatsTheCall) {
  EXPECT_EQ(served(70, 80), "gemm");
  EXPECT_EQ(served(80.5, 80), "gemm");
  EXPECT_EQ(served(80.5, 80, 2), "cublaslt") << "split-K takes a second launch";
  EXPECT_EQ(served(80.5, 80, 1, "2 * time_us"), "cublaslt");
  EXPECT_EQ(served(81, 80), "cublaslt");
  EXPECT_EQ(served(90.2, 89.8), "cublaslt");
  EXPECT_EQ(served(95, 95), "baseline");
}

}  // namespace
}  // namespace ksweep::baseline_test
