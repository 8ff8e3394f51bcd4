#include "rank_worker/backends/host/host_device.hpp"

namespace ksweep::worker {

DeviceList list_devices(const std::string& arch) { return list_host_devices(arch); }

std::unique_ptr<Device> open_device(std::size_t /*index*/, const DeviceFacts& facts) {
  return open_host_device(facts);
}

}  // namespace ksweep::worker
