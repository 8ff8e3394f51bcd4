#include "tests/contract/contract.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ksweep::test {

void Contract::SetUp() {
  if (on_host()) return;
  const Finished devices = ksweep("devices --backend " + GetParam());
  if (devices.exit_status == 2) GTEST_SKIP() << devices.err;
  ASSERT_TRUE(exited(devices, 0));
}

bool Contract::on_host() { return GetParam().starts_with("host_"); }

bool Contract::on_hopper() {
  return GetParam() == "cuda" && contains(ksweep("devices --backend cuda").out, "sm_90");
}

Finished Contract::sweep(const std::string& file, const std::string& options) {
  const std::string& name = GetParam();
  const std::string backend = on_host() ? "host --arch " + name.substr(name.find('_') + 1) : name;
  return ksweep(
      fmt::format("run {} -o results.h5 --backend {} --samples 3 {}", file, backend, options));
}

void Contract::check(const std::vector<Variant>& variants, const std::string& manifest,
                     const std::string& source, const std::string& options) {
  write_variants(*this, variants, manifest, source);
  const bool fails = std::ranges::any_of(variants, is_failure, &Variant::status);
  ASSERT_TRUE(exited(sweep("kernel.toml", options), fails ? 1 : 0));
  expect_variants(rows(), variants);
}

INSTANTIATE_TEST_SUITE_P(Backends, Contract,
                         ::testing::Values("host_wave32", "host_wave64", "cuda", "hip"),
                         [](const auto& instance) { return instance.param; });

}  // namespace ksweep::test
