#pragma once

#include <deque>

#include "analysis/metrics.hpp"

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
class TimedTrials {
 public:
  /// An empty family or type selects all of them.
  TimedTrials(const Results& results, const std::string& family, const std::string& type);

  [[nodiscard]] const Results& results() const { return *results_; }
  [[nodiscard]] const std::deque<TrialGroup>& groups() const { return groups_; }
  Metrics& metrics() { return metrics_; }

 private:
  const Results* results_;
  Metrics metrics_;
  std::deque<TrialGroup> groups_;
};

}  // namespace ksweep
