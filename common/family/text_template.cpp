#include "common/family/text_template.hpp"

#include <boost/algorithm/string/replace.hpp>

#include "common/family/scope.hpp"
#include "common/support/files.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// No argument can hold a zero byte, so a pair of them encloses the name of a variable.
constexpr char kMark = '\0';

std::string marked(const std::string& name) { return kMark + name + kMark; }

std::string text_of(const Value& value, std::span<const std::string> variables) {
  if (value.is_list()) fail("a list must be a whole argument, and hold no list");
  std::string text = value.str();
  if (text.find(kMark) != std::string::npos) fail("an argument cannot hold a zero byte");
  // A list step's values have a variable's name where the tool printed its value.
  for (const std::string& name : variables)
    boost::replace_all(text, "{$" + name + "}", marked(name));
  return text;
}

}  // namespace

std::string Word::spelled(const Spelling& plain, const Spelling& variable) const {
  std::string result;
  bool is_name = false;
  for (const std::string_view part : split(marked_, kMark)) {
    if (!part.empty()) result += (is_name ? variable : plain)(std::string(part));
    is_name = !is_name;
  }
  return result;
}

std::string Word::expanded(const std::string& origin) const {
  return spelled(std::identity{}, [&](const std::string& name) {
    std::string value = environment(name.c_str());
    if (value.empty()) fail("{}: the variable {} is not set", origin, name);
    return value;
  });
}

std::string Word::shown() const {
  return spelled(std::identity{}, [](const std::string& name) { return "$" + name; });
}

std::string Word::quoted() const {
  if (marked_.empty()) return shell_quote("");
  return spelled(shell_quote, [](const std::string& name) { return "\"$" + name + "\""; });
}

Word Template::word(Scope& scope, std::span<const std::string> variables) const {
  std::string result;
  const Overloaded spell{[](const std::string& plain) { return plain; },
                         [&](const Expression& expression) {
                           return scope.evaluate(expression, [&](const Value& value) {
                             return text_of(value, variables);
                           });
                         },
                         [](const Variable& variable) { return marked(variable.name); }};
  for (const auto& part : parts) result += std::visit(spell, part);
  return Word(std::move(result));
}

std::vector<Word> Template::words(Scope& scope, std::span<const std::string> variables) const {
  const auto* whole = parts.size() == 1 ? std::get_if<Expression>(parts.data()) : nullptr;
  if (whole == nullptr) return {word(scope, variables)};
  return scope.evaluate(*whole, [&](const Value& value) {
    std::vector<Word> items;
    for (const Value& item : value.is_list() ? value.items() : Value::List{value})
      items.emplace_back(text_of(item, variables));
    return items;
  });
}

std::optional<std::string> Template::constant() const {
  std::string whole;
  for (const auto& part : parts) {
    const auto* plain = std::get_if<std::string>(&part);
    if (plain == nullptr) return std::nullopt;
    whole += *plain;
  }
  return whole;
}

std::vector<Expression> Template::expressions() const {
  std::vector<Expression> found;
  for (const auto& part : parts) {
    if (const auto* expression = std::get_if<Expression>(&part)) found.push_back(*expression);
  }
  return found;
}

}  // namespace ksweep
