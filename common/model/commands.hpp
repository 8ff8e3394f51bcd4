#pragma once

// The commands that a manifest gives in place of a kernel.

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/expr/expression.hpp"
#include "common/model/script.hpp"

namespace ksweep {

class Scope;

/// Text with `{expressions}` in it.
struct Template {
  /// `{$NAME}`. It is read only when a command is due, so a stored sweep opens without it.
  struct Variable {
    std::string name, origin;
  };
  std::vector<std::variant<std::string, Expression, Variable>> parts;

  /// One word; or a list's items, if the template is nothing but an expression that gives one.
  [[nodiscard]] std::vector<std::string> words(Scope& scope) const;
  [[nodiscard]] std::string text(Scope& scope) const;
  [[nodiscard]] std::vector<Expression> expressions() const;
};

struct StepSpec {
  std::string origin;
  std::vector<Template> arguments{}, variables{};
  Template section{};
  Reading reading{};
};

struct ScriptSpec {
  Script::Purpose purpose = Script::Purpose::run;
  std::vector<StepSpec> steps{};
  std::vector<std::string> outputs{};
  std::string home{};

  [[nodiscard]] Script evaluate(Scope& scope) const;
  [[nodiscard]] std::vector<Expression> expressions() const;
};

struct Commands {
  /// If it has a step, it gives the values of the family's last parameter.
  ScriptSpec list;
  ScriptSpec applies, build, run;
  std::optional<double> timeout_s;  ///< The default of `--timeout`.
};

/// The step as a line for a shell.
std::string command_line(const Step& step);

}  // namespace ksweep
