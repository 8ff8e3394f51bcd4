#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "common/support/files.hpp"
#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep {

void PrintTo(const Value& value, std::ostream* out);
void PrintTo(Status status, std::ostream* out);

using Texts = std::vector<std::string>;

::testing::AssertionResult contains(const std::string& text, const std::string& part);
/// The action throws an Error whose text holds `part`.
::testing::AssertionResult fails_with(const std::string& part, const std::function<void()>& action);

/// Throws unless `text` holds `from`.
std::string replaced(std::string text, const std::string& from, const std::string& to);

/// A temporary folder to write inputs into.
class Folder {
 public:
  Path operator/(const std::string& name) const { return folder_.path() / name; }
  // NOLINTNEXTLINE(modernize-use-nodiscard): the path is only a convenience.
  Path write(const std::string& name, const std::string& text) const;

 private:
  TemporaryFolder folder_;
};

/// Waves of 64, blocks of up to 1024 threads, 64 KiB of shared memory and 64 GiB of memory.
DeviceFacts test_device();

/// The manifest is named `kernel.toml`, and every source defines `scale`, `plain` and `fill`.
Family family_of(const std::string& manifest);

/// All of a family `scale` with these parameter tables and constraints.
Sweep sweep_of(const std::string& parameters, const std::string& constraints = "");

/// A run of the family `scale`, with the problem `n` and the config `BLOCK`, and a rank on each of
/// the named devices.
RunInfo run_of(std::int64_t index, const Texts& devices = {"card"});
/// A trial of that family for n = 64, on rank 0 of run 0. The id is also its `BLOCK`.
Record passed(TrialId id, double time_us);
Record ended(TrialId id, Status status);

}  // namespace ksweep
