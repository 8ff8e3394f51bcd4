// The table with which `tune` ends.

#include <algorithm>

#include <fmt/format.h>

#include "analysis/families.hpp"
#include "analysis/summary.hpp"
#include "analysis/tuning.hpp"
#include "common/support/format.hpp"

namespace ksweep {
namespace {

/// Call-weighted times, over the problems that have both.
struct WeightedTimes {
  double other_us = 0, tuned_us = 0, best_us = 0;
  std::size_t problems = 0, wins = 0;

  void add(const TunedProblem& tuned, double time_us) {
    if (!(time_us > 0) || !(tuned.time_us() > 0)) return;
    other_us += tuned.calls * time_us;
    tuned_us += tuned.calls * tuned.time_us();
    best_us += tuned.calls * std::min(time_us, tuned.time_us());
    ++problems;
    if (tuned.time_us() < time_us) ++wins;
  }
  [[nodiscard]] std::string describe(std::string_view other) const {
    return fmt::format("  Over the calls of {}: {} {:.6g} ms, tuned {:.6g} ms, a gain of {:.2f}x\n",
                       pluralize(problems, "problem"), other, other_us / 1e3, tuned_us / 1e3,
                       other_us / tuned_us);
  }
};

std::string why_unsolved(const TunedProblem& tuned) {
  if (tuned.time_us() > 0) return {};
  return fmt::format(" (no winner: {})",
                     tuned.summary ? name_of(tuned.summary->record.outcome.status) : "not tried");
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
  std::size_t trials = 0;
  std::map<std::string, std::string> times;
  for (const ProblemSummary& one : tuned.implementations) {
    trials += one.trials;
    times[one.record.family] = number_cell(one.time_us);
  }
  std::vector row{number_cell(tuned.calls, 0), std::to_string(trials),
                  number_cell(tuned.default_us), number_cell(tuned.time_us()),
                  number_cell(tuned.default_us / tuned.time_us())};
  for (const std::string& family : families)
    row.push_back(times.try_emplace(family, "-").first->second);
  if (!baseline.empty()) row.push_back(number_cell(tuned.baseline_us));
  std::string use = "-";
  if (tuned.time_us() > 0) use = families.empty() ? "tuned" : tuned.summary->record.family;
  if (tuned.baseline_us > 0 && !(tuned.time_us() < tuned.baseline_us)) use = baseline;
  if (!baseline.empty() || !families.empty()) row.push_back(use);
  row.push_back(short_form(*tuned.family, tuned.problem) + why_unsolved(tuned));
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
  if (defaults.problems > 0) text += defaults.describe("default");
  if (baselines.problems > 0) {
    text += baselines.describe(baseline);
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

std::string TuneSummary::text(std::size_t most) const {
  std::string all;
  for (const Device& device : devices) all += tune_table(device, most);
  return untuned ? all + untuned->text() : all;
}

}  // namespace ksweep
