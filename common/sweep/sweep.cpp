#include "common/sweep/sweep.hpp"

#include <fcntl.h>

#include <algorithm>

#include "common/manifest/domain.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "common/sweep/instance_list.hpp"

namespace ksweep {
namespace {

bool is_json(const Path& file) { return lower(file.extension().string()) == ".json"; }

void apply_set(Sweep& sweep, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) fail("expected NAME=V1,V2");
  const std::size_t index = sweep.family.parameter_index(parameter_in(assignment));
  Value::List values;
  for (const std::string_view text : split(assignment.substr(equals + 1), ',')) {
    if (trim(text).empty()) fail("a value is empty");
    values.push_back(sweep.family.parameters[index].parse(trim(text)));
  }
  sweep.domains[index] = Expression(Value::list(std::move(values)), "--set");
  sweep.narrowed[index] = true;
}

void read_domains(const TomlItem& root, const std::string& table, Sweep& sweep) {
  for (const TomlItem& item : root.entries_at(table)) {
    const std::size_t index = item.located([&] { return sweep.family.parameter_index(item.name); });
    const std::string home = index < sweep.family.problem_size ? "problem" : "tune";
    if (home != table) item.reject(fmt::format("{} belongs under [{}]", item.name, home));
    sweep.domains[index] = read_domain(item, sweep.family, index);
    sweep.narrowed[index] = true;
  }
}

void cap_work(Sweep& sweep, double flops) {
  const Family& family = sweep.family;
  if (!family.operation.flops) fail("--max-flops: {} gives no 'flops'", family.files.manifest.name);
  sweep.constraints.emplace_back(fmt::format("({}) <= {:g}", family.operation.flops->text(), flops),
                                 "--max-flops",
                                 [&](std::string_view name) { return family.slot_of(name); });
}

/// Reads the files that an option names, and adds them to the inputs.
std::vector<NamedText> read_lists(Sweep& sweep, const std::string& option,
                                  const std::vector<std::string>& paths) {
  std::vector<NamedText> files;
  for (const std::string& path : paths) {
    files.push_back({path, read_text(path)});
    sweep.inputs.insert(sweep.inputs.end(), {files.back(), {option, path}});
  }
  return files;
}

}  // namespace

void apply_option(Sweep& sweep, const RunOption& option, const std::string& value) {
  option.apply(sweep.options, value);
  if (option.name == "set") apply_set(sweep, value);
  if (option.name == "problems" || option.name == "instances") open_file(value, O_RDONLY);
}

void read_space(const TomlItem& root, Sweep& sweep) {
  read_domains(root, "problem", sweep);
  read_domains(root, "tune", sweep);
  for (const TomlItem& item : root.list_at("constraints")) {
    sweep.constraints.push_back(item.expression(sweep.family));
  }
}

std::string_view parameter_in(std::string_view assignment) {
  return trim(assignment.substr(0, assignment.find('=')));
}

void require_kernel(const Family& family) {
  if (family.is_recorded())
    fail("'{}' has only results that another tool recorded, and no kernel to run", family.name);
}

Sweep whole_sweep(Family family) {
  Sweep sweep;
  for (const Parameter& parameter : family.parameters) sweep.domains.push_back(parameter.domain);
  sweep.narrowed.resize(family.parameters.size());
  sweep.constraints = family.constraints;
  sweep.problems.emplace_back(family.parameters.size());
  if (family.implementation.commands)
    sweep.options.timeout_s =
        family.implementation.commands->timeout_s.value_or(sweep.options.timeout_s);
  sweep.family = std::move(family);
  return sweep;
}

void apply_options(Sweep& sweep, const std::vector<NamedText>& given) {
  for (const auto& [name, value] : given) {
    try {
      apply_option(sweep, *find_named(run_options(), name), value);
    } catch (const Error& error) {
      fail("--{} {}: {}", name, value, error.what());
    }
  }
  RunOptions& options = sweep.options;
  // Only the default minimum gives way to a smaller --samples.
  if (options.min_samples != RunOptions{}.min_samples)
    options.samples = std::max(options.samples, options.min_samples);
  if (options.max_flops) cap_work(sweep, *options.max_flops);
  if (!options.instances.empty())
    keep_to_instances(sweep, read_lists(sweep, "--instances", options.instances));
  for (const std::string& assignment : options.set) sweep.inputs.push_back({"--set", assignment});
}

Sweep restore_sweep(const FamilyFiles& files, const std::vector<NamedText>& inputs) {
  Sweep sweep = whole_sweep(parse_family(files));
  std::vector<NamedText> instances;
  const auto given_to = [&](const std::string& option, const std::string& name) {
    return std::ranges::count(inputs, NamedText{option, name}) != 0;
  };
  for (const auto& [name, text] : inputs) {
    if (name == "--problems") {
      sweep.options.problems.push_back(text);
    } else if (name == "--set") {
      // `tune` gives each family the values that it has a use for.
      if (find_named(sweep.family.parameters, parameter_in(text)) != nullptr)
        apply_set(sweep, text);
    } else if (given_to("--instances", name)) {
      instances.push_back({name, text});
    } else if (!name.starts_with("--") && !is_json(name) && !given_to("--problems", name)) {
      read_space(parse_toml({name, text}), sweep);
    }
  }
  if (!instances.empty()) keep_to_instances(sweep, instances);
  return sweep;
}

Point problem_of(const Family& family, const PartialPoint& pinned) {
  Point problem;
  for (const auto& value : std::span(pinned).first(family.problem_size))
    problem.push_back(value.value_or(Value()));
  return problem;
}

}  // namespace ksweep
