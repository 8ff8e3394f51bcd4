#pragma once

#include <cmath>
#include <string>

#include "common/device/device_facts.hpp"

namespace ksweep {

/// The most that a device can do, from its facts. A rate is NaN if they do not tell.
struct DevicePeaks {
  double tflops = NAN;  ///< Without sparsity, on matrix cores if they take the type.
  double gb_per_s = NAN;
  std::string tflops_basis{}, gb_per_s_basis{};  ///< Where each figure comes from, in words.
};

/// `type` is that of the operands, such as `f16`.
DevicePeaks peaks_of(const DeviceFacts& device, std::string_view type);

}  // namespace ksweep
