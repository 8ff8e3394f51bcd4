#include "common/support/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace ksweep {

SampleSummary summarise(std::vector<float> samples) {
  if (samples.empty()) return {NAN, NAN};
  std::ranges::sort(samples);
  const auto quantile = [&](double share) {
    const double position = share * static_cast<double>(samples.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    return std::lerp(double{samples[below]},
                     double{samples[std::min(below + 1, samples.size() - 1)]},
                     position - std::floor(position));
  };
  const double median = quantile(0.5);
  return {median, (quantile(0.75) - quantile(0.25)) / median};
}

}  // namespace ksweep
