#include "common/launch/gpu/gpu_module.hpp"
#include "common/support/error.hpp"
#include "runtime/backend.hpp"

namespace ksweep::runtime::backend {

int current_device() {
  static const hipError_t started = hipInit(0);
  if (started != hipSuccess)
    fail("the {} driver has no device: {}", kBackendName, hipGetErrorString(started));
  int device = 0;
  gpu::check(hipGetDevice(&device));
  return device;
}

DeviceLibrary read_device_library(const Path& library, int device) {
  return read_library_for(library, {gpu::facts_of(device)});
}

/// Launches need a lock, since one may raise a kernel's shared memory limit or set module
/// variables.
std::shared_ptr<std::mutex> launch_mutex() { return std::make_shared<std::mutex>(); }

std::unique_ptr<Module> load(const std::string& code, const DeviceFacts& /*device*/) {
  return gpu::load_module(code);
}

void zero(void* memory, std::size_t bytes, Stream stream) {
  gpu::check(hipMemsetD8Async(memory, 0, bytes, static_cast<hipStream_t>(stream)));
}

}  // namespace ksweep::runtime::backend
