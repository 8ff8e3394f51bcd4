#include "analysis/tuning.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/families.hpp"
#include "analysis/summary.hpp"
#include "common/family/scope.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep {
namespace {

using Families = std::map<std::string, Family>;
using Key = std::pair<std::string, std::uint64_t>;

Key key_of(const TunedProblem& tuned) {
  return {tuned.family->operation.name, hash_point(tuned.problem)};
}

/// Reads back the problems that `tune` stored. Each line has every parameter, in order.
std::vector<TunedProblem> listed_problems(const Results& results, const Families& families) {
  std::vector<TunedProblem> problems;
  const NamedText* lines = find_named(results.runs().back().inputs, kTunedProblems);
  for (const std::string_view line :
       split(lines == nullptr ? "" : std::string_view(lines->text), '\n')) {
    const auto parts = words(line);
    const auto family = parts.empty() ? families.end() : families.find(std::string(parts.front()));
    if (family == families.end()) continue;
    const auto value = [&](std::size_t i) { return parts.at(i).substr(parts.at(i).find('=') + 1); };
    TunedProblem& tuned = problems.emplace_back(
        TunedProblem{&family->second, {}, parse_real(value(parts.size() - 1)).value_or(1)});
    for (std::size_t i = 0; i < tuned.family->problem_size; ++i)
      tuned.problem.push_back(tuned.family->parameters[i].parse(value(i + 1)));
  }
  return problems;
}

/// The time from the finals, or else from the sweep. NaN unless the trial passed on this model.
double time_of(const Results& results, TrialId id, const DeviceFacts& device) {
  if (!is_timed(results.status(id).value_or(Status::invalid))) return NAN;
  const Record record = results.get(id);
  if (results.worker(record).device.model() != device.model()) return NAN;
  const Retiming::Entry* retimed = results.retimed(id);
  return retimed != nullptr && retimed->time_us > 0 ? retimed->time_us : record.time_us;
}

void add_default_and_baseline(TunedProblem& tuned, const Results& results, const Families& families,
                              const DeviceFacts& device, const DefaultConfig& default_config) {
  if (const auto config = default_config(*tuned.family, device, tuned.problem)) {
    const TrialId id = make_trial(*tuned.family, tuned.problem, *config).id;
    const bool won = tuned.summary && tuned.summary->won && tuned.summary->record.trial.id == id;
    tuned.default_us = won ? tuned.time_us() : time_of(results, id, device);
  }
  for (const std::string& name : tuned.family->operation.baselines) {
    if (!families.contains(name)) continue;
    const TrialId id = make_trial(families.at(name), tuned.problem, {}).id;
    tuned.baseline = name;
    tuned.baseline_us = time_of(results, id, device);
    if (!is_timed(results.status(id).value_or(Status::pass)))
      tuned.baseline_trouble = split(results.get(id).outcome.message, '\n').front();
  }
}

void add_implementation(TunedProblem& tuned, const ProblemSummary& summary) {
  if (!tuned.summary || summary.beats(*tuned.summary)) tuned.summary = summary;
  tuned.implementations.push_back(summary);
  tuned.trials += summary.trials;
}

bool is_baseline(const std::string& name, const Families& families) {
  return std::ranges::any_of(families, [&](const auto& entry) {
    return std::ranges::count(entry.second.operation.baselines, name) > 0;
  });
}

/// For each problem that has calls, whether some device has a winner.
std::map<Key, bool> solved_problems(const std::vector<TuneSummary::Device>& devices) {
  std::map<Key, bool> solved;
  for (const TuneSummary::Device& device : devices) {
    for (const TunedProblem& tuned : device.problems) {
      if (tuned.calls > 0) solved[key_of(tuned)] |= tuned.time_us() > 0;
    }
  }
  return solved;
}

void add_problems(UntunedShare& share, const std::vector<TunedProblem>& listed,
                  std::map<Key, bool> solved) {
  std::map<const Family*, Scope> scopes;
  for (const TunedProblem& tuned : listed) {
    const Family& family = *tuned.family;
    Scope& scope = scopes.try_emplace(&family, family, DeviceFacts{}).first->second;
    for (std::size_t i = 0; i < tuned.problem.size(); ++i) scope.set(i, tuned.problem[i]);
    share.add_problem(
        tuned.calls,
        family.operation.flops ? tuned.calls * scope.real(*family.operation.flops) : NAN,
        solved[key_of(tuned)] ? "" : "problems without a winner");
  }
}

// The table with which `tune` ends.

std::string describe_gain(const WeightedTimes& times, std::string_view other) {
  return fmt::format("  Over the calls of {}: {} {:.6g} ms, tuned {:.6g} ms, a gain of {:.2f}x\n",
                     pluralize(times.problems, "problem"), other, times.other_us / 1e3,
                     times.tuned_us / 1e3, times.other_us / times.tuned_us);
}

/// The implementations that get a column: none, unless an operation has several.
std::set<std::string> competing_families(const TuneSummary::Device& device) {
  std::set<std::string> names;
  for (const TunedProblem& tuned : device.problems) {
    if (tuned.implementations.size() < 2) continue;
    for (const ProblemSummary& one : tuned.implementations) names.insert(one.record.family);
  }
  return names;
}

/// `baseline` is empty if the table has no column for the vendor.
std::vector<std::string> tune_row(const TunedProblem& tuned, const std::set<std::string>& families,
                                  const std::string& baseline) {
  std::map<std::string, std::string> times;
  for (const ProblemSummary& one : tuned.implementations) {
    times[one.record.family] = number_cell(one.time_us);
  }
  std::vector row{number_cell(tuned.calls, 0), std::to_string(tuned.trials),
                  number_cell(tuned.default_us), number_cell(tuned.time_us()),
                  number_cell(tuned.default_us / tuned.time_us())};
  for (const std::string& family : families)
    row.push_back(times.try_emplace(family, "-").first->second);
  if (!baseline.empty()) row.push_back(number_cell(tuned.baseline_us));
  std::string use = "-";
  if (tuned.time_us() > 0) use = families.empty() ? "tuned" : tuned.summary->record.family;
  if (tuned.baseline_us > 0 && !(tuned.time_us() < tuned.baseline_us)) use = baseline;
  if (!baseline.empty() || !families.empty()) row.push_back(use);
  row.push_back(tuned.describe());
  return row;
}

std::string tune_table(const TuneSummary::Device& device, std::size_t most) {
  WeightedTimes defaults;
  WeightedTimes baselines;
  std::string baseline;
  std::map<std::string, std::size_t> troubles;
  for (const TunedProblem& tuned : device.problems) {
    defaults.add(tuned, tuned.default_us);
    baselines.add(tuned, tuned.baseline_us);
    if (!tuned.baseline.empty()) baseline = tuned.baseline;
    if (!tuned.baseline_trouble.empty()) ++troubles[tuned.baseline_trouble];
  }
  const std::set<std::string> families = competing_families(device);
  std::vector<std::vector<std::string>> rows{{"calls", "trials", "default_us", "tuned_us", "gain"}};
  for (const std::string& family : families) rows[0].push_back(family + "_us");
  if (baselines.problems > 0) rows[0].push_back(baseline + "_us");
  if (baselines.problems > 0 || !families.empty()) rows[0].emplace_back("use");
  rows[0].emplace_back("problem");
  for (const TunedProblem& tuned :
       std::span(device.problems).first(std::min(most, device.problems.size())))
    rows.push_back(tune_row(tuned, families, baselines.problems > 0 ? baseline : ""));
  std::string text = fmt::format("\nTuned for {}\n{}", device.facts.model(), format_table(rows));
  if (device.problems.size() > most)
    text += fmt::format("  ... and {} more: ksweep show --all\n", device.problems.size() - most);
  if (defaults.problems > 0) text += describe_gain(defaults, "default");
  if (baselines.problems > 0) {
    text += describe_gain(baselines, baseline);
    text +=
        fmt::format("  The tuned kernel wins {} of those; the faster of each would gain {:.2f}x\n",
                    baselines.wins, baselines.other_us / baselines.best_us);
  }
  for (const auto& [trouble, count] : troubles)
    text += fmt::format("  {} has no time for {}: {}\n", baseline, pluralize(count, "problem"),
                        trouble);
  return text;
}

}  // namespace

std::string TunedProblem::describe() const {
  std::string text = short_form(*family, problem);
  if (time_us() > 0) return text;
  return fmt::format("{} (no winner: {})", text,
                     summary ? name_of(summary->record.outcome.status) : "not tried");
}

void WeightedTimes::add(const TunedProblem& tuned, double time_us) {
  if (!(time_us > 0) || !(tuned.time_us() > 0)) return;
  other_us += tuned.calls * time_us;
  tuned_us += tuned.calls * tuned.time_us();
  best_us += tuned.calls * std::min(time_us, tuned.time_us());
  ++problems;
  if (tuned.time_us() < time_us) ++wins;
}

bool is_tuning(const Results& results) {
  return find_named(results.runs().back().inputs, kTunedProblems) != nullptr;
}

TuneSummary::TuneSummary(const Results& results, const DefaultConfig& default_config)
    : untuned(UntunedShare::from_inputs(results.runs().back().inputs)),
      families_(families_of(results)) {
  const std::vector<TunedProblem> listed = listed_problems(results, families_);
  std::map<std::string, std::map<Key, TunedProblem>> by_model;
  const auto add_device = [&](const DeviceFacts& facts) -> std::map<Key, TunedProblem>& {
    const auto [known, fresh] = by_model.try_emplace(facts.model());
    if (!fresh) return known->second;
    devices.push_back({facts});
    for (const TunedProblem& tuned : listed) known->second.emplace(key_of(tuned), tuned);
    return known->second;
  };
  add_device(results.runs().back().workers.front().device);
  for (auto& [key, group] : problem_summaries(results)) {
    if (is_baseline(key.first, families_)) continue;
    for (const ProblemSummary& summary : group) {
      // A problem that the last logs no longer have keeps its winner, but has no weight.
      const TunedProblem unlisted{&families_.at(key.first), summary.record.trial.problem,
                                  listed.empty() ? 1.0 : 0.0};
      auto& problems = add_device(results.worker(summary.record).device);
      add_implementation(problems.try_emplace(key_of(unlisted), unlisted).first->second, summary);
    }
  }
  for (Device& device : devices) {
    for (auto& [key, tuned] : by_model.at(device.facts.model())) {
      add_default_and_baseline(tuned, results, families_, device.facts, default_config);
      device.problems.push_back(std::move(tuned));
    }
    std::ranges::stable_sort(device.problems, std::greater{}, [](const TunedProblem& tuned) {
      const bool solved = tuned.time_us() > 0;
      return std::pair(!solved, tuned.calls * (solved ? tuned.time_us() : 1));
    });
  }
  if (untuned) add_problems(*untuned, listed, solved_problems(devices));
}

std::size_t TuneSummary::unsolved() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      solved_problems(devices), [](const auto& entry) { return !entry.second; }));
}

std::string TuneSummary::text(std::size_t most) const {
  std::string all;
  for (const Device& device : devices) all += tune_table(device, most);
  return untuned ? all + untuned->text() : all;
}

}  // namespace ksweep
