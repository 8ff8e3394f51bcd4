// The page's script builds every element from one block of JSON, and sets text only as text.

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "analysis/report/sections.hpp"
#include "analysis/summary.hpp"
#include "common/json/json.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kPage =
#include "embedded/page.html.inc"
    ;
constexpr std::string_view kScript =
#include "embedded/page.js.inc"
    ;
#ifdef KSWEEP_WITH_CHART_JS
constexpr std::string_view kChartJs =
#include "embedded/chart.min.js.inc"
    ;
#else
constexpr std::string_view kChartJs;
#endif

constexpr std::size_t kWinnersInAll = 10'000, kMaxWinners = 500;

double rounded(double value) { return parse_real(fmt::format("{:.5g}", value)).value_or(NAN); }

std::string fixed(double value) {
  return std::isfinite(value) ? fmt::format(fmt::runtime(value < 1 ? "{:.3g}" : "{:.2f}"), value)
                              : "-";
}

Json json_of(const Plot::Axis& axis) {
  return {{"label", axis.label}, {"log", axis.log}, {"ticks", axis.ticks}, {"names", axis.names}};
}

/// The problems that take longest, with the winners that `show` names. A parameter that has one
/// value in all of them is named once, and has no column.
Json winners_of(const TimedTrials& timed, const TrialGroup& group) {
  const Results& results = timed.results;
  std::vector<const TrialGroup::Problem*> problems;
  for (const TrialGroup::Problem& problem : group.problems) problems.push_back(&problem);
  const std::size_t most =
      std::min({problems.size(), kMaxWinners, (kWinnersInAll / timed.groups.size()) + 1});
  std::ranges::partial_sort(problems, problems.begin() + static_cast<std::ptrdiff_t>(most),
                            std::greater{}, &TrialGroup::Problem::best_us);
  std::vector<Point> shapes;
  std::vector<Point> rows;
  for (const TrialGroup::Problem* problem : std::span(problems).first(most)) {
    const std::optional<Winner> winner =
        results.winner(results.ranking_at(problem->trials.front().row));
    if (!winner) continue;
    const Record record = results.get(winner->id);
    const double time_us = winner->retimed == nullptr ? record.time_us : winner->retimed->time_us;
    shapes.push_back(record.trial.problem);
    Point& row = rows.emplace_back(all_values(record.trial));
    row.insert(row.end(),
               {fixed(time_us), fixed(record.flops / time_us / 1e6), std::ssize(problem->trials),
                to_hex(record.trial.id), fixed(record.measured("energy_j"))});
  }
  const Family& family = *group.family;
  std::vector<std::string> names;
  for (const Parameter& parameter : family.parameters) names.push_back(parameter.name);
  const std::size_t time = names.size();
  names.insert(names.end(), {"time (us)", "TFLOP/s", "trials", "id", "energy (J)"});
  auto [columns, constant] = ProblemParameters(family, shapes);
  columns.insert(columns.end(), {time, time + 1});
  if (results.measurement_names(family.name).contains("energy_j")) columns.push_back(time + 4);
  for (std::size_t i = family.problem_size; i < time && !rows.empty(); ++i) {
    const auto differs = [&](const Point& config) {
      return config[i - family.problem_size] != rows[0][i];
    };
    (std::ranges::any_of(group.configs, differs) ? columns : constant).push_back(i);
  }
  columns.insert(columns.end(), {time + 2, time + 3});
  std::vector<std::string> common;
  for (const std::size_t i : constant) {
    if (!family.is_recorded() || rows[0][i] != -1)
      common.push_back(names[i] + "=" + rows[0][i].str());
  }
  Json table(rows.size() + 1, Json::array());
  for (const std::size_t i : columns) {
    table[0].push_back(names[i]);
    for (std::size_t row = 0; row < rows.size(); ++row)
      table[row + 1].push_back(rows[row][i].str());
  }
  return {{"table", std::move(table)}, {"common", join(common, " ")}};
}

}  // namespace

Json figure_json(const Figure& figure) {
  constexpr std::array kKinds{"points", "line", "spans"};
  Json json{{"id", figure.id},
            {"title", figure.title},
            {"caption", figure.caption},
            {"columns", figure.columns},
            {"plots", Json::array()}};
  for (const Plot& plot : figure.plots) {
    Json all = Json::array();
    for (const Series& series : plot.series) {
      Json points = Json::array();
      for (const auto& [x, y] : series.points) points.push_back({rounded(x), rounded(y)});
      all.push_back({{"name", series.name},
                     {"kind", kKinds.at(static_cast<std::size_t>(series.kind))},
                     {"points", std::move(points)}});
    }
    json["plots"].push_back(
        {{"x", json_of(plot.x)}, {"y", json_of(plot.y)}, {"series", std::move(all)}});
  }
  if (const auto& heat = figure.heat)
    json["heat"] = {{"rows", heat->rows}, {"columns", heat->columns}, {"values", heat->values}};
  return json;
}

void Headline::add_tile(const std::string& value, const std::string& label) {
  tiles.push_back({{"value", value}, {"label", label}});
}

std::string report_page(const Report& report, const Path& file, const std::string& title,
                        const TuneSummary* tuning) {
  const TimedTrials& timed = *report.timed;
  const Results& results = timed.results;
  Json sections = Json::array();
  if (tuning != nullptr) add_tuning_sections(sections, *tuning);
  add_failure_sections(sections, results, file);
  if (is_hunt(results)) add_gaps_section(sections, results);
  Json run{{"title", "The run"}, {"pre", header_text(results, file, false)}};
  if (report.timeline) run["figure"] = figure_json(*report.timeline);
  Json data{{"title", title},
            {"sections", std::move(sections)},
            {"views", Json::array()},
            {"views_folded", is_hunt(results)}};
  data["closing"].push_back(std::move(run));
  for (const TrialGroup& group : timed.groups) {
    Json json{{"family", group.family->name},
              {"type", group.type},
              {"title", group.title()},
              {"problems", group.problems.size()},
              {"winners", winners_of(timed, group)},
              {"figures", Json::array()}};
    for (const Figure& figure : report.figures[data["views"].size()])
      json["figures"].push_back(figure_json(figure));
    data["views"].push_back(std::move(json));
  }
  return page_of(tuning == nullptr ? trials_headline(results) : tuning_headline(*tuning, results),
                 std::move(data));
}

std::string page_of(const Headline& headline, Json data) {
  if (kChartJs.empty())
    fail("this ksweep was built without Chart.js; Debian has it in libjs-chart.js");
  data["headline"] = {{"text", headline.text},
                      {"tone", headline.tone},
                      {"remark", headline.remark},
                      {"tiles", headline.tiles}};
  // Without a `<`, no text can end the script element.
  return fmt::format(
      "{}<script id=\"data\" "
      "type=\"application/json\">{}</script>\n<script>{}</script>\n<script>{}</script>\n",
      kPage, boost::replace_all_copy(json_text(data, -1), "<", "\\u003c"), kChartJs, kScript);
}

}  // namespace ksweep
