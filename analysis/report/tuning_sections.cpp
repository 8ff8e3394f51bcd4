// What a page says about a tuned application, with which its page opens.

#include <algorithm>

#include "analysis/report/sections.hpp"
#include "analysis/summary.hpp"
#include "common/support/format.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxCalls = 500;

struct DeviceGains {
  explicit DeviceGains(const TuneSummary::Device& device) {
    for (const TunedProblem& tuned : device.problems) {
      defaults.add(tuned, tuned.default_us);
      baselines.add(tuned, tuned.baseline_us);
      all.add(tuned, tuned.time_us());
      if (tuned.baseline_us > 0) baseline = tuned.baseline;
      if (tuned.implementations.size() > 1) has_rivals = true;
    }
  }

  WeightedTimes defaults, baselines, all;
  std::string baseline;  ///< Empty if no vendor's library has a time.
  bool has_rivals = false;
};

std::string times_text(double gain) { return std::isfinite(gain) ? number_cell(gain) + "x" : "-"; }

std::string total_text(double time_us) {
  return time_us < 1e6 ? fmt::format("{:.4g} ms", time_us / 1e3)
                       : fmt::format("{:.2f} s", time_us / 1e6);
}

Json call_row(const TunedProblem& tuned, const DeviceGains& gains) {
  Json problem = prose_cell(tuned.describe());
  Json share = "-";
  if (tuned.time_us() > 0 && gains.all.tuned_us > 0) {
    const double part = tuned.calls * tuned.time_us() / gains.all.tuned_us;
    share = {{"text", number_cell(100 * part, 1) + "%"}, {"bar", part}};
  }
  if (!(tuned.time_us() > 0)) problem["tone"] = "bad";
  Json row{problem,
           share,
           number_cell(tuned.calls, 0),
           number_cell(tuned.default_us),
           number_cell(tuned.time_us()),
           times_text(tuned.default_us / tuned.time_us()),
           number_cell(tuned.calls * (tuned.default_us - tuned.time_us()) / 1e3)};
  if (!gains.baseline.empty()) row.push_back(number_cell(tuned.baseline_us));
  std::string use = tuned.time_us() > 0 ? tuned.summary->record.family : "-";
  if (tuned.baseline_us > 0 && !(tuned.time_us() < tuned.baseline_us)) use = tuned.baseline;
  if (!gains.baseline.empty() || gains.has_rivals) row.push_back(use);
  return row;
}

}  // namespace

Headline tuning_headline(const TuneSummary& tuning, const Results& results) {
  const DeviceGains gains(tuning.devices.front());
  const WeightedTimes& defaults = gains.defaults;
  Headline headline{
      fmt::format("{} tuned", pluralize(gains.all.problems, "problem")), "good",
      fmt::format("Weighted by the logs' calls, on {}{}{}", tuning.devices.front().facts.model(),
                  cpu_times_note(tuning.devices.front().facts),
                  results.runs().back().complete ? "" : ". The run is not complete.")};
  if (defaults.problems > 0) {
    headline.text = fmt::format("Tuning gains {} over the default configs",
                                times_text(defaults.other_us / defaults.tuned_us));
    headline.add_tile(total_text(defaults.other_us), "with the default configs");
    headline.add_tile(total_text(defaults.tuned_us),
                      "tuned, over " + pluralize(defaults.problems, "problem"));
  }
  if (const WeightedTimes& vendor = gains.baselines; vendor.problems > 0) {
    headline.add_tile(times_text(vendor.other_us / vendor.tuned_us),
                      fmt::format("the speed of {}; faster in {} of {}", gains.baseline,
                                  vendor.wins, pluralize(vendor.problems, "problem")));
    headline.add_tile(times_text(vendor.other_us / vendor.best_us), "with the faster of each");
  }
  if (tuning.untuned && !tuning.untuned->empty()) {
    const double share = tuning.untuned->json().value("share_of_calls", 0.0);
    headline.add_tile(number_cell(100 * share, 1) + "%", "of the calls are not tuned");
  }
  if (const std::size_t unsolved = tuning.unsolved(); unsolved > 0) {
    headline.text += fmt::format("; no winner for {}", pluralize(unsolved, "problem"));
    headline.tone = "bad";
  }
  if (results.failures() > 0)
    headline.add_tile(std::to_string(results.failures()), "trials failed");
  return headline;
}

void add_tuning_sections(Json& sections, const TuneSummary& tuning) {
  for (const TuneSummary::Device& device : tuning.devices) {
    const DeviceGains gains(device);
    Json head{prose_cell("problem"), "share of the time", "calls",
              "default (us)",        "tuned (us)",        "gain",
              "saved (ms)"};
    if (!gains.baseline.empty()) head.push_back(gains.baseline + " (us)");
    if (!gains.baseline.empty() || gains.has_rivals) head.push_back("use");
    Json table = Json::array();
    table.push_back(std::move(head));
    const std::size_t shown = std::min(device.problems.size(), kMaxCalls);
    for (const TunedProblem& tuned : std::span(device.problems).first(shown))
      table.push_back(call_row(tuned, gains));
    std::string text = "By their share of the time that remains after tuning.";
    if (shown < device.problems.size())
      text += fmt::format(" These are {} of {} problems.", shown, device.problems.size());
    if (tuning.devices.size() > 1)
      text += fmt::format(" On {}, tuning gains {}.", device.facts.model(),
                          times_text(gains.defaults.other_us / gains.defaults.tuned_us));
    sections.push_back(
        {{"title", "The calls that matter most"}, {"text", text}, {"table", std::move(table)}});
  }
  if (tuning.untuned && !tuning.untuned->empty())
    sections.push_back({{"title", "What was not tuned"}, {"pre", trim(tuning.untuned->text())}});
}

}  // namespace ksweep
