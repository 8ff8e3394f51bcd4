#pragma once

// Values as the bytes that a kernel sees.

#include <optional>
#include <string>

#include "common/device/element_type.hpp"
#include "common/expr/expression.hpp"

namespace ksweep {

/// Nothing if it is out of the type's range. Throws for the 16-bit real types.
std::optional<std::string> element_bytes(ElementType type, const Value& value);

/// An expression whose only name is `i`.
Expression element_formula(const std::string& text, const std::string& origin);
/// The formula's values for `i` from `first` on. As in C, an integer type drops a fraction.
std::string make_elements(ElementType type, const Expression& formula, std::int64_t first,
                          std::int64_t count);

}  // namespace ksweep
