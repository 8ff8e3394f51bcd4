#include "common/manifest/command_manifest.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "common/support/parse.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Purpose = Script::Purpose;

struct Unit {
  std::string_view name;
  double us;
};
constexpr auto kUnits = std::to_array<Unit>({{"ns", 1e-3}, {"us", 1}, {"ms", 1e3}, {"s", 1e6}});

std::string pattern(const TomlItem& item) {
  const std::string& text = item.text();
  if (text.empty()) item.reject("a pattern cannot be empty");
  static_cast<void>(item.located([&] { return Regex(text); }));
  return text;
}

VerdictRule verdict_rule(const TomlItem& item) {
  if (item.kind != TomlItem::Kind::table) return {pattern(item)};
  item.allow_only({"pattern", "exit"});
  VerdictRule result;
  if (const TomlItem* given = item.find("pattern")) result.pattern = pattern(*given);
  for (const TomlItem& status : item.list_at("exit")) {
    const Value& value = status.scalar();
    if (!value.is_integer() || value.integer() < 0 || value.integer() > 255)
      status.reject(fmt::format("an exit status is 0 to 255, not {}", value.repr()));
    if (tells_of_crash(value.integer()))
      status.reject("126 to 192 are how a shell reports a crash, so they always mean one");
    result.exit_statuses.push_back(value.integer());
  }
  if (result.pattern.empty() && result.exit_statuses.empty())
    item.reject(fmt::format("'{}' needs a 'pattern' or an 'exit'", item.name));
  return result;
}

OutputRules output_rules(const TomlItem& step, Purpose purpose) {
  OutputRules result;
  if (const TomlItem* pass = step.find("pass")) result.pass = verdict_rule(*pass);
  if (result.pass.exit_statuses.empty()) result.pass.exit_statuses = {0};
  std::ranges::transform(step.list_at("invalid"), std::back_inserter(result.invalid), verdict_rule);
  std::ranges::transform(step.list_at("wrong"), std::back_inserter(result.wrong), verdict_rule);
  if (purpose == Purpose::list) {
    const TomlItem* given = step.find("pattern");
    result.values = given == nullptr ? R"(^\s*([^#\s].*))" : pattern(*given);
  }
  if (const TomlItem* time = step.find("time")) {
    time->allow_only({"pattern", "column", "unit"});
    const TomlItem* column = time->find("column");
    if (column == nullptr) {
      result.values = pattern(time->at("pattern"));
    } else if (time->find("pattern") != nullptr || column->text().empty()) {
      column->reject("give a 'pattern', or the name of a 'column'");
    } else {
      result.column = column->text();
    }
    const Unit* unit = find_named(kUnits, time->at("unit").text());
    if (unit == nullptr) time->at("unit").reject("the unit is one of " + names_of(kUnits));
    result.unit_us = unit->us;
  }
  return result;
}

class CommandReader {
 public:
  explicit CommandReader(const Family& family)
      : family_(&family), home_(Path(family.files.manifest.name).parent_path()) {}

  [[nodiscard]] ScriptSpec script(const std::vector<TomlItem>& items, Purpose purpose) const {
    ScriptSpec spec{.purpose = purpose, .home = home_};
    for (const TomlItem& item : items) {
      spec.steps.push_back(step(item, purpose));
      for (const TomlItem& output : item.list_at("outputs")) {
        const Path name = output.text();
        if (name != name.filename() || name.empty() || name == "." || name == "..")
          output.reject("an output is the name of a file in the step's folder, without a path");
        spec.outputs.push_back(name);
      }
    }
    return spec;
  }

 private:
  [[nodiscard]] StepSpec step(const TomlItem& item, Purpose purpose) const {
    switch (purpose) {
      case Purpose::list:
        item.allow_only({"args", "env", "pass", "invalid", "parameter", "pattern", "uses_gpu"});
        break;
      case Purpose::applies: item.allow_only({"args", "env", "pass", "invalid"}); break;
      case Purpose::build: item.allow_only({"args", "env", "pass", "invalid", "outputs"}); break;
      default:
        item.allow_only({"args", "env", "pass", "invalid", "wrong", "time", "section", "timeout"});
    }
    StepSpec spec{.origin = item.origin, .reading = output_rules(item, purpose)};
    const TomlItem& arguments = item.at("args");
    if (arguments.kind != TomlItem::Kind::array || arguments.children.empty())
      arguments.reject(R"(no shell reads 'args', so list the words: ["program", "-n", "{n}"])");
    for (const TomlItem& argument : arguments.children) spec.arguments.push_back(text(argument));
    for (const TomlItem& variable : item.entries_at("env")) {
      if (!is_identifier(variable.name))
        variable.reject(fmt::format("'{}' is not the name of a variable", variable.name));
      TomlItem assignment = variable;
      assignment.value = variable.name + "=" + variable.scalar().str();
      spec.variables.push_back(text(assignment));
    }
    if (const TomlItem* section = item.find("section")) {
      section->allow_only({"from", "until"});
      spec.section = text(section->at("from"));
      spec.reading.section_end = pattern(section->at("until"));
    }
    return spec;
  }

  [[nodiscard]] Template text(const TomlItem& item) const {
    return item.text_template(*family_, home_);
  }

  const Family* family_;
  std::string home_;
};

/// Collects the environment variables that a step names: as `{$NAME}`, or as `$NAME` or `${NAME}`
/// for a shell to expand. Those that ksweep or the step itself sets are left out.
void add_variables(const StepSpec& step, std::set<std::string>& names) {
  static const Regex for_shell(R"(\$\{?([A-Za-z_]\w*))");
  std::set<std::string> own{
      "TMPDIR", "PWD", "KSWEEP_SEED", "KSWEEP_KEPT", "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"};
  for (const Template& variable : step.variables) {
    const auto& start = std::get<std::string>(variable.parts.front());
    own.insert(start.substr(0, start.find('=')));
  }
  for (const Template* text : step.templates()) {
    std::string plain;
    for (const auto& part : text->parts) {
      if (const auto* variable = std::get_if<Template::Variable>(&part))
        names.insert(variable->name);
      const auto* piece = std::get_if<std::string>(&part);
      plain += piece == nullptr ? " " : *piece;
    }
    for (std::size_t from = 0; const auto found = for_shell.find(plain, from);) {
      from = static_cast<std::size_t>(found->value.data() - plain.data());
      if (const std::string name(found->value); !own.contains(name)) names.insert(name);
    }
  }
}

void note_variables(Commands& commands) {
  const std::array scripts{&commands.list, &commands.applies, &commands.build, &commands.run};
  std::set<std::string> names;
  for (const ScriptSpec* script : scripts) {
    for (const StepSpec& step : script->steps) add_variables(step, names);
  }
  for (ScriptSpec* script : scripts) script->named_variables.assign(names.begin(), names.end());
}

ProbeSpec read_probe(const TomlItem& table, const Family& family) {
  ProbeSpec probe{table.origin};
  for (const TomlItem& item : table.entries()) {
    const Value& value = item.scalar();
    probe.values.push_back(item.located([&] {
      const std::size_t i = family.parameter_index(item.name);
      return std::pair(i, family.parameters[i].coerce(value));
    }));
  }
  return probe;
}

}  // namespace

std::optional<TomlItem> listed_parameter(const TomlItem& table) {
  const TomlItem* list = table.find("list");
  if (list == nullptr) return std::nullopt;
  const TomlItem* name = list->find("parameter");
  return TomlItem{name == nullptr ? "instance" : name->text(), list->origin};
}

void read_commands(const TomlItem& table, Family& family) {
  table.allow_only({"list", "applies", "build", "run", "may_change", "probe", "needs"});
  const CommandReader reader(family);
  const std::vector<TomlItem> run = table.at("run").list();
  if (run.empty()) table.at("run").reject("there must be a run step");
  Commands commands{reader.script(table.list_at("list"), Purpose::list),
                    reader.script(table.list_at("applies"), Purpose::applies),
                    reader.script(table.list_at("build"), Purpose::build),
                    reader.script(run, Purpose::run),
                    {}};
  note_variables(commands);
  for (const TomlItem& item : table.list_at("may_change")) {
    const std::string& name = item.text();
    if (name.starts_with('{') || std::ranges::count(commands.run.named_variables, name) != 0)
      item.reject(
          R"(write a variable as "$NAME", and a file by its path from the manifest's folder)");
    commands.may_change.push_back(name);
  }
  for (const TomlItem& step : run) {
    const TomlItem* timeout = step.find("timeout");
    if (timeout == nullptr) continue;
    if (commands.timeout_s) timeout->reject("the run steps share one timeout, so give it once");
    const std::string text = timeout->scalar().str();
    commands.timeout_s = timeout->located([&] { return parse_duration_s(text); });
  }
  for (const TomlItem& probe : table.list_at("probe"))
    commands.probes.push_back(read_probe(probe, family));
  if (const TomlItem* needs = table.find("needs")) commands.needs = needs->text();
  if (!commands.list.steps.empty()) {
    if (const TomlItem* uses_gpu = table.at("list").find("uses_gpu")) {
      if (!uses_gpu->scalar().is_bool()) uses_gpu->reject("'uses_gpu' is true or false");
      commands.list_uses_gpu = uses_gpu->value.truthy();
    }
    const ListedSpec listed{.inputs = commands.list.expressions(), .costly = true};
    for (const Expression& input : listed.inputs) {
      if (std::ranges::count(family.parameters_of(input), family.parameters.size() - 1) != 0)
        table.at("list").reject("the list step cannot use the parameter whose values it gives");
    }
    family.parameters.back().domain = listed;
  }
  for (const Expression& expression : commands.build.expressions())
    std::ranges::copy(expression.slots(), std::back_inserter(family.implementation.compiled_in));
  family.implementation.commands = std::move(commands);
}

}  // namespace ksweep
