#pragma once

#include <vector>

#include "common/protocol/record.hpp"

namespace ksweep {

/// The trials of one family for one problem on one device model. Only their scores are comparable.
struct ProblemRanking {
  struct TimedTrial {
    TrialId id;
    double score;
    bool unchecked = false;
  };
  TrialId first = 0;  ///< Any one of the trials; its record gives the problem and the device.
  std::size_t trials = 0;
  std::size_t timed = 0;  ///< How many of the trials compete.
  /// The few best trials, best first. Unchecked trials compete only if no passed trial has a score.
  std::vector<TimedTrial> fastest;

  /// Counts a trial, whose score may be NaN.
  void add(const TimedTrial& trial);
  /// The trials that are so close to the best that noise may have decided their order.
  [[nodiscard]] std::vector<TimedTrial> finalists() const;
};

struct Winner {
  TrialId id;
  const Retiming::Entry* retimed;  ///< Its result in the final; null if no final decided.
};

}  // namespace ksweep
