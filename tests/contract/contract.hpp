#pragma once

// What every back end must do. `--gtest_filter='*/cuda'` runs the suite on one of them.

#include <string>
#include <vector>

#include "tests/support/families.hpp"

namespace ksweep::test {

/// The parameter is `cuda`, `hip`, or `host_` and an architecture of the host back end.
class Contract : public ::testing::TestWithParam<std::string>, protected Workspace {
 protected:
  /// Skips the test where the back end has no device.
  void SetUp() override;

  [[nodiscard]] static bool on_host();
  bool on_hopper();

  /// Runs a sweep or a manifest on the back end, into `results.h5`.
  Finished sweep(const std::string& file, const std::string& options = "");

  /// Sweeps a family of `write_variants`, and expects its outcomes and the matching exit status.
  void check(const std::vector<Variant>& variants, const std::string& manifest,
             const std::string& source, const std::string& options = "");
};

}  // namespace ksweep::test
