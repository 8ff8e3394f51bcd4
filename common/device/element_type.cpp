#include "common/device/element_type.hpp"

#include <array>
#include <cfloat>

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
});

}  // namespace

std::span<const TypeInfo> element_types() { return kTypes; }

const TypeInfo& type_info(ElementType type) { return kTypes.at(static_cast<std::size_t>(type)); }

ElementType parse_element_type(std::string_view name) {
  const TypeInfo* found = find_named(kTypes, name);
  if (found == nullptr) fail("unknown type '{}'; there are {}", name, names_of(kTypes));
  return found->type;
}

}  // namespace ksweep
