#pragma once

#include "common/device/device_facts.hpp"
#include "common/plan/plan.hpp"

namespace ksweep {

/// Says why the device cannot use this TMA descriptor; nothing if it can.
std::optional<std::string> validate_tensor_map(const TensorMap& map, const DeviceFacts& device);

}  // namespace ksweep
