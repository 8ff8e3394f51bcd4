#pragma once

// Follows kinds of failure through result files that need have no trial in common, such as hunts
// with different seeds. Failures are of one kind if their messages are alike, unless the trials
// show that some of them began later, under another condition.

#include <span>
#include <vector>

#include "analysis/failures.hpp"

namespace ksweep {

struct FailureKind {
  /// How the kind stands in the last file.
  enum class State : unsigned char {
    appeared,    ///< No earlier file has it, although the one before had trials that would show it.
    first_seen,  ///< No earlier file has it, but chance may explain that.
    spreads,     ///< It has no condition, and fails far more often than in the file before.
    still_fails,
    gone,      ///< The last file lacks it, although it has trials that would show it.
    not_seen,  ///< The last file lacks it, but chance may explain that.
  };

  /// For each file, the rows of its failures of this kind.
  std::vector<std::vector<std::size_t>> rows;
  std::size_t first = 0, last = 0;  ///< The first and last files that have it.
  Record example{};                 ///< From file `last`.
  /// The condition that was found in the file with the most failures.
  std::vector<std::string> terms{};
  bool has_exceptions = false;  ///< Some failure of another file does not meet the terms.
  bool known = false;           ///< The list of file `last` accepts all its failures there.
  State state = State::still_fails;

  /// Whether the last file has it and the earlier ones do not, or it has spread there.
  [[nodiscard]] bool is_fresh() const { return state < State::still_fails; }
  /// Such as `only when n > 32`, or empty if there are no terms.
  [[nodiscard]] std::string condition() const;
};

std::string_view name_of(FailureKind::State state);

/// The files are in the order of time. The kinds are sorted by state, and then the latest first.
std::vector<FailureKind> follow_failures(std::span<const Results* const> files);

}  // namespace ksweep
