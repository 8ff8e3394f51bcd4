#include "analysis/tuning.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/baseline.hpp"
#include "analysis/families.hpp"
#include "common/family/scope.hpp"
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

struct ListedTuning {
  TunedProblem tuned;
  std::string ran;
};

/// Reads back the problems that a run of `tune` stored. Each line has every parameter, in order.
std::vector<ListedTuning> listed_problems(const RunInfo& run, const Families& families) {
  std::vector<ListedTuning> problems;
  const NamedText* lines = find_named(run.inputs, kTunedProblems);
  for (const std::string_view line :
       split(lines == nullptr ? "" : std::string_view(lines->text), '\n')) {
    const auto parts = words(line);
    const auto family = parts.empty() ? families.end() : families.find(std::string(parts.front()));
    if (family == families.end()) continue;
    const auto value = [&](std::size_t i) { return parts.at(i).substr(parts.at(i).find('=') + 1); };
    const std::size_t last = parts.size() - 1;
    TunedProblem tuned{&family->second, {}, parse_real(value(last)).value_or(1)};
    for (std::size_t i = 0; i < tuned.family->problem_size; ++i)
      tuned.problem.push_back(tuned.family->parameters[i].parse(value(i + 1)));
    problems.push_back({std::move(tuned),
                        std::string(parts[last - 1].starts_with("ran=") ? value(last - 1) : "")});
  }
  return problems;
}

void add_default(TunedProblem& tuned, const Results& results, const DeviceFacts& device,
                 const DefaultConfig& default_config) {
  if (const auto config = default_config(*tuned.family, device, tuned.problem)) {
    const TrialId id = make_trial(*tuned.family, tuned.problem, *config).id;
    const bool won = tuned.summary && tuned.summary->won && tuned.summary->record.trial.id == id;
    tuned.default_us = won ? tuned.time_us() : time_on(results, id, device);
  }
}

void add_implementation(TunedProblem& tuned, const ProblemSummary& summary, bool is_vendors) {
  if (!is_vendors && (!tuned.summary || summary.beats(*tuned.summary))) tuned.summary = summary;
  if (!tuned.best || summary.beats(*tuned.best)) tuned.best = summary;
  tuned.implementations.push_back(summary);
  tuned.trials += summary.trials;
}

/// For each problem that has calls, whether some device has a winner.
std::map<Key, bool> solved_problems(const std::vector<TuneSummary::Device>& devices) {
  std::map<Key, bool> solved;
  for (const TuneSummary::Device& device : devices) {
    for (const TunedProblem& tuned : device.problems) {
      if (tuned.calls > 0) solved[key_of(tuned)] |= tuned.is_solved();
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

}  // namespace

std::string TunedProblem::describe() const {
  std::string text = short_form(*family, problem);
  if (is_solved()) return text;
  return fmt::format("{} (no winner: {})", text,
                     best ? name_of(best->record.outcome.status) : "not tried");
}

double TunedProblem::after_us() const {
  if (baseline_us > 0 && !replacement) return baseline_us;
  return best ? best->time_us : NAN;
}

std::string TunedProblem::use() const {
  if (baseline_us > 0 && !replacement) return "baseline";
  return is_solved() ? best->record.family : "-";
}

void WeightedTimes::add(const TunedProblem& tuned) {
  if (!(tuned.before_us() > 0) || !(tuned.after_us() > 0)) return;
  before_us += tuned.calls * tuned.before_us();
  after_us += tuned.calls * tuned.after_us();
  ++problems;
  if (tuned.replacement) ++replaced;
}

bool is_tuning(const Results& results) {
  return find_named(results.runs().back().inputs, kTunedProblems) != nullptr;
}

TuneSummary::TuneSummary(const Results& results, const DefaultConfig& default_config)
    : untuned(UntunedShare::from_inputs(results.runs().back().inputs)),
      families_(families_of(results)) {
  std::vector<TunedProblem> listed;
  std::map<Key, std::string> ran;
  for (const RunInfo& run : results.runs()) {
    listed.clear();
    for (ListedTuning& line : listed_problems(run, families_)) {
      ran[key_of(line.tuned)] = std::move(line.ran);
      listed.push_back(std::move(line.tuned));
    }
  }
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
    const Family& own = families_.at(key.first);
    // A file of `run` may hold a vendor's family alone.
    const bool is_vendors = is_baseline(key.first, families_);
    const auto builtin = is_vendors ? families_.find(own.operation.name) : families_.end();
    const Family* family = builtin == families_.end() ? &own : &builtin->second;
    for (const ProblemSummary& summary : group) {
      // A problem that the last logs no longer have keeps its winner, but has no weight.
      const TunedProblem unlisted{family, summary.record.trial.problem, listed.empty() ? 1.0 : 0.0};
      auto& problems = add_device(results.worker(summary.record).device);
      add_implementation(problems.try_emplace(key_of(unlisted), unlisted).first->second, summary,
                         is_vendors);
    }
  }
  for (Device& device : devices) {
    for (auto& [key, tuned] : by_model.at(device.facts.model())) {
      add_default(tuned, results, device.facts, default_config);
      compare_with_baseline(tuned, ran[key], results, families_, device.facts);
      (tuned.baseline_us > 0 ? device.against_baseline : device.against_default).add(tuned);
      device.problems.push_back(std::move(tuned));
    }
    std::ranges::stable_sort(device.problems, std::greater{}, [](const TunedProblem& tuned) {
      const bool solved = tuned.is_solved();
      return std::pair(!solved, tuned.calls * (solved ? tuned.after_us() : 1));
    });
  }
  if (untuned) add_problems(*untuned, listed, solved_problems(devices));
}

std::size_t TuneSummary::unsolved() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      solved_problems(devices), [](const auto& entry) { return !entry.second; }));
}

}  // namespace ksweep
