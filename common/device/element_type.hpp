#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ksweep {

/// The type of a buffer's elements, in the order of `element_types`. Files store the numbers, so a
/// new type goes last.
enum class ElementType : std::uint8_t {
  f16,
  bf16,
  f32,
  f64,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f8e4m3,
  f8e5m2,
  boolean,
  f8e4m3fnuz,
  f8e5m2fnuz
};

struct TypeInfo {
  std::string_view name;
  ElementType type;
  std::int64_t bytes;
  double epsilon;   ///< The distance from 1 to the next number; 0 for integers.
  double smallest;  ///< The tightest tolerance that makes sense near zero.
  double lowest;
  double highest;
  /// AMD's form of fp8: the exponent's bias is 1 more, and the only NaN takes the place of -0.
  bool fnuz = false;

  [[nodiscard]] bool is_real() const { return epsilon > 0; }
};

std::span<const TypeInfo> element_types();
const TypeInfo& type_info(ElementType type);
/// Throws an Error that lists the types.
ElementType parse_element_type(std::string_view name);

/// An element type, or a complex number that is made of two.
struct BufferType {
  ElementType part;
  bool complex = false;
};
bool is_buffer_type(std::string_view name);
std::string buffer_type_names();
BufferType parse_buffer_type(std::string_view name);

/// Convert between numbers and the bits of a real type of 1 or 2 bytes. The number must fit.
std::uint16_t narrow_bits(ElementType type, double value);
float narrow_value(ElementType type, std::uint64_t bits);

}  // namespace ksweep
