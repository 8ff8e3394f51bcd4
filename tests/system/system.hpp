#pragma once

#include <string>

#include "tests/support/workspace.hpp"

namespace ksweep::test {

/// Starts with a right family, `twice`, in `kernel.toml`, `twice.hip` and `factor.h`. It has two
/// sizes `n` and two values of `BLOCK`.
class System : public ::testing::Test, protected Workspace {
 protected:
  System();

  /// The arguments that sweep a file on the host back end, into `results.h5`.
  static std::string sweep(const std::string& file, const std::string& options = "");

  /// Writes a sweep of `twice` that has no end in sight, and gives its name.
  [[nodiscard]] std::string endless_sweep() const;

  /// Waits until the job has published `results.h5` with that many trials; false if it ends first.
  bool published(Process& job, std::size_t trials) const;
};

}  // namespace ksweep::test
