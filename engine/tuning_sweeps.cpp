// Makes the sweeps of `tune` from the problems of logs.

#include "engine/load_sweep.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "analysis/baseline.hpp"
#include "blas/library.hpp"
#include "common/family/domain_values.hpp"
#include "common/manifest/manifest.hpp"
#include "common/manifest/operation_file.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "engine/priors.hpp"
#include "interop/problems/problem_list.hpp"
#include "results/untuned_share.hpp"

namespace ksweep {
namespace {

constexpr std::int64_t kDefaultTuningTrials = 100;
/// Enough timings to pick the finalists. More would use up a budget that many problems share.
constexpr std::int64_t kDefaultTuningSamples = 18;

bool sets_parameter_of(const Family& family, const NamedText& option) {
  return find_named(family.parameters, parameter_in(option.text)) != nullptr;
}

/// A sweep with the defaults of `tune`, and no problems yet.
Sweep tuning_sweep(const Family& family, std::vector<NamedText> given) {
  Sweep sweep = whole_sweep(family);
  sweep.problems.clear();
  sweep.options.samples = kDefaultTuningSamples;
  std::erase_if(given, [&](const NamedText& option) {
    return option.name == "set" && !sets_parameter_of(family, option);
  });
  apply_options(sweep, given);
  RunOptions& options = sweep.options;
  options.tuning = options.per_problem = true;
  if (options.strategy.empty()) options.strategy = "model";
  if (!options.trials && !options.time_s) options.trials = kDefaultTuningTrials;
  return sweep;
}

void add_problem(Sweep& sweep, const Point& problem, double calls) {
  sweep.problems.emplace_back(problem.begin(), problem.end()).resize(sweep.domains.size());
  sweep.calls.push_back(calls);
}

/// A warning for each parameter that a line leaves out and that could have had other values.
using Guesses = std::map<std::string, std::string>;

/// `scope` holds the problem with its defaults filled in.
void note_guesses(const interop::ListedProblem& listed, const Sweep& sweep, Scope& scope,
                  Guesses& guesses) {
  for (std::size_t i = 0; i < sweep.family.problem_size; ++i) {
    const Parameter& parameter = sweep.family.parameters[i];
    if (guesses.contains(parameter.name) || find_named(listed.values, parameter.name) != nullptr ||
        DomainValues(parameter, sweep.domains[i], scope).size() == 1)
      continue;
    guesses[parameter.name] = fmt::format("{0}: gives no {1}; such lines are tuned with {1}={2}",
                                          listed.origin, parameter.name, scope.parameter(i).str());
  }
}

/// For each problem of a sweep, `ListedProblem::ran`.
using Baselines = std::vector<std::string>;

/// Adds the logs' problems of this operation. Lines that differ only in what they leave out become
/// one problem.
Baselines add_logged_problems(Sweep& sweep, const interop::ProblemList& list, Guesses& guesses,
                              UntunedShare& untuned) {
  std::unordered_map<std::uint64_t, std::size_t> positions;
  Scope scope(sweep.family, DeviceFacts{});
  Baselines ran;
  for (const interop::ListedProblem& listed : list.problems) {
    if (listed.family != sweep.family.name) continue;
    const auto calls = static_cast<double>(listed.count);
    if (!interop::fill_defaults(listed, sweep, scope)) {
      untuned.add_problem(calls, interop::flops_of(listed), "left out by --set");
      continue;
    }
    note_guesses(listed, sweep, scope, guesses);
    const Point problem = scope.problem();
    const auto [known, fresh] = positions.try_emplace(hash_point(problem), sweep.problems.size());
    if (fresh) add_problem(sweep, problem, 0);
    sweep.calls[known->second] += calls;
    ran.resize(sweep.problems.size());
    if (ran[known->second].empty()) ran[known->second] = listed.ran;
  }
  return ran;
}

std::string problem_lines(const Sweep& sweep, const Baselines& ran) {
  std::string lines;
  for (std::size_t i = 0; i < sweep.problems.size(); ++i) {
    interop::ListedProblem listed{
        sweep.family.name, {}, static_cast<std::uint64_t>(sweep.calls[i]), {}, ran[i]};
    for (const Value& value : problem_of(sweep.family, sweep.problems[i]))
      listed.values.push_back({sweep.family.parameters[listed.values.size()].name, value});
    lines += interop::native_line(listed);
  }
  return lines;
}

/// Loads a user's implementation, and checks that it can be compared with the built-in kernel.
Family load_implementation(const std::string& name, const std::vector<Family>& others) {
  Family family = load_family(find_family(name, {}));
  if (interop::listed_family(family.operation.name) == nullptr ||
      find_named(family.files.sources, kOperationFile) == nullptr)
    fail(
        R"(--family {}: the manifest needs operation = "gemm", "scaled_gemm", "conv" or "attention")",
        name);
  if (family.implementation.commands)
    fail("--family {}: a command times itself, so it cannot be raced; use 'ksweep run'", name);
  if (find_named(others, family.name) != nullptr ||
      std::filesystem::exists(builtin_family(family.name)))
    fail("--family {}: another family is called '{}'; give this one another name", name,
         family.name);
  if (find_named(others, family.operation.name) == nullptr)
    fail("--family {}: the logs have no {} problem", name, family.operation.name);
  return family;
}

/// Gives `sweep` those problems of the built-in kernel that its own constraints allow. A constraint
/// on the config or the device is left to the search.
void share_problems(const Sweep& builtin, Sweep& sweep, std::vector<std::string>& warnings) {
  const Family& family = sweep.family;
  Scope scope(family, DeviceFacts{});
  std::map<std::string, std::size_t> excluded;
  for (std::size_t i = 0; i < builtin.problems.size(); ++i) {
    const Point problem = problem_of(builtin.family, builtin.problems[i]);
    scope.set(problem, {});
    const auto broken = std::ranges::find_if(family.constraints, [&](const Expression& constraint) {
      return !family.depends_on_config(constraint) && !family.depends_on_device(constraint) &&
             !scope.holds(constraint);
    });
    if (broken == family.constraints.end()) {
      add_problem(sweep, problem, builtin.calls[i]);
    } else {
      ++excluded[broken->text()];
    }
  }
  std::vector<std::string> causes;
  for (const auto& [constraint, count] : excluded)
    causes.push_back(fmt::format("{} by \"{}\"", pluralize(count, "problem"), constraint));
  if (sweep.problems.empty())
    fail("{} can run none of the logs' problems: it excludes {}", family.name, join(causes, ", "));
  if (!causes.empty())
    warnings.push_back(fmt::format("{} excludes {}", family.name, join(causes, ", ")));
}

/// A vendor's search starts from what the application ran, or else from the library's first choice.
Sweep baseline_sweep(const Sweep& tuned, const std::string& name, const Baselines& ran) {
  Sweep sweep = whole_sweep(load_family(builtin_family(name)));
  sweep.baseline = true;
  sweep.options = tuned.options;
  sweep.options.strategy = "grid";
  sweep.calls = tuned.calls;
  sweep.problems = tuned.problems;
  for (std::size_t i = 0; i < ran.size(); ++i) {
    sweep.problems[i].resize(sweep.family.problem_size);
    sweep.problems[i].emplace_back(
        baseline_algorithm(sweep.family, ran[i]).value_or(std::string(blas::kFirstChoice)));
  }
  return sweep;
}

/// The built-in families that the logs call, and then those of `--family`, which leaves `given`.
std::vector<Family> families_to_tune(const interop::ProblemList& list,
                                     std::vector<NamedText>& given) {
  std::vector<Family> families;
  for (const interop::ListedProblem& problem : list.problems) {
    if (find_named(families, problem.family) == nullptr)
      families.push_back(*interop::listed_family(problem.family));
  }
  for (const auto& [option, value] : given) {
    if (option == "family") families.push_back(load_implementation(value, families));
  }
  std::erase_if(given, [](const NamedText& option) { return option.name == "family"; });
  for (const NamedText& option : given) {
    if (option.name == "instances" && families.size() > 1)
      fail("--instances needs problems of one family, and these are of {}", names_of(families));
    const auto knows = [&](const Family& family) { return sets_parameter_of(family, option); };
    if (option.name == "set" && std::ranges::none_of(families, knows))
      fail("--set {}: {} has no such parameter", option.text, names_of(families));
  }
  return families;
}

/// Has the trials use the application's own BLAS libraries, unless the options name others.
void add_recorded_libraries(const interop::ProblemList& list, std::vector<NamedText>& given,
                            std::vector<std::string>& warnings) {
  for (const std::string& library : list.libraries) {
    const Path file(split_assignment(library).value().value);
    if (std::error_code error; std::filesystem::exists(file, error)) {
      given.insert(given.begin(), {"blas-library", library});
    } else {
      warnings.push_back(
          fmt::format("the application called {}, which is not here; name it with --blas-library",
                      file.string()));
    }
  }
}

bool is_chosen(const Family& family, const Point& problem, std::string choice) {
  std::ranges::replace(choice, ',', ' ');
  return !trim(choice).empty() && std::ranges::all_of(words(choice), [&](std::string_view word) {
    const auto assignment = split_assignment(word);
    if (!assignment) return word == "all" || word == family.name || word == family.operation.name;
    const Parameter* parameter =
        find_named(std::span(family.parameters).first(family.problem_size), assignment->name);
    return parameter != nullptr &&
           problem[family.parameter_index(parameter->name)] == parameter->parse(assignment->value);
  });
}

}  // namespace

std::vector<Sweep> load_tuning(const std::vector<std::string>& logs, std::vector<NamedText> given) {
  const interop::ProblemList list = interop::read_problem_files(logs);
  if (list.problems.empty()) interop::fail_without_problems(list.untuned);
  std::vector<NamedText> inputs{{kTunedProblems, ""}};
  for (const std::string& log : logs) inputs.push_back({"--problems", log});
  std::vector<std::string> warnings;
  for (const interop::SkippedLines& lines : list.skipped) warnings.push_back(lines.describe());
  add_recorded_libraries(list, given, warnings);
  std::vector<Sweep> sweeps;
  std::vector<Sweep> baselines;
  Guesses guesses;
  UntunedShare untuned(list.untuned);
  for (const Family& family : families_to_tune(list, given)) {
    Sweep sweep = tuning_sweep(family, given);
    const auto builtin = std::ranges::find_if(
        sweeps, [&](const Sweep& other) { return other.family.name == family.operation.name; });
    if (builtin != sweeps.end()) {
      share_problems(*builtin, sweep, warnings);
    } else {
      const Baselines ran = add_logged_problems(sweep, list, guesses, untuned);
      if (sweep.problems.empty()) continue;
      inputs.front().text += problem_lines(sweep, ran);
      for (const std::string& name : family.operation.baselines) {
        if (!sweep.options.build_only) baselines.push_back(baseline_sweep(sweep, name, ran));
      }
    }
    for (const NamedText& input : sweep.inputs) {
      if (std::ranges::count(inputs, input) == 0) inputs.push_back(input);
    }
    sweeps.push_back(std::move(sweep));
  }
  if (sweeps.empty()) fail("no problem of the logs has the values that were asked for");
  PriorFiles priors(sweeps.front().options, warnings);
  for (Sweep& sweep : sweeps) sweep.priors = priors.of(info_of(sweep.family));
  priors.require_used();
  inputs.push_back(untuned.as_input());
  for (const auto& [name, warning] : guesses) warnings.push_back(warning);
  sweeps.front().inputs = std::move(inputs);
  std::ranges::move(warnings, std::back_inserter(sweeps.front().warnings));
  std::ranges::move(baselines, std::back_inserter(sweeps));
  return sweeps;
}

void redo_problems(const std::vector<std::string>& choices, RunRequest& request) {
  std::vector<Sweep>& sweeps = request.sweeps;
  std::set<std::pair<std::string, std::uint64_t>> chosen;  // Families and hashes of problems.
  for (const std::string& choice : choices) {
    bool any = false;
    for (const Sweep& sweep : sweeps) {
      for (const PartialPoint& pinned : sweep.problems) {
        const Point problem = problem_of(sweep.family, pinned);
        if (!is_chosen(sweep.family, problem, choice)) continue;
        chosen.emplace(sweep.family.name, hash_point(problem));
        any = any || !sweep.baseline;
      }
    }
    if (!any)
      fail(
          "--redo {}: matches no problem; give 'all', or values such as 'm=64 n=128' as 'ksweep "
          "problems' lists them",
          choice);
  }
  for (Sweep& sweep : sweeps) {
    const std::vector<PartialPoint> problems = std::exchange(sweep.problems, {});
    const std::vector<double> calls = std::exchange(sweep.calls, {});
    for (std::size_t i = 0; i < problems.size(); ++i) {
      if (!chosen.contains({sweep.family.name, hash_point(problem_of(sweep.family, problems[i]))}))
        continue;
      sweep.problems.push_back(problems[i]);
      sweep.calls.push_back(calls[i]);
    }
  }
  // Whichever sweep comes first must carry the run's inputs and warnings.
  const Sweep first = sweeps.front();
  std::erase_if(sweeps, [](const Sweep& sweep) { return sweep.problems.empty(); });
  sweeps.front().inputs = first.inputs;
  sweeps.front().warnings = first.warnings;
  for (const std::string& choice : choices) sweeps.front().inputs.push_back({"--redo", choice});
  request.forget = [chosen](const Record& record) {
    return chosen.contains({record.family, hash_point(record.trial.problem)});
  };
}

}  // namespace ksweep
