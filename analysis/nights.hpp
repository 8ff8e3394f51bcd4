#pragma once

// A series of result files, such as those of a nightly job.

#include "analysis/failure_kinds.hpp"
#include "common/support/files.hpp"

namespace ksweep {

struct Night {
  Path file;
  Results results;
};

/// How failures and speed changed from night to night.
struct NightSeries {
  /// A problem whose speed changed, beyond noise, from one night to the next.
  struct Step {
    std::size_t night;
    std::string problem;
    double before, after;  ///< Scores.
    double gain;
    bool regression;
  };

  /// Puts the nights in the order in which they started.
  explicit NightSeries(std::vector<Night> given);

  std::vector<Night> nights;
  /// For each night, the shortest form of its file's name that tells it from the others.
  std::vector<std::string> labels;
  std::vector<FailureKind> kinds;
  /// For each family and type, its speed in each night as a multiple of that in its first night.
  /// It is NaN for a night that has no problem in common with the nights before.
  std::map<std::string, std::vector<double>> speeds;
  std::vector<Step> steps;  ///< The largest first.

 private:
  /// Returns false if the two nights have too few timed problems in common.
  bool follow_speed(std::size_t earlier, std::size_t night);
};

}  // namespace ksweep
