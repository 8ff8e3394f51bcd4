#include "common/expr/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Arguments = std::span<const Value>;
using Int = std::int64_t;

constexpr std::size_t kMaxLength = 1'000'000;
constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();

void check_fits(bool overflowed) {
  if (overflowed) fail("the result does not fit in 64 bits");
}

void check_length(double length) {
  if (length > kMaxLength) fail("a list or text would be longer than {}", kMaxLength);
}

void check_divisor(const Value& divisor) {
  if (divisor.real() == 0) fail("division by zero");
}

bool integers(const Value& a, const Value& b) { return a.is_integer() && b.is_integer(); }

Int strict_integer(const Value& value) {
  if (!value.is_integer()) fail("expected an integer, not {}", value.repr());
  return value.integer();
}

Int length(const Value& value) {
  return value.is_text() ? std::ssize(value.text()) : std::ssize(value.items());
}

Value add(const Value& a, const Value& b) {
  if (!a.is_number()) {
    check_length(static_cast<double>(length(a) + length(b)));
    if (a.is_text()) return a.text() + b.text();
    Value::List items = a.items();
    items.insert(items.end(), b.items().begin(), b.items().end());
    return Value::list(std::move(items));
  }
  if (!integers(a, b)) return a.real() + b.real();
  Int sum = 0;
  check_fits(__builtin_add_overflow(a.integer(), b.integer(), &sum));
  return sum;
}

Value subtract(const Value& a, const Value& b) {
  if (!integers(a, b)) return a.real() - b.real();
  Int difference = 0;
  check_fits(__builtin_sub_overflow(a.integer(), b.integer(), &difference));
  return difference;
}

Value multiply(const Value& a, const Value& b) {
  if (!integers(a, b)) return a.real() * b.real();
  Int product = 0;
  check_fits(__builtin_mul_overflow(a.integer(), b.integer(), &product));
  return product;
}

Value divide(const Value& a, const Value& b) {
  check_divisor(b);
  return a.real() / b.real();
}

Value modulo(const Value& a, const Value& b) {
  check_divisor(b);
  const auto with_divisors_sign = [](auto rest, auto divisor) {
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
  };
  if (!integers(a, b)) return with_divisors_sign(std::fmod(a.real(), b.real()), b.real());
  return b.integer() == -1 ? 0 : with_divisors_sign(a.integer() % b.integer(), b.integer());
}

Value floor_divide(const Value& a, const Value& b) {
  check_divisor(b);
  if (!integers(a, b)) return std::round((a.real() - modulo(a, b).real()) / b.real());
  const Int x = a.integer();
  const Int y = b.integer();
  if (y == -1) return subtract(0, a);
  return (x / y) - (x % y != 0 && (x < 0) != (y < 0) ? 1 : 0);
}

Value power(const Value& a, const Value& b) {
  if (b.real() < 0) check_divisor(a);
  if (!integers(a, b) || b.integer() < 0) {
    const double result = std::pow(a.real(), b.real());
    if (!std::isfinite(result)) fail("{} ** {} is not a finite real number", a.str(), b.str());
    return result;
  }
  if (b.integer() == 0) return 1;
  const Value root = power(a, b.integer() / 2);
  return b.integer() % 2 == 0 ? multiply(root, root) : multiply(multiply(root, a), root);
}

Int shift_count(const Value& count) {
  if (strict_integer(count) < 0) fail("negative shift count");
  return std::min<Int>(count.integer(), 63);
}

bool less(const Value& a, const Value& b) {
  if (a.is_text()) return a.text() < b.text();
  if (a.is_list()) return std::ranges::lexicographical_compare(a.items(), b.items(), less);
  return integers(a, b) ? a.integer() < b.integer() : a.real() < b.real();
}

bool contains(const Value& whole, const Value& part) {
  if (whole.is_text()) return whole.text().find(part.text()) != std::string::npos;
  return std::ranges::find(whole.items(), part) != whole.items().end();
}

Value subscript(const Value& whole, const Value& position) {
  const Int index = strict_integer(position) + (position.integer() < 0 ? length(whole) : 0);
  if (index < 0 || index >= length(whole)) fail("index {} is out of range", position.integer());
  const auto at = static_cast<std::size_t>(index);
  return whole.is_text() ? Value(whole.text().substr(at, 1)) : whole.items()[at];
}

/// `min(a, b)` and `min([a, b])` mean the same.
Arguments candidates(Arguments arguments) {
  const Arguments all = arguments.size() == 1 ? Arguments(arguments[0].items()) : arguments;
  if (all.empty()) fail("the list is empty");
  return all;
}

Value range(Arguments x) {
  const Int first = x.size() > 1 ? strict_integer(x[0]) : 0;
  const Int step = x.size() > 2 ? strict_integer(x[2]) : 1;
  const Int count =
      subtract(0, floor_divide(subtract(first, x[x.size() > 1 ? 1 : 0]), step)).integer();
  check_length(static_cast<double>(count));
  Value::List items;
  for (Int i = 0; i < count; ++i) items.emplace_back(first + (i * step));
  return Value::list(std::move(items));
}

Value absolute(const Value& x) {
  return subtract(x.real() < 0 ? Value(0) : x, x.real() < 0 ? x : Value(0));
}

Value positive(const Value& x) {
  if (x.real() <= 0) fail("expected a number above zero, not {}", x.str());
  return x;
}

/// `dense_strides('HWC', 'CHW', [3, 4, 5])` is `[1, 15, 3]`. An axis of size 1 gets 0, which is a
/// multiple of any alignment, and the layout may leave it out.
Value dense_strides(Arguments x) {
  const std::string& layout = x[0].text();
  const std::string& axes = x[1].text();
  const Value::List& sizes = x[2].items();
  if (sizes.size() != axes.size()) fail("expected a size for each letter of '{}'", axes);
  Value::List strides(axes.size(), 0);
  Value stride = 1;
  for (std::size_t i = layout.size(); i-- > 0;) {
    const std::size_t axis = axes.find(layout[i]);
    if (axis == std::string::npos || layout.find(layout[i]) != i)
      fail("the layout '{}' is not an order of the letters {}", layout, axes);
    if (sizes[axis] != 1) strides[axis] = stride;
    stride = multiply(stride, strict_integer(sizes[axis]));
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (sizes[axis] != 1 && layout.find(axes[axis]) == std::string::npos)
      fail("the layout '{}' lacks the axis {}", layout, axes[axis]);
  }
  return Value::list(std::move(strides));
}

Value joined(Arguments x) {
  std::vector<std::string> parts;
  for (const Value& item : x[0].items()) parts.push_back(item.str());
  const std::string& separator = x[1].text();
  double characters = 0;
  for (const std::string& part : parts)
    characters += static_cast<double>(part.size() + separator.size());
  check_length(characters);
  return join(parts, separator);
}

using In = const Value&;
using enum Precedence;

constexpr auto kOperators = std::to_array<BinaryOperator>({
    {"==", comparison, [](In a, In b) -> Value { return a == b; }},
    {"!=", comparison, [](In a, In b) -> Value { return a != b; }},
    {"<", comparison, [](In a, In b) -> Value { return less(a, b); }},
    {">", comparison, [](In a, In b) -> Value { return less(b, a); }},
    {"<=", comparison, [](In a, In b) -> Value { return less(a, b) || a == b; }},
    {">=", comparison, [](In a, In b) -> Value { return less(b, a) || a == b; }},
    {"in", comparison, [](In a, In b) -> Value { return contains(b, a); }},
    {"not in", comparison, [](In a, In b) -> Value { return !contains(b, a); }},
    {"|", bit_or, [](In a, In b) -> Value { return strict_integer(a) | strict_integer(b); }},
    {"^", bit_xor, [](In a, In b) -> Value { return strict_integer(a) ^ strict_integer(b); }},
    {"&", bit_and, [](In a, In b) -> Value { return strict_integer(a) & strict_integer(b); }},
    {"<<", shift, [](In a, In b) { return multiply(strict_integer(a), power(2, shift_count(b))); }},
    {">>", shift, [](In a, In b) -> Value { return strict_integer(a) >> shift_count(b); }},
    {"+", sum, add},
    {"-", sum, subtract},
    {"*", product, multiply},
    {"/", product, divide},
    {"//", product, floor_divide},
    {"%", product, modulo},
    {"**", exponent, power},
    {"[", postfix, subscript},
});

constexpr auto kFunctions = std::to_array<Function>({
    {"min", 1, kAny, [](Arguments x) { return *std::ranges::min_element(candidates(x), less); }},
    {"max", 1, kAny, [](Arguments x) { return *std::ranges::max_element(candidates(x), less); }},
    {"ceil_div", 2, 2,
     [](Arguments x) { return subtract(0, floor_divide(subtract(0, x[0]), x[1])); }},
    {"abs", 1, 1, [](Arguments x) { return absolute(x[0]); }},
    {"gcd", 2, 2,
     [](Arguments x) -> Value {
       return std::gcd(strict_integer(absolute(x[0])), strict_integer(absolute(x[1])));
     }},
    {"log2", 1, 1, [](Arguments x) -> Value { return std::log2(positive(x[0]).real()); }},
    {"pow", 2, 2, [](Arguments x) { return power(x[0], x[1]); }},
    {"sqrt", 1, 1, [](Arguments x) { return power(x[0], 0.5); }},
    {"int", 1, 1,
     [](Arguments x) -> Value {
       return x[0].is_integer() ? x[0].integer() : Value(std::trunc(x[0].real())).integer();
     }},
    {"float", 1, 1, [](Arguments x) -> Value { return x[0].real(); }},
    {"bool", 1, 1, [](Arguments x) -> Value { return x[0].truthy(); }},
    {"len", 1, 1, [](Arguments x) -> Value { return length(x[0]); }},
    {"list", 1, 1, [](Arguments x) { return Value::list(x[0].items()); }},
    {"range", 1, 3, range},
    {"index", 2, 2,
     [](Arguments x) -> Value {
       if (!contains(x[0], x[1])) fail("{} is not in the list", x[1].repr());
       return std::ranges::find(x[0].items(), x[1]) - x[0].items().begin();
     }},
    {"dense_strides", 3, 3, dense_strides},
    {"join", 2, 2, joined},
    {"lower", 1, 1, [](Arguments x) -> Value { return lower(x[0].text()); }},
});

}  // namespace

std::span<const BinaryOperator> binary_operators() { return kOperators; }
std::span<const Function> functions() { return kFunctions; }

}  // namespace ksweep
