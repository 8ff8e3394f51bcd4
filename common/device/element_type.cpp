#include "common/device/element_type.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using enum ElementType;

// Hardware may flush subnormal bf16, f32 and f64 numbers to zero, so `smallest` is their smallest
// normal number. Subnormal f16 numbers are ordinary results.
constexpr auto kTypes = std::to_array<TypeInfo>({
    {"f16", f16, 2, 0x1p-10, 0x1p-24, -65504, 65504},
    {"bf16", bf16, 2, 0x1p-7, FLT_MIN, -FLT_MAX, FLT_MAX},
    {"f32", f32, 4, FLT_EPSILON, FLT_MIN, -FLT_MAX, FLT_MAX},
    {"f64", f64, 8, DBL_EPSILON, DBL_MIN, -DBL_MAX, DBL_MAX},
    {"i8", i8, 1, 0, 0, INT8_MIN, INT8_MAX},
    {"i16", i16, 2, 0, 0, INT16_MIN, INT16_MAX},
    {"i32", i32, 4, 0, 0, INT32_MIN, INT32_MAX},
    {"i64", i64, 8, 0, 0, -0x1p63, 0x1p63},
    {"u8", u8, 1, 0, 0, 0, UINT8_MAX},
    {"u16", u16, 2, 0, 0, 0, UINT16_MAX},
    {"u32", u32, 4, 0, 0, 0, UINT32_MAX},
    {"u64", u64, 8, 0, 0, 0, 0x1p63},
    {"f8e4m3", f8e4m3, 1, 0x1p-3, 0x1p-9, -448, 448},
    {"f8e5m2", f8e5m2, 1, 0x1p-2, 0x1p-16, -57344, 57344},
    {"bool", boolean, 1, 0, 0, 0, 1},
    {"f8e4m3fnuz", f8e4m3fnuz, 1, 0x1p-3, 0x1p-10, -240, 240, true},
    {"f8e5m2fnuz", f8e5m2fnuz, 1, 0x1p-2, 0x1p-17, -57344, 57344, true},
});

/// A floating-point format, as IEEE 754 lays it out.
struct RealFormat {
  explicit RealFormat(ElementType type)
      : fraction_bits(-std::ilogb(type_info(type).epsilon)),
        sign_bit(static_cast<int>(8 * type_info(type).bytes) - 1),
        bias((1 << (sign_bit - fraction_bits - 1)) - (type_info(type).fnuz ? 0 : 1)) {}

  int fraction_bits, sign_bit, bias;
};

}  // namespace

std::span<const TypeInfo> element_types() { return kTypes; }

const TypeInfo& type_info(ElementType type) { return kTypes.at(static_cast<std::size_t>(type)); }

ElementType parse_element_type(std::string_view name) {
  const TypeInfo* found = find_named(kTypes, name);
  if (found == nullptr) fail("unknown type '{}'; there are {}", name, names_of(kTypes));
  return found->type;
}

bool is_buffer_type(std::string_view name) {
  return name == "c64" || name == "c128" || find_named(kTypes, name) != nullptr;
}

std::string buffer_type_names() { return names_of(kTypes) + ", c64, c128"; }

BufferType parse_buffer_type(std::string_view name) {
  if (!is_buffer_type(name)) fail("unknown type '{}'; there are {}", name, buffer_type_names());
  if (name == "c64" || name == "c128") return {name == "c64" ? f32 : f64, true};
  return {parse_element_type(name)};
}

std::uint16_t narrow_bits(ElementType type, double value) {
  const RealFormat format(type);
  const int exponent = std::max(std::ilogb(value), 1 - format.bias);
  // The leading 1 of a normal number, and a carry from rounding, both add to the exponent's field.
  const double units = std::nearbyint(std::ldexp(std::abs(value), format.fraction_bits - exponent));
  const double field = std::ldexp(exponent + format.bias - 1, format.fraction_bits);
  const bool negative = std::signbit(value) && (!type_info(type).fnuz || units != 0);
  return static_cast<std::uint16_t>((negative ? std::ldexp(1, format.sign_bit) : 0) + field +
                                    units);
}

float narrow_value(ElementType type, std::uint64_t bits) {
  const RealFormat format(type);
  const std::uint64_t one = std::uint64_t{1} << static_cast<unsigned>(format.fraction_bits);
  const std::uint64_t sign = std::uint64_t{1} << static_cast<unsigned>(format.sign_bit);
  if (type_info(type).fnuz && bits == sign) return NAN;
  const auto field = static_cast<int>(bits % sign / one);
  double size = std::ldexp(static_cast<double>((bits % one) + (field > 0 ? one : 0)),
                           std::max(field, 1) - format.bias - format.fraction_bits);
  if (size > type_info(type).highest) size = bits % one == 0 ? INFINITY : NAN;
  return static_cast<float>((bits & sign) != 0 ? -size : size);
}

}  // namespace ksweep
