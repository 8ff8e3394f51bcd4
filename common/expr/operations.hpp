#pragma once

// What the operators and functions of the expression language compute. Each has Python's meaning,
// except that integers have 64 bits and overflow is an error.

#include <cstddef>
#include <span>
#include <string_view>

#include "common/expr/value.hpp"

namespace ksweep {

/// Binding strength, weakest first.
enum class Precedence : unsigned char {
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  exponent,
  postfix
};

struct BinaryOperator {
  std::string_view name;
  Precedence precedence;
  Value (*apply)(const Value&, const Value&);
};

struct Function {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  Value (*apply)(std::span<const Value>);
};

std::span<const BinaryOperator> binary_operators();
std::span<const Function> functions();

}  // namespace ksweep
