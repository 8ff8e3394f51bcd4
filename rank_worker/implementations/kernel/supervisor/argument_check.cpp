#include <fmt/ranges.h>

#include "common/support/format.hpp"
#include "common/support/overloaded.hpp"
#include "rank_worker/implementations/kernel/supervisor/kernel_preparer.hpp"

namespace ksweep::worker {
namespace {

using enum ElementType;

constexpr std::int64_t kPointerBytes = 8;

struct CppType {
  std::string_view name;  ///< As the demangler spells it.
  ElementType type;
};

constexpr auto kCppTypes = std::to_array<CppType>({
    {"half", f16},
    {"__half", f16},
    {"__half2", f16},
    {"ks::f16", f16},
    {"ks::bf16", bf16},
    {"__nv_bfloat16", bf16},
    {"__nv_bfloat162", bf16},
    {"__hip_bfloat16", bf16},
    {"__hip_bfloat162", bf16},
    {"hip_bfloat16", bf16},
    {"__nv_fp8_e4m3", f8e4m3},
    {"__nv_fp8_e5m2", f8e5m2},
    {"__hip_fp8_e4m3", f8e4m3},
    {"__hip_fp8_e5m2", f8e5m2},
    {"__hip_fp8_e4m3_fnuz", f8e4m3fnuz},
    {"__hip_fp8_e5m2_fnuz", f8e5m2fnuz},
    {"ks::f8e4m3", f8e4m3},
    {"ks::f8e5m2", f8e5m2},
    {"ks::f8e4m3fnuz", f8e4m3fnuz},
    {"ks::f8e5m2fnuz", f8e5m2fnuz},
    {"float", f32},
    {"double", f64},
    {"double2", f64},
    {"signed char", i8},
    {"short", i16},
    {"int", i32},
    {"long", i64},
    {"long long", i64},
    {"unsigned char", u8},
    {"unsigned short", u16},
    {"unsigned int", u32},
    {"unsigned long", u64},
    {"unsigned long long", u64},
});

struct KernelParameter {
  bool pointer = false;
  /// Its type, or the type that it points to. Null for `void`, `char`, structs and integer vectors.
  const TypeInfo* element = nullptr;
  bool float_vector = false;
};

KernelParameter parse_parameter(std::string_view text) {
  // A pointer to arrays is spelled `float (*) [8]`.
  const std::size_t arrays = text.find("(*) [");
  const bool pointer = text.ends_with('*') || arrays != std::string_view::npos;
  auto parts = words(text.substr(0, std::min(arrays, text.size() - (text.ends_with('*') ? 1 : 0))));
  std::erase_if(parts, [](const auto& word) { return word == "const" || word == "volatile"; });
  std::string name = fmt::format("{}", fmt::join(parts, " "));
  if (!pointer) {
    const CppType* scalar = name.ends_with('2') ? nullptr : find_named(kCppTypes, name);
    return {false, scalar == nullptr ? nullptr : &type_info(scalar->type)};
  }
  if (name == "float2" || name == "float3" || name == "float4" ||
      name.starts_with("HIP_vector_type<float,"))
    return {true, &type_info(f32), true};
  constexpr std::string_view kPack = "ks::Pack<";
  if (name.starts_with(kPack)) name = name.substr(kPack.size(), name.find(',') - kPack.size());
  const CppType* known = find_named(kCppTypes, name);
  return {true, known == nullptr ? nullptr : &type_info(known->type)};
}

bool differ_in_sign_alone(const TypeInfo& a, const TypeInfo& b) {
  return !a.is_real() && !b.is_real() && a.bytes == b.bytes;
}

/// Kernels may take narrow floating-point values as their bits, alone or packed in unsigned words.
bool holds_bits_of(const TypeInfo& word, const TypeInfo& given) {
  return given.is_real() && given.bytes <= 2 && !word.is_real() &&
         (word.bytes == given.bytes || word.lowest == 0);
}

bool accepts(const KernelParameter& parameter, const ScalarArgument& scalar) {
  const TypeInfo& given = type_info(scalar.type);
  if (parameter.pointer) return !given.is_real() && scalar.bytes == std::string(kPointerBytes, 0);
  if (parameter.element == nullptr || parameter.element == &given) return true;
  if (holds_bits_of(*parameter.element, given)) return true;
  const bool top_bit = (static_cast<unsigned char>(scalar.bytes.back()) & 0x80U) != 0;
  return differ_in_sign_alone(*parameter.element, given) && !top_bit;
}

bool accepts(const KernelParameter& parameter, const Buffer& buffer) {
  if (!parameter.pointer) return parameter.element == nullptr;
  if (!buffer.present || parameter.element == nullptr) return true;
  const TypeInfo& wanted = *parameter.element;
  const TypeInfo& given = type_info(buffer.type);
  // Bytes may stand for anything, and a kernel may use its scratch as it likes.
  if (&wanted == &given || wanted.type == u8 || holds_bits_of(wanted, given)) return true;
  // Kernels move narrow elements in float vectors to get wide loads and stores.
  if (parameter.float_vector && given.bytes < wanted.bytes) return true;
  if (buffer.is_scratch() && given.bytes == 1) return true;
  if (!differ_in_sign_alone(wanted, given)) return false;
  const auto& range = buffer.init_range;
  return !range || ((*range)[0] >= wanted.lowest && (*range)[1] <= wanted.highest);
}

/// Describes what the manifest passes, if the parameter cannot take it.
std::optional<std::string> refused_by(const KernelParameter& parameter, const Argument& argument,
                                      const std::vector<Buffer>& buffers) {
  if (const auto* scalar = std::get_if<ScalarArgument>(&argument)) {
    if (!accepts(parameter, *scalar))
      return fmt::format("a scalar of {}", type_info(scalar->type).name);
  } else if (std::holds_alternative<StreamArgument>(argument)) {
    if (!parameter.pointer || parameter.element != nullptr) return "the stream";
  } else if (const auto* pointer = std::get_if<BufferArgument>(&argument)) {
    const Buffer& buffer = buffers[pointer->buffer];
    if (!accepts(parameter, buffer))
      return fmt::format("{}, a buffer of {}", buffer.name, type_info(buffer.type).name);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> argument_mismatch(const Launch& launch, const KernelInfo& kernel,
                                             const std::vector<Buffer>& buffers) {
  if (kernel.parameter_bytes.size() != launch.arguments.size()) {
    return fmt::format("{} takes {}, but the manifest passes {}", launch.entry,
                       pluralize(kernel.parameter_bytes.size(), "argument"),
                       launch.arguments.size());
  }
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const std::int64_t bytes =
        std::visit(Overloaded{[](const BufferArgument&) { return kPointerBytes; },
                              [](const StreamArgument&) { return kPointerBytes; },
                              [](const StructArgument& whole) { return std::ssize(whole.bytes); },
                              [](const ScalarArgument& scalar) { return std::ssize(scalar.bytes); },
                              [](const TensorMap&) { return std::int64_t{TensorMap::kBytes}; }},
                   launch.arguments[i]);
    if (bytes != kernel.parameter_bytes[i]) {
      // The manifest is then wrong about the kernel's struct, whatever the config.
      if (std::holds_alternative<StructArgument>(launch.arguments[i])) {
        fail("argument {} of {} has {} bytes, but the manifest's struct has {}", i + 1,
             launch.entry, kernel.parameter_bytes[i], bytes);
      }
      return fmt::format("argument {} of {} has {} bytes, but the manifest passes {}", i + 1,
                         launch.entry, kernel.parameter_bytes[i], bytes);
    }
    if (kernel.parameter_types.empty()) continue;
    const std::string& type = kernel.parameter_types[i];
    if (const auto passed = refused_by(parse_parameter(type), launch.arguments[i], buffers)) {
      return fmt::format("argument {} of {} is '{}', but the manifest passes {}", i + 1,
                         launch.entry, type, *passed);
    }
  }
  return std::nullopt;
}

}  // namespace ksweep::worker
