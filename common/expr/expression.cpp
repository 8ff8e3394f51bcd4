#include "common/expr/expression.hpp"

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

Value evaluate_node(const Syntax& node, Bindings& bindings);

Value::List evaluate_operands(const Syntax& node, Bindings& bindings) {
  Value::List values;
  values.reserve(node.operands.size());
  for (const Syntax& operand : node.operands) values.push_back(evaluate_node(operand, bindings));
  return values;
}

Value evaluate_node(const Syntax& node, Bindings& bindings) {
  using enum Syntax::Kind;
  const auto operand = [&](std::size_t i) { return evaluate_node(node.operands[i], bindings); };
  switch (node.kind) {
    case constant: return node.value;
    case name: return bindings.lookup(node.slot);
    case list: return Value::list(evaluate_operands(node, bindings));
    case call: return node.function->apply(evaluate_operands(node, bindings));
    case negation: return !operand(0).truthy();
    case choice: return operand(operand(1).truthy() ? 0 : 2);
    default: break;
  }
  Value left = operand(0);
  for (std::size_t i = 1; i < node.operands.size(); ++i) {
    if (node.kind == chain) {
      left = node.operators[i - 1]->apply(left, operand(i));
    } else if (node.kind == comparison) {
      Value right = operand(i);
      if (!node.operators[i - 1]->apply(left, right).truthy()) return false;
      left = std::move(right);
    } else {
      if (left.truthy() == (node.kind == disjunction)) return left;
      left = operand(i);
    }
  }
  return node.kind == comparison ? Value(true) : left;
}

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
    fail("{}: in \"{}\": {}", parsed.origin, printable(parsed.text, 200), error.what());
  }
  parsed_ = std::make_shared<const Parsed>(std::move(parsed));
}

Expression::Expression(Value constant, std::string origin) {
  Parsed parsed{.text = constant.repr(), .origin = std::move(origin)};
  parsed.root.value = std::move(constant);
  parsed_ = std::make_shared<const Parsed>(std::move(parsed));
}

Value Expression::evaluate(Bindings& bindings) const {
  return evaluate_node(parsed_->root, bindings);
}

}  // namespace ksweep
