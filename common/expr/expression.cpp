#include "common/expr/expression.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxItems = 4'000'000;

/// One evaluation of one expression.
class Evaluation {
 public:
  explicit Evaluation(Bindings& bindings) : bindings_(&bindings) {}

  Value evaluate(const Syntax& node) {
    using enum Syntax::Kind;
    switch (node.kind) {
      case constant: return counted(node.value);
      case name: return bindings_->lookup(node.slot);
      case variable: return counted(variables_[node.slot]);
      case list: return counted_deeply(Value::list(operands(node)));
      case call: return counted(node.function->apply(operands(node)));
      case negation: return !evaluate(node.operands[0]).truthy();
      case choice: return evaluate(node.operands[evaluate(node.operands[1]).truthy() ? 0 : 2]);
      case comprehension: return comprehension_of(node);
      case chain:
        if (std::int64_t result = 0; try_integer_arithmetic(node, result)) return result;
        [[fallthrough]];
      default: return fold(node);
    }
  }

 private:
  Value::List operands(const Syntax& node) {
    Value::List values;
    values.reserve(node.operands.size());
    for (const Syntax& operand : node.operands) values.push_back(evaluate(operand));
    return values;
  }

  /// A fast path for sums and products of integers, which make up most constraints. It needs no
  /// `Value` for each step. Returns false for anything else, and on overflow.
  bool try_integer_arithmetic(const Syntax& node, std::int64_t& result) {
    using enum Syntax::Kind;
    if (node.kind == name || node.kind == constant) {
      const Value& value = node.kind == name ? bindings_->lookup(node.slot) : node.value;
      if (value.is_integer()) result = value.integer();
      return value.is_integer();
    }
    if (node.kind != chain || !try_integer_arithmetic(node.operands[0], result)) return false;
    for (std::size_t i = 1; i < node.operands.size(); ++i) {
      const std::string_view sign = node.operators[i - 1]->name;
      std::int64_t right = 0;
      if (!try_integer_arithmetic(node.operands[i], right)) return false;
      const bool done = (sign == "*" && !__builtin_mul_overflow(result, right, &result)) ||
                        (sign == "+" && !__builtin_add_overflow(result, right, &result)) ||
                        (sign == "-" && !__builtin_sub_overflow(result, right, &result));
      if (!done) return false;
    }
    return true;
  }

  Value fold(const Syntax& node) {
    using enum Syntax::Kind;
    Value left = evaluate(node.operands[0]);
    for (std::size_t i = 1; i < node.operands.size(); ++i) {
      if (node.kind == chain) {
        left = counted_deeply(node.operators[i - 1]->apply(left, evaluate(node.operands[i])));
      } else if (node.kind == comparison) {
        Value right = evaluate(node.operands[i]);
        if (!node.operators[i - 1]->apply(left, right).truthy()) return false;
        left = std::move(right);
      } else {
        if (left.truthy() == (node.kind == disjunction)) return left;
        left = evaluate(node.operands[i]);
      }
    }
    return node.kind == comparison ? Value(true) : left;
  }

  Value comprehension_of(const Syntax& node) {
    const Value source = evaluate(node.operands[1]);
    Value::List items;
    for (const Value& item : source.items()) {
      variables_.push_back(item);
      if (node.operands.size() < 3 || evaluate(node.operands[2]).truthy())
        items.push_back(evaluate(node.operands[0]));
      variables_.pop_back();
    }
    return counted_deeply(Value::list(std::move(items)));
  }

  /// Counts the value against `kMaxItems`, which bounds the time and memory of a short text such as
  /// `[range(9999) for i in range(9999)]`.
  Value counted(Value value) {
    if (value.is_list()) items_ += value.items().size();
    if (value.is_text()) items_ += value.text().size();
    if (!variables_.empty()) ++items_;
    if (items_ > kMaxItems) fail("it works through more than {} items", kMaxItems);
    return value;
  }

  /// The same with all nested items. Lists share their items, so one that is cheap to make may take
  /// forever to compare or print.
  Value counted_deeply(Value value) {
    if (value.is_list()) {
      for (const Value& item : value.items()) {
        if (!item.is_number()) counted_deeply(item);
      }
    }
    return counted(std::move(value));
  }

  Bindings* bindings_;
  Value::List variables_;
  std::size_t items_ = 0;
};

}  // namespace

Expression::Expression(std::string text, std::string origin, const NameResolver& resolve) {
  Parsed parsed{.text = std::move(text), .origin = std::move(origin)};
  try {
    parsed.root = parse_syntax(parsed.text, [&](std::string_view name) {
      const std::size_t slot = resolve(name);
      if (std::ranges::count(parsed.slots, slot) == 0) parsed.slots.push_back(slot);
      return slot;
    });
  } catch (const Error& error) {
    fail("{}: in \"{}\": {}", parsed.origin, sanitize_output(parsed.text, 200), error.what());
  }
  parsed_ = std::make_shared<const Parsed>(std::move(parsed));
}

Expression::Expression(Value constant, std::string origin) {
  Parsed parsed{.text = constant.repr(), .origin = std::move(origin)};
  parsed.root.value = std::move(constant);
  parsed_ = std::make_shared<const Parsed>(std::move(parsed));
}

Value Expression::evaluate(Bindings& bindings) const {
  return Evaluation(bindings).evaluate(parsed_->root);
}

Value evaluate_with(const Expression& expression, std::span<const Value> slots) {
  struct Given final : Bindings {
    std::span<const Value> values;
    const Value& lookup(std::size_t slot) override { return values[slot]; }
  } given;
  given.values = slots;
  return expression.evaluate(given);
}

}  // namespace ksweep
