#pragma once

#include <cmath>
#include <vector>

namespace ksweep {

/// Both are NaN if either side is constant.
struct Correlation {
  double pearson = NAN, spearman = NAN;
  std::size_t n = 0;
};

/// A column with its ranks, which are worked out once for all the pairs that it is in.
struct Ranked {
  explicit Ranked(std::vector<double> column);

  std::vector<double> values;
  std::vector<double> ranks;  ///< Ties share their mean. Empty if a value is missing.
};

/// Over the rows in which neither is NaN.
Correlation correlate(const Ranked& x, const Ranked& y);

}  // namespace ksweep
