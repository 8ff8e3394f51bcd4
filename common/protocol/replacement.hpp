#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "common/family/trial.hpp"

namespace ksweep {

struct VendorLibrary {
  std::string name{}, version{};
  bool operator==(const VendorLibrary&) const = default;
};

/// A checked winner that is faster than an application's own call, by more than the noise.
struct Replacement {
  std::string operation;
  std::vector<NamedValue> problem;
  VendorLibrary called;  ///< The library that it was faster than.
  /// The library whose algorithm won. Without a name, the problem's best kernel did.
  VendorLibrary by{};
  std::string algorithm{};
  double time_us = NAN, baseline_us = NAN;

  [[nodiscard]] std::string describe_winner() const {
    return by.name.empty() ? "a tuned kernel" : by.name + " " + algorithm;
  }
};

}  // namespace ksweep
