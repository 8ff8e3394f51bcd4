#pragma once

#include <vector>

namespace ksweep {

struct SampleSummary {
  double median;
  double spread;  ///< Interquartile range over the median.
};

/// Both are NaN if there are no samples.
SampleSummary summarise(std::vector<float> samples);

}  // namespace ksweep
