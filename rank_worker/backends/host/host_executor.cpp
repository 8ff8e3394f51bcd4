#include "rank_worker/backends/host/host_device.hpp"

namespace ksweep {

DeviceList list_devices(const std::string& arch) { return host::list_devices(arch); }

std::unique_ptr<Device> open_device(std::size_t /*index*/, const DeviceFacts& facts) {
  return host::open_device(facts);
}

}  // namespace ksweep
