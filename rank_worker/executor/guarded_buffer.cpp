#include "rank_worker/executor/guarded_buffer.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

constexpr std::int64_t kAlignment = 256;

device::Type device_type(ElementType type) {
  using device::Type;
  const TypeInfo& info = type_info(type);
  const auto as = [&](Type::Encoding encoding) {
    return Type{encoding, static_cast<int>(info.bytes), info.epsilon};
  };
  if (!info.is_real()) return as(info.lowest < 0 ? Type::signed_integer : Type::unsigned_integer);
  switch (type) {
    case ElementType::f16: return as(Type::f16);
    case ElementType::bf16: return as(Type::bf16);
    case ElementType::f32: return as(Type::f32);
    case ElementType::f64: return as(Type::f64);
    case ElementType::f8e4m3: return as(Type::f8e4m3);
    case ElementType::f8e5m2: return as(Type::f8e5m2);
    case ElementType::f8e4m3fnuz: return as(Type::f8e4m3fnuz);
    case ElementType::f8e5m2fnuz: return as(Type::f8e5m2fnuz);
    default: fail("the check kernels cannot decode {}", info.name);
  }
}

}  // namespace

std::size_t guarded_bytes(const Buffer& buffer) {
  const std::int64_t bytes = buffer.span() * type_info(buffer.type).bytes;
  return static_cast<std::size_t>(((bytes + kAlignment - 1) / kAlignment * kAlignment) +
                                  (2 * kGuardBytes));
}

std::size_t guarded_bytes(const Program& program) {
  std::size_t bytes = 0;
  for (const Buffer& buffer : program.buffers) bytes += buffer.present ? guarded_bytes(buffer) : 0;
  return bytes;
}

device::View view_of(const Buffer& buffer) {
  std::vector<Axis> axes = buffer.axes;
  std::erase_if(
      axes, [](const Axis& axis) { return axis.size == 1 || (axis.size > 1 && axis.stride == 0); });
  std::ranges::sort(axes, std::greater{}, &Axis::stride);
  device::View view{};
  view.type = device_type(buffer.type);
  view.elements = 1;
  for (const Axis& axis : axes) {
    if (view.axes == 0 || view.stride[view.axes - 1] != axis.size * axis.stride)
      view.size[view.axes++] = 1;
    view.size[view.axes - 1] *= axis.size;
    view.stride[view.axes - 1] = axis.stride;
    view.elements *= axis.size;
  }
  return view;
}

device::GuardLayout guard_layout(const Buffer& buffer, bool whole) {
  const std::int64_t bytes = type_info(buffer.type).bytes;
  return {kGuardBytes / bytes, (kGuardBytes / bytes) + buffer.span(),
          static_cast<std::int64_t>(guarded_bytes(buffer)) / bytes, static_cast<int>(bytes),
          whole ? 1 : 0};
}

bool has_gaps(const Buffer& buffer) {
  const device::View view = view_of(buffer);
  return view.axes > 1 || view.stride[0] > 1;
}

std::int64_t offset_of(const Buffer& buffer, std::int64_t index) {
  const device::View view = view_of(buffer);
  std::int64_t offset = 0;
  for (int axis = view.axes; axis-- > 0; index /= view.size[axis])
    offset += index % view.size[axis] * view.stride[axis];
  return offset;
}

std::string element_name(const Buffer& buffer, std::int64_t offset) {
  std::vector<std::size_t> order(buffer.axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater{}, [&](std::size_t i) { return buffer.axes[i].stride; });
  std::vector<std::string> index(order.size());
  std::int64_t rest = offset;
  for (const std::size_t i : order) {
    const Axis& axis = buffer.axes[i];
    const std::int64_t position =
        axis.stride == 0 ? 0 : std::min(rest / axis.stride, axis.size - 1);
    index[i] = std::to_string(position);
    rest -= position * axis.stride;
  }
  if (rest == 0 && offset >= 0 && buffer.elements() > 0)
    return fmt::format("{}[{}]", buffer.name, join(index, ", "));
  return fmt::format("{} {} {}", buffer.name, offset < 0 ? '-' : '+', std::abs(offset));
}

std::string format_element(ElementType type, std::uint64_t bits) {
  if (type == ElementType::f64) return fmt::format("{}", std::bit_cast<double>(bits));
  if (type == ElementType::f32)
    return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  if (type_info(type).is_real()) return fmt::format("{}", narrow_value(type, bits));
  if (type_info(type).lowest == 0) return std::to_string(bits);
  const std::int64_t unused = 64 - (8 * type_info(type).bytes);
  return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
}

}  // namespace ksweep::worker
