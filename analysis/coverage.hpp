#pragma once

#include "results/results.hpp"

namespace ksweep {

/// The values and pairs of values in the last run's space that no valid trial has had. A long range
/// is counted by intervals, such as `m=16..63`. Parameters that depend on others or come from a
/// list of problems are left out, and so is what a constraint on one or two parameters excludes.
struct CoverageGaps {
  std::vector<std::string> values;
  std::vector<std::string> pairs;  ///< Only pairs of values that were each reached.
  std::size_t all_values = 0;
  std::size_t all_pairs = 0;
};

CoverageGaps find_gaps(const Results& results);

}  // namespace ksweep
