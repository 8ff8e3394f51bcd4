#pragma once

// The host back end's device: one CPU thread, on which everything runs as soon as it is queued.

#include "rank_worker/executor/device.hpp"

namespace ksweep::worker {

DeviceList list_host_devices(const std::string& arch);
std::unique_ptr<Device> open_host_device(const DeviceFacts& facts);

}  // namespace ksweep::worker
