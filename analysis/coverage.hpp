#pragma once

#include "results/results.hpp"

namespace ksweep {

/// What no trial that applied has had, of the last run's space. A long range counts by stretches,
/// such as `m=16..63`. Left out are parameters whose values depend on others or come from a list of
/// problems, and what a constraint on those one or two parameters excludes.
struct CoverageGaps {
  std::vector<std::string> values;
  std::vector<std::string> pairs;  ///< Of values that were each reached.
  std::size_t all_values = 0;
  std::size_t all_pairs = 0;
};

CoverageGaps find_gaps(const Results& results);

}  // namespace ksweep
