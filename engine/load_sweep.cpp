#include "engine/load_sweep.hpp"

#include <algorithm>

#include "analysis/known_failures.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "engine/priors.hpp"
#include "interop/import.hpp"
#include "interop/problems/problem_list.hpp"

namespace ksweep {
namespace {

void read_run_table(const TomlItem& root, const Path& folder, const std::vector<NamedText>& given,
                    Sweep& sweep) {
  for (const TomlItem& entry : root.entries_at("run")) {
    std::string name = entry.name;
    std::ranges::replace(name, '_', '-');
    const RunOption* option = find_named(run_options(), name);
    if (option == nullptr) {
      entry.reject(fmt::format("unknown key '{}' in 'run'; there are {}", entry.name,
                               names_of(run_options())));
    }
    // Lists on the command line replace those of the file.
    if (option->repeats && option->argument == "FILE" && find_named(given, name) != nullptr)
      continue;
    for (const TomlItem& item : option->repeats ? entry.list() : std::vector{entry}) {
      std::string value = item.scalar().str();
      if (option->argument == "FILE" || option->argument == "DIR") value = folder / value;
      try {
        apply_option(sweep, *option, value);
      } catch (const Error& error) {
        item.reject(entry.name + ": " + error.what());
      }
    }
  }
}

Sweep read_sweep_file(const Path& path, const std::vector<NamedText>& given, RequiredPart need) {
  const NamedText file{path.string(), read_text(path)};
  const TomlItem root = parse_toml(file);
  const auto has = [&](std::string_view key) { return root.find(key) != nullptr; };
  if (!has("kernel") && (has("source") || has("buffers") || has("launch") || has("command"))) {
    return whole_sweep(load_family(path));
  }
  root.allow_only({"kernel", "constraints", "problem", "tune", "run"});
  const TomlItem& kernel = root.at("kernel");
  const std::string& name = kernel.text();
  const Path family = kernel.located([&] { return find_family(name, path.parent_path()); });
  Sweep sweep = interop::is_t1_file(family) ? interop::read_t1_file(family, need)
                                            : whole_sweep(load_family(family));
  sweep.inputs.push_back(file);
  read_space(root, sweep);
  read_run_table(root, path.parent_path(), given, sweep);
  return sweep;
}

/// Reads the lists of `--problems`. A log may hold problems of other families, which are skipped.
void read_problems(Sweep& sweep) {
  const std::vector<std::string>& paths = sweep.options.problems;
  if (paths.empty()) return;
  const interop::ProblemList list = interop::read_problem_files(paths);
  if (list.problems.empty()) interop::fail_without_problems(list.untuned);
  sweep.problems.clear();
  std::string lines;
  std::map<std::string, std::pair<std::size_t, std::string>> unusable;
  for (const interop::ListedProblem& problem : list.problems) {
    try {
      sweep.problems.push_back(interop::pinned_values(problem, sweep));
      lines += interop::native_line(problem);
    } catch (const Error& error) {
      ++unusable.try_emplace(problem.family, 0, error.what()).first->second.first;
    }
  }
  for (const interop::SkippedLines& skipped : list.skipped)
    sweep.warnings.push_back(skipped.describe());
  for (const auto& entry : unusable) {
    const auto& [count, why] = entry.second;
    if (sweep.problems.empty()) throw Error(why);
    sweep.warnings.push_back(
        fmt::format("skipped {}, the first at {}", pluralize(count, "problem"), why));
  }
  for (const std::string& path : paths) sweep.inputs.push_back({"--problems", path});
  sweep.inputs.push_back({kListedProblems, lines});
}

}  // namespace

Sweep load_sweep(const std::string& file, const std::vector<NamedText>& given, RequiredPart need) {
  const Path path = find_sweep(file);
  Sweep sweep = interop::is_t1_file(path) ? interop::read_t1_file(path, need)
                                          : read_sweep_file(path, given, need);
  if (need == RequiredPart::kernel) require_kernel(sweep.family);
  apply_options(sweep, given);
  RunOptions& options = sweep.options;
  if (options.strategy.empty())
    options.strategy = !options.priors.empty()            ? "model"
                       : options.trials || options.time_s ? "random"
                                                          : "grid";
  PriorFiles priors(options, sweep.warnings);
  sweep.priors = priors.of(info_of(sweep.family));
  priors.require_used();
  read_problems(sweep);
  if (!options.known.empty())
    set_known_lists(sweep.inputs, options.known, {{sweep.family.name, sweep.family}});
  return sweep;
}

void apply_run_options(RunOptions& options, const std::vector<NamedText>& given) {
  for (const auto& [name, value] : given) {
    try {
      if (const RunOption* option = find_named(run_options(), name)) option->apply(options, value);
    } catch (const Error& error) {
      fail("--{} {}: {}", name, value, error.what());
    }
  }
}

}  // namespace ksweep
