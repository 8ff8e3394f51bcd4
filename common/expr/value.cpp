#include "common/expr/value.hpp"

#include <cmath>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {

Value Value::list(List items) {
  Value value;
  value.held_ = std::make_shared<const List>(std::move(items));
  return value;
}

bool Value::is_whole_real() const {
  return is_number() && std::trunc(real()) == real() && std::abs(real()) < 0x1p63;
}

bool Value::truthy() const {
  if (const auto* value = std::get_if<bool>(&held_)) return *value;
  if (is_number()) return real() != 0;
  return is_text() ? !text().empty() : !items().empty();
}

std::int64_t Value::to_integer() const {
  if (is_bool()) return std::get<bool>(held_) ? 1 : 0;
  if (!is_whole()) fail("expected a whole number, not {}", repr());
  return static_cast<std::int64_t>(real());
}

double Value::real() const {
  if (const auto* value = std::get_if<double>(&held_)) return *value;
  if (!is_number()) fail("expected a number, not {}", repr());
  return static_cast<double>(integer());
}

const std::string& Value::text() const {
  if (!is_text()) fail("expected text, not {}", repr());
  return std::get<std::string>(held_);
}

const Value::List& Value::items() const {
  if (!is_list()) fail("expected a list, not {}", repr());
  return *std::get<std::shared_ptr<const List>>(held_);
}

std::string Value::str() const {
  if (is_text()) return text();
  if (is_bool()) return truthy() ? "true" : "false";
  if (is_integer()) return std::to_string(integer());
  if (is_number()) return fmt::format("{}", real());
  std::vector<std::string> parts;
  for (const Value& item : items()) parts.push_back(item.repr());
  return "[" + join(parts, ", ") + "]";
}

std::string Value::repr() const {
  if (!is_text()) return str();
  const char quote = text().find('\'') == std::string::npos ? '\'' : '"';
  return quote + text() + quote;
}

bool Value::operator==(const Value& other) const {
  if (is_whole() && other.is_whole()) return integer() == other.integer();
  if (is_number() && other.is_number()) return real() == other.real();
  if (is_text() && other.is_text()) return text() == other.text();
  return is_list() && other.is_list() && items() == other.items();
}

}  // namespace ksweep
