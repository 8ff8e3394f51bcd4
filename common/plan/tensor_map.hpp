#pragma once

#include "common/device/device_facts.hpp"
#include "common/plan/plan.hpp"

namespace ksweep {

/// Why the device cannot take this map, if it cannot.
std::optional<std::string> validate_tensor_map(const TensorMap& map, const DeviceFacts& device);

}  // namespace ksweep
