#include "analysis/tuning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/families.hpp"
#include "common/family/scope.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep {
namespace {

using Families = std::map<std::string, Family>;
using Key = std::pair<std::string, std::uint64_t>;

Key key_of(const TunedProblem& tuned) { return {tuned.family->name, hash_point(tuned.problem)}; }

/// Each line has every parameter, in order.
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

/// By its re-timing, if it has one. NaN unless it passed on this model.
double time_of(const Results& results, TrialId id, const DeviceFacts& device) {
  if (!is_timed(results.status(id).value_or(Status::invalid))) return NAN;
  const Record record = results.get(id);
  if (results.worker(record).device.model() != device.model()) return NAN;
  const Retiming::Entry* retimed = results.retimed(id);
  return retimed != nullptr && retimed->time_us > 0 ? retimed->time_us : record.time_us;
}

void add_rivals(TunedProblem& tuned, const Results& results, const Families& families,
                const DeviceFacts& device, const DefaultConfig& default_config) {
  if (const auto config = default_config(*tuned.family, device, tuned.problem)) {
    const TrialId id = make_trial(*tuned.family, tuned.problem, *config).id;
    const bool won = tuned.standing && tuned.standing->won && tuned.standing->record.trial.id == id;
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

bool is_baseline(const std::string& name, const Families& families) {
  return std::ranges::any_of(families, [&](const auto& entry) {
    return std::ranges::count(entry.second.operation.baselines, name) > 0;
  });
}

std::string number(double value, std::string_view format = "{:.2f}") {
  return std::isfinite(value) ? fmt::format(fmt::runtime(format), value) : "-";
}

/// Call-weighted times, over the problems that have both.
struct Totals {
  double theirs_us = 0, ours_us = 0, best_us = 0;
  std::size_t problems = 0, wins = 0;

  void add(const TunedProblem& tuned, double rival_us) {
    if (!(rival_us > 0) || !(tuned.time_us() > 0)) return;
    theirs_us += tuned.calls * rival_us;
    ours_us += tuned.calls * tuned.time_us();
    best_us += tuned.calls * std::min(rival_us, tuned.time_us());
    ++problems;
    if (tuned.time_us() < rival_us) ++wins;
  }
  [[nodiscard]] std::string describe(std::string_view rival) const {
    return fmt::format("  Over the calls of {}: {} {:.6g} ms, tuned {:.6g} ms, a gain of {:.2f}x\n",
                       pluralize(problems, "problem"), rival, theirs_us / 1e3, ours_us / 1e3,
                       theirs_us / ours_us);
  }
};

std::string why_unsolved(const TunedProblem& tuned) {
  if (tuned.time_us() > 0) return {};
  return fmt::format(" (no winner: {})",
                     tuned.standing ? name_of(tuned.standing->record.outcome.status) : "not tried");
}

std::string table_of(const TuneSummary::Device& device, std::size_t most) {
  Totals defaults;
  Totals baselines;
  std::string baseline;
  std::map<std::string, std::size_t> troubles;
  for (const TunedProblem& tuned : device.problems) {
    defaults.add(tuned, tuned.default_us);
    baselines.add(tuned, tuned.baseline_us);
    if (!tuned.baseline.empty()) baseline = tuned.baseline;
    if (!tuned.baseline_trouble.empty()) ++troubles[tuned.baseline_trouble];
  }
  std::vector<std::vector<std::string>> rows{{"calls", "trials", "default_us", "tuned_us", "gain"}};
  if (baselines.problems > 0) rows[0].insert(rows[0].end(), {baseline + "_us", "use"});
  rows[0].emplace_back("problem");
  for (const TunedProblem& tuned :
       std::span(device.problems).first(std::min(most, device.problems.size()))) {
    auto& row = rows.emplace_back(std::vector{
        number(tuned.calls, "{:.0f}"), std::to_string(tuned.standing ? tuned.standing->trials : 0),
        number(tuned.default_us), number(tuned.time_us()),
        number(tuned.default_us / tuned.time_us())});
    const bool theirs = tuned.baseline_us > 0 && !(tuned.time_us() < tuned.baseline_us);
    const std::string ours = tuned.time_us() > 0 ? "tuned" : "-";
    if (baselines.problems > 0)
      row.insert(row.end(), {number(tuned.baseline_us), theirs ? baseline : ours});
    row.push_back(short_form(*tuned.family, tuned.problem) + why_unsolved(tuned));
  }
  std::string text = fmt::format("\nTuned for {}\n{}", device.facts.model(), format_table(rows));
  if (device.problems.size() > most)
    text += fmt::format("  ... and {} more: ksweep show --all\n", device.problems.size() - most);
  if (defaults.problems > 0) text += defaults.describe("default");
  if (baselines.problems > 0) {
    text += baselines.describe(baseline);
    text +=
        fmt::format("  The tuned kernel wins {} of those; the faster of each would gain {:.2f}x\n",
                    baselines.wins, baselines.theirs_us / baselines.best_us);
  }
  for (const auto& [trouble, count] : troubles)
    text += fmt::format("  {} has no time for {}: {}\n", baseline, pluralize(count, "problem"),
                        trouble);
  return text;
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

}  // namespace

bool is_tuning(const Results& results) {
  return find_named(results.runs().back().inputs, kTunedProblems) != nullptr;
}

TuneSummary::TuneSummary(const Results& results, const DefaultConfig& default_config)
    : families_(families_of(results)),
      untuned_(UntunedShare::from_inputs(results.runs().back().inputs)) {
  const std::vector<TunedProblem> listed = listed_problems(results, families_);
  std::map<std::string, std::map<Key, TunedProblem>> by_model;
  const auto add_device = [&](const DeviceFacts& facts) -> std::map<Key, TunedProblem>& {
    const auto [known, fresh] = by_model.try_emplace(facts.model());
    if (!fresh) return known->second;
    devices_.push_back({facts});
    for (const TunedProblem& tuned : listed) known->second.emplace(key_of(tuned), tuned);
    return known->second;
  };
  add_device(results.runs().back().workers.front().device);
  for (auto& [key, group] : standings(results)) {
    if (is_baseline(key.first, families_)) continue;
    for (ProblemSummary& standing : group) {
      // A problem that the last logs no longer have keeps its winner, but has no weight.
      const TunedProblem unlisted{&families_.at(key.first), standing.record.trial.problem,
                                  listed.empty() ? 1.0 : 0.0};
      auto& problems = add_device(results.worker(standing.record).device);
      problems.try_emplace(key_of(unlisted), unlisted).first->second.standing = std::move(standing);
    }
  }
  for (Device& device : devices_) {
    for (auto& [key, tuned] : by_model.at(device.facts.model())) {
      add_rivals(tuned, results, families_, device.facts, default_config);
      device.problems.push_back(std::move(tuned));
    }
    std::ranges::stable_sort(device.problems, std::greater{}, [](const TunedProblem& tuned) {
      const bool solved = tuned.time_us() > 0;
      return std::pair(!solved, tuned.calls * (solved ? tuned.time_us() : 1));
    });
  }
  if (untuned_) add_problems(*untuned_, listed, solved_problems(devices_));
}

std::string TuneSummary::text(std::size_t most) const {
  std::string all;
  for (const Device& device : devices_) all += table_of(device, most);
  return untuned_ ? all + untuned_->text() : all;
}

std::size_t TuneSummary::unsolved() const {
  return static_cast<std::size_t>(std::ranges::count_if(
      solved_problems(devices_), [](const auto& entry) { return !entry.second; }));
}

}  // namespace ksweep
