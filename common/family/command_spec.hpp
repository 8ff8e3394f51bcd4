#pragma once

// The commands that a manifest gives in place of a kernel.

#include <optional>
#include <string>
#include <vector>

#include "common/family/command_plan.hpp"
#include "common/family/text_template.hpp"

namespace ksweep {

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

/// A small trial that shows whether the tools can be used. Other parameters get their first values.
struct ProbeSpec {
  std::string origin;
  std::vector<std::pair<std::size_t, Value>> values{};  ///< By the parameter's index.
};

struct Commands {
  /// If there is a list step, it prints the values of the family's last parameter.
  ScriptSpec list;
  ScriptSpec applies, build, run;
  std::optional<double> timeout_s;  ///< The default of `--timeout`.
  /// Patterns for the variables and files whose change does not stop a resume.
  std::vector<std::string> may_change{};
  bool list_uses_gpu = false;
  std::vector<ProbeSpec> probes{};  ///< One of them must work.
  std::string needs{};              ///< The tools and their versions, in words.
};

}  // namespace ksweep
