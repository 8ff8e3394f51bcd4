#pragma once

#include "analysis/message_groups.hpp"

namespace ksweep {

/// What sets a group of failures apart from the passing trials.
struct FailurePredicate {
  /// Each is an expression that all the failures meet, such as `split_kv > 1`.
  std::vector<std::string> terms;
  std::size_t passes = 0;   ///< That were compared with.
  std::size_t meeting = 0;  ///< Those of them that meet the terms too.

  /// `only when causal and split_kv > 1`; empty without terms.
  [[nodiscard]] std::string describe() const;
};

class ConditionFinder {
 public:
  explicit ConditionFinder(const Results& results);

  /// Names only what chance is unlikely to explain.
  [[nodiscard]] FailurePredicate of(const MessageGroup& group) const;

 private:
  const Results* results_;
  std::vector<Record> passes_;  ///< An even sample, if there are many.
};

}  // namespace ksweep
