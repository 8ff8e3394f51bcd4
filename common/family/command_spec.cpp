#include "common/family/command_spec.hpp"

#include <algorithm>

#include "common/family/scope.hpp"
#include "common/support/files.hpp"
#include "common/support/text.hpp"

namespace ksweep {

std::vector<const Template*> StepSpec::templates() const {
  std::vector<const Template*> all;
  for (const auto* some : {&arguments, &variables}) {
    for (const Template& text : *some) all.push_back(&text);
  }
  all.push_back(&section);
  return all;
}

Script ScriptSpec::evaluate(Scope& scope) const {
  Script script{purpose, {}, outputs, home};
  for (const std::string& name : named_variables)
    script.environment.push_back({name, environment(name.c_str())});
  for (const StepSpec& spec : steps) {
    const Word section = spec.section.word(scope, named_variables);
    Step step{.section = section.expanded(spec.section.origin), .reading = spec.reading};
    step.shown = {.line = shell_line(spec, scope), .section = section.shown()};
    for (const Template& argument : spec.arguments) {
      for (const Word& word : argument.words(scope, named_variables)) {
        // As in the shell's own messages, `sh -c SCRIPT NAME` is called NAME.
        const auto& before = step.arguments;
        if (before.empty() || (before.size() == 3 && before[0] == "sh" && before[1] == "-c"))
          step.shown.program = word.shown();
        step.arguments.push_back(word.expanded(argument.origin));
      }
    }
    if (step.arguments.empty()) fail("{}: the command names no program", spec.origin);
    for (const Template& variable : spec.variables)
      step.variables.push_back(variable.word(scope, named_variables).expanded(variable.origin));
    script.steps.push_back(std::move(step));
  }
  return script;
}

std::string ScriptSpec::shell_line(const StepSpec& step, Scope& scope) const {
  std::vector<std::string> parts;
  if (!step.variables.empty()) parts.emplace_back("env");
  for (const Template& variable : step.variables)
    parts.push_back(variable.word(scope, named_variables).quoted());
  for (const Template& argument : step.arguments) {
    for (const Word& word : argument.words(scope, named_variables)) parts.push_back(word.quoted());
  }
  return join(parts, " ");
}

std::vector<Expression> ScriptSpec::expressions() const {
  std::vector<Expression> found;
  for (const StepSpec& step : steps) {
    for (const Template* text : step.templates())
      std::ranges::move(text->expressions(), std::back_inserter(found));
  }
  return found;
}

}  // namespace ksweep
