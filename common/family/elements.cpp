#include "common/family/elements.hpp"

#include <array>
#include <bit>
#include <cmath>

#include "common/support/error.hpp"

namespace ksweep {
namespace {

template <class T>
std::string bytes_of(T value, std::int64_t size = sizeof(T)) {
  return {std::bit_cast<std::array<char, sizeof(T)>>(value).data(), static_cast<std::size_t>(size)};
}

}  // namespace

std::optional<std::string> element_bytes(ElementType type, const Value& value) {
  const TypeInfo& facts = type_info(type);
  if (value.real() < facts.lowest || value.real() > facts.highest) return std::nullopt;
  switch (type) {
    case ElementType::f64: return bytes_of(value.real());
    case ElementType::f32: return bytes_of(static_cast<float>(value.real()));
    default:
      return bytes_of(facts.is_real() ? narrow_bits(type, value.real()) : value.integer(),
                      facts.bytes);
  }
}

Expression element_formula(const std::string& text, const std::string& origin) {
  return {text, origin, [](std::string_view name) {
            if (name != "i") fail("unknown name '{}'; there is only i, the element's index", name);
            return std::size_t{0};
          }};
}

std::string make_elements(ElementType type, const Expression& formula, std::int64_t first,
                          std::int64_t count) {
  std::string all;
  for (std::int64_t i = first; i < first + count; ++i) {
    try {
      const Value index = i;
      Value value = evaluate_with(formula, {&index, 1});
      if (!type_info(type).is_real() && !value.is_integer()) value = std::trunc(value.real());
      const auto bytes = element_bytes(type, value);
      if (!bytes) fail("{} does not fit in {}", value.str(), type_info(type).name);
      all += *bytes;
    } catch (const Error& error) {
      fail("{}: in \"{}\" with i={}: {}", formula.origin(), formula.text(), i, error.what());
    }
  }
  return all;
}

}  // namespace ksweep
