#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "common/expr/operations.hpp"
#include "common/expr/value.hpp"

namespace ksweep {

/// Returns the slot of a name, or throws an Error if the name is unknown.
using NameResolver = std::function<std::size_t(std::string_view)>;

/// A node of a parsed expression.
struct Syntax {
  enum class Kind : unsigned char {
    constant,
    name,
    list,
    call,
    chain,       ///< Operands with `operators` between them, applied from the left.
    comparison,  ///< The same, as in `a < b <= c`.
    negation,
    conjunction,
    disjunction,
    choice,         ///< Operands: the value if true, the condition, the value if false.
    comprehension,  ///< Operands: the item, the list to go through, and perhaps a condition.
    variable,       ///< A comprehension's variable. `slot` is that comprehension's nesting depth.
  };

  Kind kind = Kind::constant;
  Value value{};
  std::size_t slot = 0;
  const Function* function = nullptr;
  std::vector<const BinaryOperator*> operators{};
  std::vector<Syntax> operands{};
};

Syntax parse_syntax(std::string_view text, const NameResolver& resolve);

}  // namespace ksweep
