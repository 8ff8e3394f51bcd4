#include "engine/tuning_sweeps.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "common/family/domain_values.hpp"
#include "common/manifest/manifest.hpp"
#include "common/protocol/record.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"
#include "interop/problems/native_problem_line.hpp"
#include "results/untuned_share.hpp"

namespace ksweep {
namespace {

constexpr std::int64_t kUsualTrials = 100;
/// Enough to pick the finalists. More would leave little of a budget that many problems share.
constexpr std::int64_t kUsualSamples = 18;

Sweep sweep_of(const Family& family, std::vector<NamedText> given) {
  Sweep sweep = whole_sweep(family);
  sweep.problems.clear();
  sweep.options.samples = kUsualSamples;
  std::erase_if(given, [&](const NamedText& option) {
    return option.name == "set" &&
           find_named(family.parameters, parameter_in(option.text)) == nullptr;
  });
  apply_options(sweep, given);
  RunOptions& options = sweep.options;
  options.tuning = options.per_problem = true;
  if (options.strategy.empty()) options.strategy = "model";
  if (!options.trials && !options.time_s) options.trials = kUsualTrials;
  return sweep;
}

/// Warnings, by parameter.
using Guesses = std::map<std::string, std::string>;

/// `scope` is at the completed problem.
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

/// Problems that differ only in what their lines leave out are one.
void add_problems(Sweep& sweep, const interop::ProblemList& list, Guesses& guesses,
                  UntunedShare& untuned) {
  std::unordered_map<std::uint64_t, std::size_t> positions;
  Scope scope(sweep.family, DeviceFacts{});
  for (const interop::ListedProblem& listed : list.problems) {
    if (listed.family != sweep.family.name) continue;
    if (!interop::complete(listed, sweep, scope)) {
      untuned.add_problem(static_cast<double>(listed.count), interop::flops_of(listed),
                          "left out by --set");
      continue;
    }
    note_guesses(listed, sweep, scope, guesses);
    const Point problem = scope.problem();
    const auto [known, fresh] = positions.try_emplace(hash_point(problem), sweep.problems.size());
    if (fresh) {
      sweep.problems.emplace_back(problem.begin(), problem.end()).resize(sweep.domains.size());
      sweep.calls.push_back(0);
    }
    sweep.calls[known->second] += static_cast<double>(listed.count);
  }
}

std::string lines_of(const Sweep& sweep) {
  std::string lines;
  for (std::size_t i = 0; i < sweep.problems.size(); ++i) {
    interop::ListedProblem listed{
        sweep.family.name, {}, static_cast<std::uint64_t>(sweep.calls[i])};
    for (const Value& value : problem_of(sweep.family, sweep.problems[i]))
      listed.values.push_back({sweep.family.parameters[listed.values.size()].name, value});
    lines += interop::own_line(listed);
  }
  return lines;
}

Sweep baseline_of(const Sweep& tuned, const std::string& name) {
  Sweep sweep = whole_sweep(load_family(builtin_family(name)));
  if (info_of(sweep.family).problem_names != info_of(tuned.family).problem_names)
    fail("the baseline '{}' has other problem parameters than '{}'", name, tuned.family.name);
  sweep.baseline = true;
  sweep.options = tuned.options;
  sweep.options.strategy = "grid";
  sweep.calls = tuned.calls;
  sweep.problems = tuned.problems;
  for (PartialPoint& pinned : sweep.problems) pinned.resize(sweep.domains.size());
  return sweep;
}

}  // namespace

std::vector<Sweep> load_tuning(const std::vector<std::string>& logs,
                               const std::vector<NamedText>& given) {
  const interop::ProblemList list = interop::read_problem_files(logs);
  if (list.problems.empty()) interop::fail_without_problems(list.untuned);
  std::vector<std::string> names;
  for (const interop::ListedProblem& problem : list.problems) {
    if (std::ranges::count(names, problem.family) == 0) names.push_back(problem.family);
  }
  std::vector<NamedText> inputs{{kTunedProblems, ""}};
  for (const std::string& log : logs) inputs.push_back({"--problems", log});
  for (const auto& [option, text] : given) {
    const auto knows = [&, &assignment = text](const std::string& name) {
      return find_named(interop::listed_family(name)->parameters, parameter_in(assignment)) !=
             nullptr;
    };
    if (option == "instances" && names.size() > 1)
      fail("--instances needs problems of one family, and these are of {}", join(names, ", "));
    if (option == "set" && std::ranges::none_of(names, knows))
      fail("--set {}: {} has no such parameter", text, join(names, " or "));
  }
  std::vector<Sweep> sweeps;
  Guesses guesses;
  UntunedShare untuned(list.untuned);
  for (const std::string& name : names) {
    Sweep sweep = sweep_of(*interop::listed_family(name), given);
    add_problems(sweep, list, guesses, untuned);
    if (sweep.problems.empty()) continue;
    inputs.front().text += lines_of(sweep);
    for (const NamedText& input : sweep.inputs) {
      if (std::ranges::count(inputs, input) == 0) inputs.push_back(input);
    }
    sweeps.push_back(std::move(sweep));
  }
  if (sweeps.empty()) fail("no problem of the logs has the values that were asked for");
  inputs.push_back(untuned.as_input());
  sweeps.front().inputs = inputs;
  for (const interop::SkippedLines& lines : list.skipped)
    sweeps.front().warnings.push_back(lines.describe());
  for (const auto& [name, warning] : guesses) sweeps.front().warnings.push_back(warning);
  for (std::size_t i = 0, tuned = sweeps.size(); i < tuned && !sweeps[i].options.build_only; ++i) {
    for (const std::string& name : std::vector(sweeps[i].family.operation.baselines))
      sweeps.push_back(baseline_of(sweeps[i], name));
  }
  return sweeps;
}

}  // namespace ksweep
