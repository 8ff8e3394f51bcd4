#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace ksweep {

struct SampleSummary {
  double median;
  double spread;  ///< Interquartile range over the median.
};

/// A quantile of sorted values, with linear interpolation.
template <class T>
double quantile(const std::vector<T>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  return std::lerp(double{sorted[below]}, double{sorted[std::min(below + 1, sorted.size() - 1)]},
                   position - std::floor(position));
}

/// The median and spread; both are NaN if there are no samples.
inline SampleSummary summarise(std::vector<float> samples) {
  if (samples.empty()) return {NAN, NAN};
  std::ranges::sort(samples);
  const double median = quantile(samples, 0.5);
  return {median, (quantile(samples, 0.75) - quantile(samples, 0.25)) / median};
}

}  // namespace ksweep
