#pragma once

// The host back end's device: one CPU thread, on which everything runs as soon as it is queued.

#include "rank_worker/measure/device.hpp"

namespace ksweep::host {

DeviceList list_devices(const std::string& arch);
std::unique_ptr<Device> open_device(const DeviceFacts& facts);

}  // namespace ksweep::host
