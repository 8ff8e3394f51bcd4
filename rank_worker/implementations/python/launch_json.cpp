#include "rank_worker/implementations/python/launch_json.hpp"

#include "common/support/overloaded.hpp"

namespace ksweep::worker {
namespace {

template <class Number>
Number read_number(const std::string& bytes) {
  Number number{};
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  return number;
}

}  // namespace

Value value_of(const ScalarArgument& scalar) {
  const TypeInfo& type = type_info(scalar.type);
  const auto bits = read_number<std::uint64_t>(scalar.bytes);
  if (scalar.type == ElementType::boolean) return bits != 0;
  if (scalar.type == ElementType::f64) return read_number<double>(scalar.bytes);
  if (scalar.type == ElementType::f32) return double{read_number<float>(scalar.bytes)};
  if (type.is_real()) return double{narrow_value(scalar.type, bits)};
  const std::int64_t unused = type.lowest < 0 ? 64 - (8 * type.bytes) : 0;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

Json describe_launch(const Launch& launch, const std::vector<Buffer>& buffers) {
  Json described{{"entry", launch.entry},
                 {"scripts", Json::array()},
                 {"keywords", Json::object()},
                 {"arguments", Json::array()}};
  for (const auto& [name, text] : launch.scripts) described["scripts"].push_back({name, text});
  for (const NamedValue& keyword : launch.keywords)
    described["keywords"][keyword.name] = to_json(keyword.value);
  const auto pointer = [&](std::size_t index, std::int64_t offset_bytes) -> Json {
    const Buffer& buffer = buffers[index];
    if (!buffer.present) return nullptr;
    const TypeInfo& type = type_info(buffer.type);
    return {{"buffer", index},
            {"type", type.name},
            {"offset", offset_bytes},
            {"bytes", buffer.span() * type.bytes}};
  };
  const Overloaded describe{
      [&](const BufferArgument& to) { return pointer(to.buffer, to.offset_bytes); },
      [](const ScalarArgument& scalar) { return to_json(value_of(scalar)); },
      [&](const TensorMap& map) {
        Json descriptor = pointer(map.buffer, map.offset_bytes);
        descriptor["box"] = map.box;
        for (const auto& [size, stride] : map.axes) {
          descriptor["shape"].push_back(size);
          descriptor["strides"].push_back(stride);
        }
        return descriptor;
      },
      [](const auto& /*other*/) { return Json(); }};
  for (const Argument& argument : launch.arguments)
    described["arguments"].push_back(std::visit(describe, argument));
  return described;
}

}  // namespace ksweep::worker
