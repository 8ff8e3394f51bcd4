#include "common/launch/kernel.hpp"

#include "common/support/error.hpp"

namespace ksweep {

void Kernel::encode(const TensorMap& /*map*/, void* /*data*/, void* /*argument*/) const {
  fail("this back end has no tensor maps");
}

void launch_kernel(Kernel& kernel, const Launch& launch, std::span<void* const> buffers,
                   Stream stream) {
  const std::size_t count = launch.arguments.size();
  struct alignas(TensorMap::kBytes) Slot {
    std::array<char, TensorMap::kBytes> bytes;
  };
  std::vector<Slot> values(count);
  std::vector<void*> pointers(count);
  for (std::size_t i = 0; i < count; ++i) {
    pointers[i] = &values[i];
    if (const auto* scalar = std::get_if<ScalarArgument>(&launch.arguments[i])) {
      scalar->bytes.copy(static_cast<char*>(pointers[i]), sizeof values[i]);
    } else if (const auto* map = std::get_if<TensorMap>(&launch.arguments[i])) {
      kernel.encode(*map, buffers[map->buffer], pointers[i]);
    } else {
      *static_cast<void**>(pointers[i]) =
          buffers[std::get<BufferArgument>(launch.arguments[i]).buffer];
    }
  }
  kernel.launch(launch.grid, launch.block, launch.shared_bytes, pointers, stream);
}

void require_room(const std::string& variable, std::size_t size, std::size_t bytes) {
  if (size < bytes)
    fail("the variable {} has {} bytes, but its buffer has {}", variable, size, bytes);
}

}  // namespace ksweep
