#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace ksweep {

/// The type of a buffer's elements. The checking kernels depend on this order.
enum class ElementType : std::uint8_t { f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 };

struct TypeInfo {
  std::string_view name;
  ElementType type;
  std::int64_t bytes;
  double epsilon;   ///< The distance from 1 to the next number; 0 for integers.
  double smallest;  ///< The tightest tolerance that makes sense near zero.
  double lowest;
  double highest;

  [[nodiscard]] bool is_real() const { return epsilon > 0; }
};

std::span<const TypeInfo> element_types();
const TypeInfo& type_info(ElementType type);
/// Throws an Error that lists the types.
ElementType parse_element_type(std::string_view name);

}  // namespace ksweep
