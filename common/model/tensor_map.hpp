#pragma once

#include "common/model/device_facts.hpp"
#include "common/model/plan.hpp"

namespace ksweep {

/// Why the device cannot take this map, if it cannot.
std::optional<std::string> flaw_of(const TensorMap& map, const DeviceFacts& device);

}  // namespace ksweep
