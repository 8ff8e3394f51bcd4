#pragma once

// Groups the failures that are alike, and finds what sets each group apart.

#include <vector>

#include "results/results.hpp"

namespace ksweep {

/// The trials of a family that have the same `message_kind`, and that the same line of the known
/// failures accepts, or none.
struct MessageGroup {
  Record example;  ///< The first trial that is not flaky, if there is one.
  std::vector<std::size_t> rows{};
  std::size_t flaky = 0;
  std::string known{};  ///< The `file:line` that accepts these failures, if any does.
  /// A line that accepts other failures with this message, if the group is not known itself.
  std::string known_alike{};
};

/// The status, and the message's first line without its numbers and its example element. It is the
/// same for failures that are alike.
std::string message_kind(const Outcome& outcome);

/// New failures come first, then known ones, then other messages. Among each, larger groups do.
std::vector<MessageGroup> group_messages(const Results& results);
/// Only the groups of failures that no list accepts.
std::vector<MessageGroup> new_failure_groups(const Results& results);

/// What sets a group of failures apart from the passing trials.
struct FailurePredicate {
  /// Each is an expression that all the failures meet, such as `split_kv > 1`.
  std::vector<std::string> terms;
  std::size_t passes = 0;    ///< The passing trials that the failures were compared with.
  std::size_t matching = 0;  ///< The passing trials that meet the terms too.

  /// Such as `only when causal and split_kv > 1`, or empty if there are no terms.
  [[nodiscard]] std::string describe() const;
};

class PredicateFinder {
 public:
  explicit PredicateFinder(const Results& results);

  /// Gives only terms that chance is unlikely to explain.
  [[nodiscard]] FailurePredicate find(const MessageGroup& group) const;

 private:
  const Results* results_;
  std::vector<Record> passes_;  ///< An evenly spaced sample, if there are many.
};

}  // namespace ksweep
