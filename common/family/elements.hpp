#pragma once

// Converts values to the bytes that a kernel sees.

#include <optional>
#include <string>

#include "common/device/element_type.hpp"
#include "common/expr/expression.hpp"

namespace ksweep {

/// Gives nothing if the value is out of the type's range. Throws for f16 and bf16.
std::optional<std::string> element_bytes(ElementType type, const Value& value);

/// Parses the formula of `init.element`, whose only variable is the element's index `i`.
Expression element_formula(const std::string& text, const std::string& origin);
/// The formula's values for `i` from `first` on. As in C, an integer type drops a fraction.
std::string make_elements(ElementType type, const Expression& formula, std::int64_t first,
                          std::int64_t count);

}  // namespace ksweep
