#pragma once

#include <optional>
#include <vector>

#include "common/model/family.hpp"
#include "common/model/run_options.hpp"

namespace ksweep {

/// Values for some of a family's parameters, by index. The others range over their domains.
using Pinned = std::vector<std::optional<Value>>;

/// The names of the input that holds the merged problem lists of `run`, and of `tune`.
inline constexpr const char* kListedProblems = "--listed";
inline constexpr const char* kTunedProblems = "--tuned";

/// A family, the part of its space to visit, and how to run it.
struct Sweep {
  Family family;
  std::vector<Domain> domains;  ///< For each parameter.
  std::vector<bool>
      narrowed;  ///< The domain is not the manifest's, so it filters listed problems too.
  std::vector<Expression> constraints;  ///< The family's, then the sweep's own.
  std::vector<Pinned> problems;         ///< One entry that pins nothing if no list was given.
  std::vector<double> calls;            ///< For each listed problem.
  bool baseline = false;                ///< Its family is timed only for comparison with another.
  RunOptions options;
  /// To be stored: the sweep file, the lists of instances, and under their own names, such as
  /// `--set`, the options that shape the space.
  std::vector<NamedText> inputs;
  std::vector<std::string> warnings;
};

}  // namespace ksweep
