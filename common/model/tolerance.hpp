#pragma once

#include <vector>

#include "common/model/plan.hpp"

namespace ksweep {

/// An element passes if |got - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// The reduction length and accumulator type to assume where the manifest gives none.
ToleranceRule default_tolerance_rule(const Buffer& output, const std::vector<Buffer>& all);

/// `rms` is the root mean square of the reference's finite elements.
Tolerance tolerance_of(const Buffer& output, double rms);

}  // namespace ksweep
