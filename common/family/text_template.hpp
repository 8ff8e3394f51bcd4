#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/expr/expression.hpp"

namespace ksweep {

class Scope;

/// An argument whose expressions are evaluated, but whose variables are still names.
class Word {
 public:
  explicit Word(std::string marked) : marked_(std::move(marked)) {}

  /// Puts in the values of the variables. Throws an Error that names `origin` if one is not set.
  [[nodiscard]] std::string expanded(const std::string& origin) const;
  /// The form for messages, with `$NAME` in place of each value.
  [[nodiscard]] std::string shown() const;
  /// The form for a shell, which then expands the variables.
  [[nodiscard]] std::string quoted() const;

 private:
  using Spelling = std::function<std::string(const std::string&)>;
  [[nodiscard]] std::string spelled(const Spelling& plain, const Spelling& variable) const;

  std::string marked_;
};

/// Text with `{expressions}` in it.
struct Template {
  /// An environment variable, written `{$NAME}`. It is read only when the command is about to run,
  /// so a stored sweep opens without it.
  struct Variable {
    std::string name;
  };
  std::vector<std::variant<std::string, Expression, Variable>> parts;
  std::string origin{};

  /// Evaluates the expressions. Their values may hold `{$NAME}` too, for a name in `variables`.
  [[nodiscard]] Word word(Scope& scope, std::span<const std::string> variables) const;
  /// Gives one word, or several if the template is a single expression whose value is a list.
  [[nodiscard]] std::vector<Word> words(Scope& scope, std::span<const std::string> variables) const;
  /// The text of a template that has no variables.
  [[nodiscard]] std::string text(Scope& scope) const { return word(scope, {}).shown(); }
  /// The text, if there is no expression or variable in it.
  [[nodiscard]] std::optional<std::string> constant() const;
  [[nodiscard]] std::vector<Expression> expressions() const;
};

}  // namespace ksweep
