#include "common/manifest/domain.hpp"

#include <algorithm>

#include "common/support/error.hpp"

namespace ksweep {
namespace {

ValueKind kind_of(const Value& value) {
  if (value.is_text()) return ValueKind::text;
  if (value.is_bool()) return ValueKind::boolean;
  return value.is_integer() ? ValueKind::integer : ValueKind::real;
}

Domain read_table(const TomlItem& item, const Family& family, const Parameter& parameter) {
  if (const TomlItem* values = item.find("values")) {
    item.allow_only({"values"});
    if (values->kind == TomlItem::Kind::array)
      values->reject(fmt::format("write {} = [...], or put an expression in quotes", item.name));
    return values->expression(family);
  }
  item.allow_only({"min", "max", "step", "values"});
  const TomlItem& min = item.at("min");
  const TomlItem& max = item.at("max");
  if (parameter.kind == ValueKind::text || parameter.kind == ValueKind::boolean) {
    item.reject(fmt::format("{} is not a number, so it cannot have a range", item.name));
  }
  for (const TomlItem& bound : item.entries()) {
    if (bound.scalar().is_number() && !bound.value.is_whole()) {
      bound.reject(fmt::format("a range is of integers; list the values of {}", item.name));
    }
  }
  if (min.value.is_number() && max.value.is_number() && min.value.real() > max.value.real()) {
    item.reject(fmt::format("the range of {} is empty: min is above max", item.name));
  }
  const TomlItem* step = item.find("step");
  return RangeSpec{min.expression(family), max.expression(family),
                   step == nullptr ? Expression(1) : step->expression(family)};
}

}  // namespace

ValueKind kind_of_domain(const TomlItem& item) {
  if (item.kind == TomlItem::Kind::table) {
    return item.find("values") == nullptr ? ValueKind::integer : ValueKind::any;
  }
  ValueKind widest = ValueKind::any;
  for (const TomlItem& element : item.list()) widest = std::max(widest, kind_of(element.scalar()));
  return widest;
}

Domain read_domain(const TomlItem& item, const Family& family, std::size_t index) {
  const Parameter& parameter = family.parameters[index];
  if (item.kind != TomlItem::Kind::table) {
    Value::List values;
    for (const TomlItem& element : item.list()) {
      const Value& value = element.scalar();
      values.push_back(element.located([&] { return parameter.coerce(value); }));
    }
    if (values.empty())
      item.reject(fmt::format("{} has no values, so the space is empty", item.name));
    return Expression(Value::list(std::move(values)), item.origin);
  }
  Domain domain = read_table(item, family, parameter);
  for (const Expression& expression : expressions_of(domain)) {
    const auto needed = family.parameters_of(expression);
    if (!needed.empty() && needed.back() >= index) {
      item.reject(fmt::format("the values of {} depend on {}, which must be listed before it",
                              item.name, family.parameters[needed.back()].name));
    }
  }
  return domain;
}

}  // namespace ksweep
