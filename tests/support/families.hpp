#pragma once

// Small kernel families whose outcomes are known.

#include <string>
#include <vector>

#include "tests/support/workspace.hpp"

namespace ksweep::test {

/// One behaviour of a kernel, and how its trials must end.
struct Variant {
  std::string name;
  Status status = Status::pass;
  std::vector<std::string> phrases{};  ///< Each is part of the message.
};

/// Writes `kernel.toml` and `kernel.hip`, a family named `probe`. Its variants are values of the
/// problem parameter `variant`, so they share one build: the manifest passes `i32(code)`, and the
/// source compares that with the enumerators of `Variant`, which have the variants' names.
/// `manifest` gives its problem, tune and derived tables as dotted keys.
void write_variants(const Workspace& workspace, const std::vector<Variant>& variants,
                    const std::string& manifest, const std::string& source);

/// Every variant has a row, and every row ended as its variant says.
void expect_variants(const std::vector<Row>& rows, const std::vector<Variant>& variants);

/// Writes `kernel.toml`: every kind of fault, each among trials that are right. One hangs, so give
/// the run a short `--timeout`.
void write_planted_faults(const Workspace& workspace);
void expect_planted_faults(const std::vector<Row>& rows);

}  // namespace ksweep::test
