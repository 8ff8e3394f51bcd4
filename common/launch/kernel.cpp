#include "common/launch/kernel.hpp"

#include <cstring>

#include "common/support/overloaded.hpp"

namespace ksweep {

void Kernel::encode(const TensorMap& /*map*/, void* /*data*/, void* /*argument*/) const {
  fail("this back end has no tensor maps");
}

void launch_kernel(Kernel& kernel, const Launch& launch, std::span<void* const> buffers,
                   Stream stream) {
  // Each argument starts at a slot, whose alignment suits all of them.
  struct alignas(TensorMap::kBytes) Slot {
    std::array<char, TensorMap::kBytes> bytes;
  };
  const auto slots_of = [](const Argument& argument) {
    const auto* whole = std::get_if<StructArgument>(&argument);
    return 1 + (whole == nullptr ? 0 : whole->bytes.size() / sizeof(Slot));
  };
  std::size_t slots = 0;
  for (const Argument& argument : launch.arguments) slots += slots_of(argument);
  std::vector<Slot> values(slots);
  std::vector<void*> pointers;
  pointers.reserve(launch.arguments.size());
  char* next = reinterpret_cast<char*>(values.data());
  const auto put = [&](std::size_t at, void* address) {
    std::memcpy(next + at, static_cast<void*>(&address), sizeof address);
  };
  const Overloaded write{
      [&](const BufferArgument& pointer) { put(0, address_of(pointer, buffers)); },
      [&](const ScalarArgument& scalar) { scalar.bytes.copy(next, sizeof(Slot)); },
      [&](const TensorMap& map) {
        kernel.encode(map, address_of({map.buffer, map.offset_bytes}, buffers), next);
      },
      [&](const StructArgument& whole) {
        whole.bytes.copy(next, whole.bytes.size());
        for (const auto& [at, to] : whole.pointers) put(at, address_of(to, buffers));
      },
      [&](const StreamArgument&) { put(0, stream); }};
  for (const Argument& argument : launch.arguments) {
    std::visit(write, argument);
    pointers.push_back(next);
    next += slots_of(argument) * sizeof(Slot);
  }
  kernel.launch(launch, pointers, stream);
}

void require_room(const std::string& variable, std::size_t size, std::size_t bytes) {
  if (size < bytes)
    fail("the variable {} has {} bytes, but its buffer has {}", variable, size, bytes);
}

}  // namespace ksweep
