#include "rank_worker/implementations/python/supervisor/triton_launch.hpp"

#include "common/family/elements.hpp"
#include "rank_worker/implementations/python/launch_json.hpp"

namespace ksweep::worker {
namespace {

constexpr std::int64_t kDivisor = 16;

/// Triton specialises a kernel on whether an integer is 1, is a multiple of 16, and fits 32 bits.
std::int64_t typical_integer(std::int64_t value) {
  if (value == 1) return 1;
  const bool narrow = value >= INT32_MIN && value <= INT32_MAX;
  return (narrow ? kDivisor : std::int64_t{1} << 32U) + (value % kDivisor == 0 ? 0 : 1);
}

/// A scalar's value, or a descriptor's sizes and then its strides.
Value number_of(const Argument& argument, std::size_t index) {
  const auto* map = std::get_if<TensorMap>(&argument);
  if (map == nullptr) return value_of(std::get<ScalarArgument>(argument));
  const Axis& axis = map->axes[index % map->axes.size()];
  return index < map->axes.size() ? axis.size : axis.stride;
}

Argument lowered(const Json& parameter, const std::vector<Argument>& given, std::size_t scratch) {
  const std::string kind = parameter.at("kind");
  if (kind == "scratch") return BufferArgument{scratch};
  if (kind == "bytes") {
    const std::vector<unsigned char> bytes = parameter.at("bytes");
    return ScalarArgument{{bytes.begin(), bytes.end()}};
  }
  const Argument& argument = given.at(parameter.at("argument"));
  if (kind == "number") {
    const ElementType type = parse_element_type(parameter.at("type").get<std::string>());
    const Value value = number_of(argument, parameter.at("index"));
    if (auto bytes = element_bytes(type, value)) return ScalarArgument{std::move(*bytes), type};
    fail("the argument {} does not fit in {}", value.str(), type_info(type).name);
  }
  const auto* descriptor = std::get_if<TensorMap>(&argument);
  if (descriptor == nullptr) return argument;
  if (kind == "pointer") return BufferArgument{descriptor->buffer, descriptor->offset_bytes};
  TensorMap map = *descriptor;
  map.box = parameter.at("box").get<std::vector<std::int64_t>>();
  map.swizzle_bytes = parameter.at("swizzle");
  return map;
}

}  // namespace

std::string triton_request(const Launch& launch, const std::vector<Buffer>& buffers) {
  Json request = describe_launch(launch, buffers);
  for (Json& argument : request["arguments"]) {
    if (argument.is_boolean()) argument = false;
    if (argument.is_number_float()) argument = 0.5;
    if (argument.is_number_integer()) argument = typical_integer(argument);
    if (!argument.is_object()) continue;
    argument["offset"] = argument["offset"].get<std::int64_t>() % kDivisor;
    // AMD's buffer instructions reach only 2 GiB.
    argument["bytes"] = argument["bytes"] > INT32_MAX ? std::int64_t{1} << 31U : 0;
    for (const char* key : {"buffer", "shape", "strides"}) argument.erase(key);
  }
  return json_text(request, -1);
}

void lower_triton_launch(Launch& launch, const std::string& facts, std::vector<Buffer>& buffers,
                         std::size_t scratch) {
  const Json known = Json::parse(facts);
  std::vector<Argument> arguments;
  for (const Json& parameter : known.at("parameters"))
    arguments.push_back(lowered(parameter, launch.arguments, scratch));
  launch.arguments = std::move(arguments);
  launch.library.clear();
  launch.scripts.clear();
  launch.keywords.clear();
  launch.block = {known.at("threads"), 1, 1};
  launch.shared_bytes = known.at("shared_bytes");
  launch.cooperative = known.at("cooperative");
  launch.cluster = {known.at("cluster"), 1, 1};
  launch.grid[0] *= launch.cluster[0];
  const std::int64_t bytes = launch.blocks() * known.at("scratch_bytes").get<std::int64_t>();
  Buffer& buffer = buffers[scratch];
  if (bytes > (buffer.present ? buffer.elements() : 0))
    buffer = {buffer.name, true, ElementType::u8, Role::scratch, {{bytes, 1}}};
}

}  // namespace ksweep::worker
