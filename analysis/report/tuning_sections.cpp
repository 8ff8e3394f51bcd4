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
      if (tuned.implementations.size() > 1) has_rivals = true;
      if (!tuned.is_solved()) continue;
      ++solved;
      after_us += tuned.calls * tuned.after_us();
    }
    has_baseline = device.against_baseline.problems > 0;
    main = has_baseline ? device.against_baseline : device.against_default;
  }

  WeightedTimes main;  ///< Against the baseline if there is one, else against the default configs.
  std::size_t solved = 0;
  double after_us = 0;
  bool has_baseline = false, has_rivals = false;
};

std::string times_text(double gain) { return std::isfinite(gain) ? number_cell(gain) + "x" : "-"; }

std::string total_text(double time_us) {
  return time_us < 1e6 ? fmt::format("{:.4g} ms", time_us / 1e3)
                       : fmt::format("{:.2f} s", time_us / 1e6);
}

Json call_row(const TunedProblem& tuned, const DeviceGains& gains) {
  Json problem = prose_cell(tuned.describe());
  Json share = "-";
  if (tuned.is_solved() && gains.after_us > 0) {
    const double part = tuned.calls * tuned.after_us() / gains.after_us;
    share = {{"text", number_cell(100 * part, 1) + "%"}, {"bar", part}};
  }
  if (!tuned.is_solved()) problem["tone"] = "bad";
  // A default config's time does not belong in a column of baselines.
  const double before_us = gains.has_baseline ? tuned.baseline_us : tuned.default_us;
  Json row{problem,
           share,
           number_cell(tuned.calls, 0),
           number_cell(before_us),
           number_cell(tuned.after_us()),
           times_text(before_us / tuned.after_us()),
           number_cell(tuned.calls * (before_us - tuned.after_us()) / 1e3)};
  if (gains.has_rivals) row.push_back(tuned.use());
  return row;
}

}  // namespace

Headline tuning_headline(const TuneSummary& tuning, const Results& results) {
  const TuneSummary::Device& device = tuning.devices.front();
  const DeviceGains gains(device);
  Headline headline{
      fmt::format("{} tuned", pluralize(gains.solved, "problem")), "good",
      fmt::format("Weighted by the calls, on {}{}{}", device.facts.model(),
                  cpu_times_note(device.facts),
                  results.runs().back().complete ? "" : ". The run is not complete.")};
  if (const WeightedTimes& main = gains.main; main.problems > 0) {
    headline.text =
        fmt::format("Tuning gains {} over {}", times_text(main.gain()),
                    gains.has_baseline ? "what the application ran" : "the default configs");
    headline.add_tile(total_text(main.before_us),
                      gains.has_baseline ? "as the application ran" : "with the default configs");
    headline.add_tile(total_text(main.after_us),
                      "tuned, over " + pluralize(main.problems, "problem"));
    if (gains.has_baseline)
      headline.add_tile(fmt::format("{} of {}", main.replaced, main.problems),
                        "problems are served");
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
    Json head{prose_cell("problem"),
              "share of the time",
              "calls",
              gains.has_baseline ? "baseline (us)" : "default (us)",
              "tuned (us)",
              "gain",
              "saved (ms)"};
    if (gains.has_rivals) head.push_back("use");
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
                          times_text(gains.main.gain()));
    if (gains.has_baseline) text += " " + device.describe_saving();
    sections.push_back(
        {{"title", "The calls that matter most"}, {"text", text}, {"table", std::move(table)}});
  }
  if (tuning.untuned && !tuning.untuned->empty())
    sections.push_back({{"title", "What was not tuned"}, {"pre", trim(tuning.untuned->text())}});
}

}  // namespace ksweep
