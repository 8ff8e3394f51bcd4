#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/results.hpp"

namespace ksweep {

/// How one problem ended on one device model.
struct ProblemSummary {
  Record record;  ///< The winner's; any of the problem's trials if there is none.
  std::size_t trials = 0;
  bool won = false;
  bool retimed = false;
  double time_us = NAN;
  double spread = NAN;

  [[nodiscard]] double tflops() const { return record.flops / time_us / 1e6; }
};

/// By family and device model; within those, in the order of the problems' values.
std::map<std::pair<std::string, std::string>, std::vector<ProblemSummary>> standings(
    const Results& results);

}  // namespace ksweep
