#include "common/support/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace ksweep {

SampleSummary summarise(std::vector<float> samples) {
  if (samples.empty()) return {NAN, NAN};
  std::ranges::sort(samples);
  const double median = quantile(samples, 0.5);
  return {median, (quantile(samples, 0.75) - quantile(samples, 0.25)) / median};
}

}  // namespace ksweep
