// The page of a series of nights: when each kind of failure came and went, and how speed moved.

#include <algorithm>
#include <ranges>

#include "analysis/known_failures.hpp"
#include "analysis/report/sections.hpp"
#include "analysis/summary.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using State = FailureKind::State;

constexpr std::size_t kMaxKinds = 200, kMaxSteps = 50, kMaxSpeedLines = 6, kMaxNightTicks = 8;
/// A smaller change of speed is not marked.
constexpr double kMarkedChange = 0.03;

bool is_present(const FailureKind& kind) { return kind.state <= State::still_fails; }

std::string change_text(double gain) { return fmt::format("{:+.1f}%", 100 * (gain - 1)); }

std::string tone_of_gain(double gain) {
  return gain > 1 + kMarkedChange ? "good" : 1 / gain > 1 + kMarkedChange ? "bad" : "";
}

double latest_of(const std::vector<double>& speed) {
  return *std::ranges::find_if(std::views::reverse(speed), [](double value) { return value > 0; });
}

/// The families and types, those whose speed moved most first.
std::vector<std::string> by_movement(const NightSeries& series) {
  std::vector<std::string> names;
  for (const auto& [name, speed] : series.speeds) names.push_back(name);
  std::ranges::stable_sort(names, std::greater{}, [&](const std::string& name) {
    return std::abs(std::log(latest_of(series.speeds.at(name))));
  });
  return names;
}

Headline series_headline(const NightSeries& series) {
  const auto count = [&](const auto& holds) {
    return static_cast<std::size_t>(std::ranges::count_if(series.kinds, holds));
  };
  const std::size_t fresh = count([](const FailureKind& k) { return k.is_fresh() && !k.known; });
  const std::size_t open = count([](const FailureKind& k) { return is_present(k) && !k.known; });
  const std::size_t present = count(is_present);
  Headline headline{
      present == 0 ? "no failure" : "no new failure", open > 0 ? "bad" : "good",
      fmt::format("{}, from {} to {}. The last ran on {}", pluralize(series.nights.size(), "night"),
                  series.labels.front(), series.labels.back(),
                  devices_remark(series.nights.back().results))};
  if (open > 0)
    headline.text = pluralize(fresh > 0 ? fresh : open, fresh > 0 ? "new kind" : "earlier kind") +
                    " of failure";
  if (const Results& last = series.nights.back().results;
      open == 0 && last.count(Status::pass) + last.count(Status::built) == 0) {
    headline.text = "no trial passed";
    headline.tone = "bad";
  }
  const auto slower = std::ranges::count_if(series.steps, [&](const NightSeries::Step& step) {
    return step.regression && step.night + 1 == series.nights.size();
  });
  if (slower > 0) {
    headline.text +=
        fmt::format(", and {}", pluralize(static_cast<std::size_t>(slower), "slower problem"));
    headline.tone = "bad";
  }
  headline.text.insert(0, "The last night: ");
  if (!series.kinds.empty()) {
    headline.add_tile(std::to_string(fresh), "new");
    headline.add_tile(std::to_string(open - fresh), "still failing");
    headline.add_tile(std::to_string(present - open), "known");
    headline.add_tile(std::to_string(series.kinds.size() - present), "gone or not seen");
  }
  const std::vector<std::string> names = by_movement(series);
  for (const std::string& name : std::span(names).first(std::min<std::size_t>(names.size(), 3)))
    headline.add_tile(change_text(latest_of(series.speeds.at(name))), "speed of " + name);
  return headline;
}

Json head_with_nights(Json head, const NightSeries& series) {
  for (const std::string& label : series.labels)
    head.push_back({{"text", label}, {"tone", "night"}});
  Json table = Json::array();
  table.push_back(std::move(head));
  return table;
}

Json kind_row(const NightSeries& series, const FailureKind& kind) {
  const Outcome& outcome = kind.example.outcome;
  const std::string tone = kind.known ? "known" : "bad";
  Json state =
      prose_cell(is_present(kind) && kind.known ? "known" : std::string(name_of(kind.state)));
  state["tone"] = is_present(kind) ? tone : kind.state == State::gone ? "good" : "plain";
  Json what = prose_cell(fmt::format("{} {}{}{}", kind.example.family, name_of(outcome.status),
                                     kind.terms.empty() ? "" : ", ", kind.condition()));
  what["lines"].push_back(
      sanitize_output(outcome.message.substr(0, outcome.message.find_first_of(";\n")), 200));
  Json row{state, what, series.labels[kind.first], series.labels[kind.last]};
  for (const auto& rows : kind.rows) {
    row.push_back(rows.empty() ? Json{{"text", ""}, {"tone", "empty"}}
                               : Json{{"text", std::to_string(rows.size())}, {"tone", "hit"}});
  }
  return row;
}

Json kinds_section(const NightSeries& series) {
  Json section{{"title", "Kinds of failure"}, {"text", "No night had a failure."}};
  if (series.kinds.empty()) return section;
  Json table = head_with_nights(
      {prose_cell("state"), prose_cell("kind"), "first seen", "last seen"}, series);
  const std::size_t shown = std::min(series.kinds.size(), kMaxKinds);
  for (const FailureKind& kind : std::span(series.kinds).first(shown))
    table.push_back(kind_row(series, kind));
  section["table"] = std::move(table);
  section["text"] =
      "The failed trials of each night. A kind is new or gone if the other night had trials that "
      "would have shown it; otherwise it is only first seen, or not seen." +
      (shown < series.kinds.size()
           ? fmt::format(" These are {} of {} kinds.", shown, series.kinds.size())
           : "");
  return section;
}

Json speed_section(const NightSeries& series) {
  Json section{{"title", "Speed"},
               {"text",
                "The nights have too few timed problems in common. To follow speed, run one sweep "
                "with one seed each night."}};
  if (series.speeds.empty()) return section;
  section["text"] =
      "In percent of the first night's. Each step is the geometric mean over the problems that a "
      "night shares with the one before.";
  Json table = head_with_nights({prose_cell("family"), "change"}, series);
  for (const std::string& name : by_movement(series)) {
    const std::vector<double>& speed = series.speeds.at(name);
    Json row{prose_cell(name), change_text(latest_of(speed))};
    double before = 1;
    for (const double value : speed) {
      row.push_back(
          {{"text", number_cell(100 * value, 0)}, {"tone", tone_of_gain(value / before)}});
      if (value > 0) before = value;
    }
    table.push_back(std::move(row));
  }
  section["table"] = std::move(table);
  if (const auto figure = speed_figure(series)) section["figure"] = figure_json(*figure);
  return section;
}

Json steps_section(const NightSeries& series) {
  const std::string& objective = series.nights.back().results.runs().back().objective;
  const std::string unit = objective.empty() ? " (us)" : "";
  const auto cell = [&](double score) {
    return objective.empty() ? number_cell(score) : fmt::format("{:.4g}", score);
  };
  Json table = Json::array();
  table.push_back({prose_cell("problem"), "night", "before" + unit, "after" + unit, "speed"});
  const std::size_t shown = std::min(series.steps.size(), kMaxSteps);
  for (const NightSeries::Step& step : std::span(series.steps).first(shown)) {
    table.push_back({prose_cell(step.problem), series.labels[step.night], cell(step.before),
                     cell(step.after),
                     Json{{"text", change_text(step.gain)}, {"tone", tone_of_gain(step.gain)}}});
  }
  return {{"title", "The largest changes of speed"},
          {"text", fmt::format("{} from one night to the next, beyond noise{}.",
                               pluralize(series.steps.size(), "change"),
                               shown < series.steps.size()
                                   ? fmt::format("; these are the {} largest", shown)
                                   : "")},
          {"table", std::move(table)}};
}

std::string minute_of(std::string time) {
  std::ranges::replace(time, 'T', ' ');
  return time.substr(0, time.rfind(':'));
}

Json nights_section(const NightSeries& series) {
  Json table = Json::array();
  table.push_back({prose_cell("night"), "started (UTC)", "seed", "passed", "failed", "known",
                   prose_cell("device")});
  for (std::size_t i = series.nights.size(); i-- > 0;) {
    const Results& results = series.nights[i].results;
    const RunInfo& run = results.runs().back();
    const std::size_t known = KnownFailures(results).count();
    const std::size_t failed = results.failures() - known;
    table.push_back({prose_cell(series.labels[i] + (run.complete ? "" : " (not complete)")),
                     minute_of(results.runs().front().started), std::to_string(run.seed),
                     std::to_string(results.count(Status::pass) + results.count(Status::built)),
                     Json{{"text", std::to_string(failed)}, {"tone", failed > 0 ? "bad" : ""}},
                     std::to_string(known), prose_cell(run.workers.front().device.model())});
  }
  return {{"title", "The nights"}, {"table", std::move(table)}};
}

}  // namespace

std::optional<Figure> speed_figure(const NightSeries& series) {
  Plot plot{{"night"}, {"speed (% of the first night's)"}};
  for (const std::string& name : by_movement(series)) {
    Series line{name, Series::Kind::line};
    const std::vector<double>& speed = series.speeds.at(name);
    for (std::size_t night = 0; night < speed.size(); ++night) {
      if (speed[night] > 0) line.points.push_back({static_cast<double>(night), 100 * speed[night]});
    }
    if (is_worth_plotting(line.points) && plot.series.size() < kMaxSpeedLines)
      plot.series.push_back(std::move(line));
  }
  if (plot.series.empty()) return std::nullopt;
  const std::size_t stride = 1 + ((series.labels.size() - 1) / kMaxNightTicks);
  for (std::size_t night = (series.labels.size() - 1) % stride; night < series.labels.size();
       night += stride) {
    plot.x.ticks.push_back(static_cast<double>(night));
    plot.x.names.push_back(series.labels[night]);
  }
  return Figure{"speed", "Speed by night", "", 1, {plot}};
}

std::string series_page(const NightSeries& series) {
  Json sections = Json::array();
  // A series of benchmarks opens with its speed.
  if (!series.kinds.empty() || series.speeds.empty()) sections.push_back(kinds_section(series));
  sections.push_back(speed_section(series));
  if (!series.steps.empty()) sections.push_back(steps_section(series));
  const std::size_t first_of_last_night = sections.size();
  add_failure_sections(sections, series.nights.back().results, series.nights.back().file);
  for (std::size_t i = first_of_last_night; i < sections.size(); ++i)
    sections[i]["title"].get_ref<std::string&>() += " of " + series.labels.back();
  sections.push_back(nights_section(series));
  return page_of(series_headline(series),
                 {{"title", series.labels.front() + " to " + series.labels.back()},
                  {"sections", std::move(sections)}});
}

}  // namespace ksweep
