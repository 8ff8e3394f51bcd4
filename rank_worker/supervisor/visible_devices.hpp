#pragma once

// The environment variables that say which GPUs a process may use.

#include <string>
#include <string_view>
#include <vector>

#include "common/device/device_facts.hpp"

namespace ksweep::worker {

/// Those that are set, each as `; NAME='VALUE'`, for a message.
std::string describe_visible_devices();

/// The variable which shows that this process was given GPUs, as `NAME=VALUE`; else empty.
std::string sign_of_allotted_gpus();

/// The variables with which a child of this back end sees all the rank's devices.
std::vector<std::string> all_devices(std::string_view backend);

/// The variables that hide all of the rank's devices but the one with this index.
std::vector<std::string> only_device(const DeviceFacts& device, std::size_t index);

}  // namespace ksweep::worker
