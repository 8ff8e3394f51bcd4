// The limits are those that cuda.h gives for cuTensorMapEncodeTiled and cuTensorMapEncodeIm2col.

#include "common/plan/tensor_map.hpp"

#include <fmt/format.h>

namespace ksweep {
namespace {

std::optional<std::string> flaw_of_windows(const TensorMap& map) {
  for (std::size_t i = 0; i < map.windows.size(); ++i) {
    // The axes of an image share 16 bits.
    const std::int64_t bound = std::int64_t{1} << (16 / map.windows.size() - 1);
    const auto [lower, upper, step] = map.windows[i];
    for (const std::int64_t corner : {lower, upper}) {
      if (corner < -bound || corner >= bound)
        return fmt::format("a corner is {}, and may be {} to {}", corner, -bound, bound - 1);
    }
    if (map.axes[i + 1].size + upper <= lower) return "its corners leave no window";
    if (step < 1 || step > 8) return fmt::format("a step is {}, and may be 1 to 8", step);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> validate_tensor_map(const TensorMap& map, const DeviceFacts& device) {
  if (device.compute_capability < 90) return "it needs an NVIDIA GPU from sm_90";
  if (map.offset_bytes % 16 != 0) return "its offset is no multiple of 16 bytes";
  if (map.axes.back().stride != 1) return "its last axis must have the stride 1";
  for (std::size_t i = 0; i < map.axes.size(); ++i) {
    const auto [size, stride] = map.axes[i];
    if (size < 1 || size > std::int64_t{1} << 32U)
      return fmt::format("an axis has {} elements, and may have 1 to 2^32", size);
    if (i + 1 == map.axes.size() || size == 1) continue;
    if (const std::int64_t bytes = stride * map.element_bytes; bytes % 16 != 0 || bytes >> 40U != 0)
      return fmt::format("a stride of {} bytes is no multiple of 16 below 2^40", bytes);
  }
  for (std::size_t i = 0; i < map.box.size(); ++i) {
    const std::int64_t most = i == 0 && !map.windows.empty() ? 1024 : 256;
    if (map.box[i] < 1 || map.box[i] > most)
      return fmt::format("a side of its box is {}, and may be 1 to {}", map.box[i], most);
  }
  const std::int64_t line = map.box.back() * map.element_bytes;
  const std::int64_t swizzle = map.swizzle_bytes;
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return fmt::format("its swizzle is {}, and may be 0, 32, 64 or 128", swizzle);
  if (line % 16 != 0 || (swizzle > 0 && line > swizzle))
    return fmt::format("its box's lines of {} bytes are no multiple of 16 within the swizzle",
                       line);
  return flaw_of_windows(map);
}

}  // namespace ksweep
