// The table with which `tune` ends.

#include <algorithm>

#include <fmt/format.h>

#include "analysis/summary.hpp"
#include "analysis/tuning.hpp"
#include "common/support/format.hpp"

namespace ksweep {
namespace {

/// A problem with a smaller share of the time may belong to the start-up, and not to each step.
constexpr double kLeastShareInStep = 0.02;

std::string describe_gain(const WeightedTimes& times, std::string_view before) {
  return fmt::format("  Over the calls of {}: {} {:.6g} ms, tuned {:.6g} ms, a gain of {:.2f}x\n",
                     pluralize(times.problems, "problem"), before, times.before_us / 1e3,
                     times.after_us / 1e3, times.gain());
}

/// The columns that a device's table has.
struct TuneColumns {
  explicit TuneColumns(const TuneSummary::Device& device) {
    for (const TunedProblem& tuned : device.problems) {
      (tuned.baseline_us > 0 ? baseline : by_default) = true;
      if (tuned.implementations.size() < 2) continue;
      for (const ProblemSummary& one : tuned.implementations) families.insert(one.record.family);
    }
  }

  [[nodiscard]] std::vector<std::string> head() const {
    std::vector<std::string> cells{"calls", "trials"};
    if (baseline) cells.emplace_back("baseline_us");
    if (by_default) cells.emplace_back("default_us");
    cells.insert(cells.end(), {"tuned_us", "gain"});
    for (const std::string& family : families) cells.push_back(family + "_us");
    if (!families.empty()) cells.emplace_back("use");
    cells.emplace_back("problem");
    return cells;
  }

  [[nodiscard]] std::vector<std::string> row(const TunedProblem& tuned) const {
    std::vector cells{number_cell(tuned.calls, 0), std::to_string(tuned.trials)};
    if (baseline) cells.push_back(number_cell(tuned.baseline_us));
    if (by_default) cells.push_back(number_cell(tuned.baseline_us > 0 ? NAN : tuned.default_us));
    cells.push_back(number_cell(tuned.after_us()));
    cells.push_back(number_cell(tuned.before_us() / tuned.after_us()));
    for (const std::string& family : families) {
      const auto own = std::ranges::find(tuned.implementations, family,
                                         [](const auto& one) { return one.record.family; });
      cells.push_back(own == tuned.implementations.end() ? "-" : number_cell(own->time_us));
    }
    if (!families.empty()) cells.push_back(tuned.use());
    cells.push_back(tuned.describe());
    return cells;
  }

  bool baseline = false, by_default = false;
  std::set<std::string> families;  ///< None, unless an operation has several implementations.
};

std::string tune_table(const TuneSummary::Device& device, std::size_t most) {
  const TuneColumns columns(device);
  std::vector<std::vector<std::string>> rows{columns.head()};
  std::map<std::pair<std::string, std::string>, std::size_t> troubles;
  for (const TunedProblem& tuned : device.problems) {
    if (rows.size() <= most) rows.push_back(columns.row(tuned));
    if (!tuned.baseline_trouble.empty()) ++troubles[{tuned.baseline, tuned.baseline_trouble}];
  }
  std::string text = fmt::format("\nTuned for {}\n{}", device.facts.model(), format_table(rows));
  if (device.problems.size() > most)
    text += fmt::format("  ... and {} more: ksweep show --all\n", device.problems.size() - most);
  if (device.against_baseline.problems > 0)
    text += fmt::format("{}  {}\n", describe_gain(device.against_baseline, "baseline"),
                        device.describe_saving());
  if (device.against_default.problems > 0) text += describe_gain(device.against_default, "default");
  for (const auto& [trouble, count] : troubles)
    text += fmt::format("  {} has no time for {}: {}\n", trouble.first, pluralize(count, "problem"),
                        trouble.second);
  return text;
}

}  // namespace

// Calls do not say where a step ends, but each problem of a step is called at least once in it.
std::string TuneSummary::Device::describe_saving() const {
  const WeightedTimes& all = against_baseline;
  if (all.problems == 0) return {};
  if (all.replaced == 0) return "Nothing is faster than the baseline by more than the noise.";
  double steps = INFINITY;
  for (const TunedProblem& tuned : problems) {
    if (tuned.calls * tuned.baseline_us >= kLeastShareInStep * all.before_us)
      steps = std::min(steps, tuned.calls);
  }
  const double saved_ms = (all.before_us - all.after_us) / 1e3;
  std::string text = fmt::format("'ksweep exec' serves {}, and should save {:.4g} ms",
                                 pluralize(all.replaced, "problem"), saved_ms);
  if (steps > 1 && std::isfinite(steps))
    text += fmt::format(": {:.3g} ms a step, if the calls are of {:.0f} steps", saved_ms / steps,
                        steps);
  return text + ".";
}

std::string TuneSummary::text(std::size_t most) const {
  std::string all;
  for (const Device& device : devices) all += tune_table(device, most);
  return untuned ? all + untuned->text() : all;
}

}  // namespace ksweep
