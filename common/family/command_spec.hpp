#pragma once

// The commands that a manifest gives in place of a kernel.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/expr/expression.hpp"
#include "common/family/command_plan.hpp"

namespace ksweep {

class Scope;

/// An argument whose expressions are evaluated, but whose variables are still names.
class Word {
 public:
  explicit Word(std::string marked) : marked_(std::move(marked)) {}

  /// With the variables' values. Throws, naming `origin`, if one is not set.
  [[nodiscard]] std::string expanded(const std::string& origin) const;
  /// With `$NAME` for each variable.
  [[nodiscard]] std::string shown() const;
  /// As a word for a shell, which then expands the variables.
  [[nodiscard]] std::string quoted() const;

 private:
  using Spelling = std::function<std::string(const std::string&)>;
  [[nodiscard]] std::string spelled(const Spelling& plain, const Spelling& variable) const;

  std::string marked_;
};

/// Text with `{expressions}` in it.
struct Template {
  /// `{$NAME}`. It is read only when a command is due, so a stored sweep opens without it.
  struct Variable {
    std::string name;
  };
  std::vector<std::variant<std::string, Expression, Variable>> parts;
  std::string origin{};

  /// An expression's value may hold `{$NAME}` too, for one of `variables`.
  [[nodiscard]] Word word(Scope& scope, std::span<const std::string> variables) const;
  /// One word; or a list's items, if the template is nothing but an expression that gives one.
  [[nodiscard]] std::vector<Word> words(Scope& scope, std::span<const std::string> variables) const;
  [[nodiscard]] std::vector<Expression> expressions() const;
};

struct StepSpec {
  std::string origin;
  std::vector<Template> arguments{}, variables{};
  Template section{};
  OutputRules reading{};

  [[nodiscard]] std::vector<const Template*> templates() const;
};

struct ScriptSpec {
  Script::Purpose purpose = Script::Purpose::run;
  std::vector<StepSpec> steps{};
  std::vector<std::string> outputs{};
  std::string home{};
  /// The variables that any step of the manifest names, as `{$NAME}` or for a shell.
  std::vector<std::string> named_variables{};

  [[nodiscard]] Script evaluate(Scope& scope) const;
  /// One of its steps as a line for a shell. It reads no variable.
  [[nodiscard]] std::string shell_line(const StepSpec& step, Scope& scope) const;
  [[nodiscard]] std::vector<Expression> expressions() const;
};

struct Commands {
  /// If it has a step, it gives the values of the family's last parameter.
  ScriptSpec list;
  ScriptSpec applies, build, run;
  std::optional<double> timeout_s;  ///< The default of `--timeout`.
  /// Patterns for the variables and files whose change does not stop a resume.
  std::vector<std::string> may_change{};
};

}  // namespace ksweep
