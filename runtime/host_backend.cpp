#include <cstring>

#include "common/launch/host/host_module.hpp"
#include "runtime/backend.hpp"

namespace ksweep::runtime::backend {

int current_device() { return 0; }

DeviceLibrary read_device_library(const Path& library, int /*device*/) {
  // The host back end can emulate either wave size on any CPU.
  return read_library_for(library, {host::facts_of("wave32"), host::facts_of("wave64")});
}

/// All libraries share one lock, since a process has only one set of fibers.
std::shared_ptr<std::mutex> launch_mutex() {
  static const auto mutex = std::make_shared<std::mutex>();
  return mutex;
}

std::unique_ptr<Module> load(const std::string& code, const DeviceFacts& device) {
  return host::load_module(code, static_cast<int>(device.wave_size));
}

void zero(void* memory, std::size_t bytes, Stream /*stream*/) { std::memset(memory, 0, bytes); }

}  // namespace ksweep::runtime::backend
