#pragma once

#include <deque>

#include "analysis/families.hpp"

namespace ksweep {

/// The timed trials of one family and element type on one device model.
struct TrialGroup {
  struct Timed {
    std::uint32_t row;
    std::uint32_t config;  ///< An index into `configs`.
    double time_us;
  };
  struct Problem {
    std::vector<Timed> trials;  ///< In the order in which they ended.
    double best_us = INFINITY;
    bool unchecked = false;  ///< It has no pass, so its trials are the unchecked ones.
  };

  const Family* family;
  std::string type, device;
  std::vector<Point> configs{};
  std::vector<Problem> problems{};
  std::size_t trials = 0;

  /// Such as `gemm f16 on NVIDIA H100`.
  [[nodiscard]] std::string title() const;
};

/// The timed trials of a result file, in groups.
struct TimedTrials {
  /// An empty family or type selects all of them.
  TimedTrials(const Results& all, const std::string& family, const std::string& type);

  const Results& results;
  Metrics metrics;
  std::deque<TrialGroup> groups;
};

}  // namespace ksweep
