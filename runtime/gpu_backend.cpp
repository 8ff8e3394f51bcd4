#include "common/launch/gpu/gpu_module.hpp"
#include "runtime/backend.hpp"

namespace ksweep::runtime::backend {

Shelf read_shelf(const Path& library) {
  int device = 0;
  gpu::check(hipInit(0));
  gpu::check(hipGetDevice(&device));
  return read_shelf_for(library, gpu::facts_of(device));
}

std::unique_ptr<Module> load(const std::string& code, const DeviceFacts& /*device*/) {
  return gpu::load_module(code);
}

void zero(void* memory, std::size_t bytes, Stream stream) {
  gpu::check(hipMemsetD8Async(memory, 0, bytes, static_cast<hipStream_t>(stream)));
}

}  // namespace ksweep::runtime::backend
