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
  /// Writes a step as a shell command, without reading any variable.
  [[nodiscard]] std::string shell_line(const StepSpec& step, Scope& scope) const;
  [[nodiscard]] std::vector<Expression> expressions() const;
};

struct Commands {
  /// If there is a list step, it prints the values of the family's last parameter.
  ScriptSpec list;
  ScriptSpec applies, build, run;
  std::optional<double> timeout_s;  ///< The default of `--timeout`.
  /// Patterns for the variables and files whose change does not stop a resume.
  std::vector<std::string> may_change{};
};

}  // namespace ksweep
