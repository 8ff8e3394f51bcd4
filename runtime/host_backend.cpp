#include <cstring>

#include "common/launch/host/host_module.hpp"
#include "runtime/backend.hpp"

namespace ksweep::runtime::backend {

Shelf read_shelf(const Path& library) {
  // Any CPU can pose as either kind of device.
  for (Shelf& shelf : read_library(library)) {
    if (shelf.device.backend == "host") return std::move(shelf);
  }
  return read_shelf_for(library, host::facts_of("wave32"));
}

std::unique_ptr<Module> load(const std::string& code, const DeviceFacts& device) {
  return host::load_module(code, static_cast<int>(device.wave_size));
}

void zero(void* memory, std::size_t bytes, Stream /*stream*/) { std::memset(memory, 0, bytes); }

}  // namespace ksweep::runtime::backend
