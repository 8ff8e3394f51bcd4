#include "common/model/commands.hpp"

#include <algorithm>

#include "common/model/scope.hpp"
#include "common/support/files.hpp"
#include "common/support/overloaded.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

std::string word_of(const Value& value) {
  if (value.is_list()) fail("a list must be a whole argument, and hold no list");
  return value.str();
}

}  // namespace

std::string Template::text(Scope& scope) const {
  std::string result;
  const Overloaded expand{
      [](const std::string& plain) { return plain; },
      [&](const Expression& expression) { return scope.evaluate(expression, word_of); },
      [](const Variable& variable) {
        std::string value = environment(variable.name.c_str());
        if (value.empty()) fail("{}: the variable {} is not set", variable.origin, variable.name);
        return value;
      }};
  for (const auto& part : parts) result += std::visit(expand, part);
  return result;
}

std::vector<std::string> Template::words(Scope& scope) const {
  const auto* whole = parts.size() == 1 ? std::get_if<Expression>(parts.data()) : nullptr;
  if (whole == nullptr) return {text(scope)};
  return scope.evaluate(*whole, [](const Value& value) {
    std::vector<std::string> items;
    std::ranges::transform(value.is_list() ? value.items() : Value::List{value},
                           std::back_inserter(items), word_of);
    return items;
  });
}

std::vector<Expression> Template::expressions() const {
  std::vector<Expression> found;
  for (const auto& part : parts) {
    if (const auto* expression = std::get_if<Expression>(&part)) found.push_back(*expression);
  }
  return found;
}

Script ScriptSpec::evaluate(Scope& scope) const {
  Script script{purpose, {}, outputs, home};
  for (const StepSpec& spec : steps) {
    Step step{.section = spec.section.text(scope), .reading = spec.reading};
    for (const Template& argument : spec.arguments)
      std::ranges::move(argument.words(scope), std::back_inserter(step.arguments));
    if (step.arguments.empty()) fail("{}: the command names no program", spec.origin);
    for (const Template& variable : spec.variables) step.variables.push_back(variable.text(scope));
    script.steps.push_back(std::move(step));
  }
  return script;
}

std::vector<Expression> ScriptSpec::expressions() const {
  std::vector<Expression> found;
  const auto add = [&](const Template& text) {
    std::ranges::move(text.expressions(), std::back_inserter(found));
  };
  for (const StepSpec& step : steps) {
    std::ranges::for_each(step.arguments, add);
    std::ranges::for_each(step.variables, add);
    add(step.section);
  }
  return found;
}

std::string command_line(const Step& step) {
  std::vector<std::string> parts;
  if (!step.variables.empty()) parts.emplace_back("env");
  std::ranges::transform(step.variables, std::back_inserter(parts), shell_quote);
  std::ranges::transform(step.arguments, std::back_inserter(parts), shell_quote);
  return join(parts, " ");
}

}  // namespace ksweep
