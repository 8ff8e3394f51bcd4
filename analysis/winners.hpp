#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/results.hpp"

namespace ksweep {

/// How one problem ended on one device model.
struct ProblemSummary {
  Record record;  ///< The winner, or any trial of the problem if there is no winner.
  std::size_t trials = 0;
  bool won = false;
  bool retimed = false;
  double time_us = NAN;
  double spread = NAN;
  double score = NAN;

  /// Between implementations, a checked pass beats an unchecked one, and then the lower score wins.
  [[nodiscard]] bool beats(const ProblemSummary& other) const {
    const auto rank = [](const ProblemSummary& s) {
      return std::tuple(!s.won, s.record.outcome.status != Status::pass, s.won ? s.score : 0);
    };
    return rank(*this) < rank(other);
  }
  [[nodiscard]] double tflops() const { return record.flops / time_us / 1e6; }
  [[nodiscard]] double gbps() const { return record.measured("bytes") / time_us / 1e3; }
};

/// The summaries by family and device model, each list sorted by the problems' values.
std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> problem_summaries(
    const Results& results);

}  // namespace ksweep
