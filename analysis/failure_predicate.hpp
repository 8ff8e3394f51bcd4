#pragma once

#include "analysis/message_groups.hpp"

namespace ksweep {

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
