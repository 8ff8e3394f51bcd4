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

  /// Makes one thread of `twice` run these statements first. They may call a few functions of the C
  /// library, and `exists`. Their folder is the workspace.
  void plant(const std::string& statements) const;

  /// Waits until the job has published `results.h5` with that many trials; false if it ends first.
  bool published(Process& job, std::size_t trials) const;
};

/// Each earlier trial is there with its first timings, and only the others were run since.
void expect_kept(const std::vector<Row>& earlier, const Results& now);

}  // namespace ksweep::test
