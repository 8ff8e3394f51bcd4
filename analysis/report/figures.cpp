#include <algorithm>
#include <numeric>
#include <ranges>

#include "analysis/device_peaks.hpp"
#include "analysis/report/report.hpp"
#include "analysis/summary.hpp"
#include "common/support/format.hpp"
#include "common/support/random.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

using Points = std::vector<std::array<double, 2>>;

/// These bound the page's size: a point takes about 16 bytes.
constexpr std::size_t kPointsInGrids = 400'000, kPointsInRooflines = 50'000, kSpans = 40'000;
constexpr std::size_t kMaxPointsInPlot = 1500;
constexpr std::size_t kFewTicks = 8;
/// Fewer points or bars than these are better read from a table.
constexpr std::size_t kFewestPoints = 8, kFewestBars = 3;
/// In a grid, a few values of a parameter and of a size make a lattice that shows nothing.
constexpr std::size_t kFewestPointsInGrid = 16;
constexpr std::size_t kPlotsInRow = 6;

std::string with_unit(const std::string& name) {
  constexpr auto kUnits = std::to_array<std::array<std::string_view, 2>>(
      {{"arithmetic_intensity", "products / element"},
       {"occupancy", "waves / slot"},
       {"work_imbalance", "share of slots"},
       {"block_occupancy", "blocks / CU"},
       {"idle_share", "share of slots"},
       {"flops_per_byte", "FLOP / byte"}});
  for (const auto& [metric, unit] : kUnits) {
    if (metric == name) return fmt::format("{}\n({})", name, unit);
  }
  return name;
}

Points subsample(Points points, std::size_t most) {
  std::erase_if(points, [](const auto& point) {
    return !std::isfinite(point[0]) || !std::isfinite(point[1]);
  });
  std::ranges::sort(points);
  points.erase(std::ranges::unique(points).begin(), points.end());
  if (points.size() <= most) return points;
  Points some;
  for (std::size_t i = 0; i < most; ++i)
    some.push_back(points[i * (points.size() - 1) / (most - 1)]);
  return some;
}

Plot::Axis axis_of(std::string label, const Points& points, std::size_t side) {
  std::set<double> values;
  for (const auto& point : points) values.insert(point.at(side));
  // An axis of fractions stays linear.
  const bool wide = !values.empty() && *values.begin() > 0 &&
                    *values.rbegin() >= (side == 0 ? 4 : 10) * *values.begin();
  Plot::Axis axis{std::move(label), wide && *values.rbegin() > 1};
  if (values.size() <= (side == 0 ? kFewTicks : 1)) axis.ticks.assign(values.begin(), values.end());
  return axis;
}

/// A tuning parameter along an axis. Text values are placed at 0, 1, 2 and so on.
struct ParameterAxis {
  std::string label;
  std::vector<double> values;
  std::vector<std::string> names{};
};

/// The tuning parameters that vary within the group, except those with too many text values.
std::vector<ParameterAxis> parameter_axes(const CorrelationReport& report) {
  std::vector<ParameterAxis> all;
  for (const RankedColumn& setting : std::span(report.settings).first(report.settings.size() - 1)) {
    ParameterAxis x{setting.name, setting.values};
    if (setting.texts.size() == x.values.size()) {
      const std::set distinct(setting.texts.begin(), setting.texts.end());
      if (distinct.size() > kFewTicks) continue;
      x.names.assign(distinct.begin(), distinct.end());
      for (std::size_t i = 0; i < x.values.size(); ++i)
        x.values[i] =
            static_cast<double>(std::distance(distinct.begin(), distinct.find(setting.texts[i])));
    }
    const auto importance =
        std::ranges::find(report.importances, x.label, &CorrelationReport::Importance::parameter);
    if (importance->varies) all.push_back(std::move(x));
  }
  return all;
}

Figure scatter_grid(Figure figure, std::span<const RankedColumn> measures,
                    const std::vector<ParameterAxis>& axes, bool sizes, std::size_t most) {
  for (const RankedColumn& measure : measures) {
    const std::vector<double>& heights = measure.values;
    for (const ParameterAxis& x : axes) {
      Points points;
      for (std::size_t i = 0; i < heights.size(); ++i) points.push_back({x.values[i], heights[i]});
      points = subsample(std::move(points), most);
      if (points.size() < kFewestPointsInGrid || !is_worth_plotting(points)) continue;
      Plot& plot = figure.plots.emplace_back(
          Plot{axis_of(x.label, points, 0),
               axis_of(sizes ? measure.name + " (elements)" : with_unit(measure.name), points, 1),
               {{"", Series::Kind::points, points}}});
      if (x.names.empty()) continue;
      plot.x = {x.label, false, std::vector<double>(x.names.size()), x.names};
      std::iota(plot.x.ticks.begin(), plot.x.ticks.end(), 0);
    }
  }
  figure.columns = std::min(figure.plots.size(), kPlotsInRow);
  return figure;
}

/// Arithmetic intensity and speed of each problem's fastest trial, or else of a random trial.
Points roofline_points(TimedTrials& timed, const TrialGroup& group, std::size_t metric,
                       std::size_t most, bool fastest) {
  Random random(0);
  const std::size_t count = std::min(most, fastest ? group.problems.size() : group.trials);
  Points points;
  for (std::size_t i = 0; i < count; ++i) {
    const auto& trials = group.problems[i * group.problems.size() / count].trials;
    const Record record =
        timed.results.at(fastest ? std::ranges::min(trials, {}, &TrialGroup::Timed::time_us).row
                                 : trials[random.below(trials.size())].row);
    const double intensity = timed.metrics.of(record)[metric];
    if (intensity > 0 && record.flops > 0)
      points.push_back({intensity, record.flops / record.time_us / 1e6});
  }
  return subsample(std::move(points), most);
}

/// The device's peaks, of which the options may replace either.
DevicePeaks roof_of(const TimedTrials& timed, const TrialGroup& group,
                    const FigureOptions& options) {
  const Record any = timed.results.at(group.problems.front().trials.front().row);
  DevicePeaks peaks = peaks_of(timed.results.worker(any).device, group.type);
  if (options.peak_tflops > 0) {
    peaks.tflops = options.peak_tflops;
    peaks.tflops_basis = "as given";
  }
  if (options.peak_gb_per_s > 0) {
    peaks.gb_per_s = options.peak_gb_per_s;
    peaks.gb_per_s_basis = "as given";
  }
  return peaks;
}

std::string describe_roof(const DevicePeaks& peaks) {
  return fmt::format(
      "{} {}",
      peaks.tflops > 0 ? fmt::format("The device's peak is {:.4g} TFLOP/s ({}).", peaks.tflops,
                                     peaks.tflops_basis)
                       : "The device's peak speed is not known; give it with --peak-tflops.",
      peaks.gb_per_s > 0
          ? fmt::format("Its memory moves {:.5g} GB/s ({}).", peaks.gb_per_s, peaks.gb_per_s_basis)
          : "Its memory bandwidth is not known; give it with --peak-gbs.");
}

/// The parts of the roof that are known, over at least these intensities.
Points roof_line(const DevicePeaks& peaks, double left, double right) {
  const double tb_per_s = peaks.gb_per_s / 1e3;
  const double ridge = peaks.tflops / tb_per_s;
  if (ridge > 0) {
    left = std::min(left, ridge / 2);
    return {
        {left, left * tb_per_s}, {ridge, peaks.tflops}, {std::max(right, 2 * ridge), peaks.tflops}};
  }
  if (peaks.tflops > 0) return {{left, peaks.tflops}, {right, peaks.tflops}};
  if (tb_per_s > 0) return {{left, left * tb_per_s}, {right, right * tb_per_s}};
  return {};
}

Figure roofline_figure(TimedTrials& timed, const TrialGroup& group, const FigureOptions& options) {
  const DevicePeaks peaks = roof_of(timed, group, options);
  Figure figure{"roofline", "Roofline", describe_roof(peaks)};
  const Derived* found = find_named(group.family->metrics, "flops_per_byte");
  if (found == nullptr) return figure;
  const auto metric = static_cast<std::size_t>(found - group.family->metrics.data());
  const std::size_t most = std::clamp<std::size_t>(kPointsInRooflines / timed.groups.size(),
                                                   kFewestPoints, kMaxPointsInPlot);
  const Points points = roofline_points(timed, group, metric, most, true);
  Points others = roofline_points(timed, group, metric, most, false);
  std::erase_if(others,
                [&](const auto& point) { return std::ranges::binary_search(points, point); });
  Points all = points;
  all.insert(all.end(), others.begin(), others.end());
  if (!is_worth_plotting(all)) return figure;
  const auto [least, greatest] = std::ranges::minmax(all);
  const Points roof = roof_line(peaks, least[0] / 2, 2 * greatest[0]);
  if (roof.empty()) figure.title = "Speed against arithmetic intensity";
  figure.plots = {{{"operations over the fewest bytes moved (FLOP / byte)", true},
                   {"speed (TFLOP/s)", true},
                   {{"fastest", Series::Kind::points, points},
                    {"the device's roof", Series::Kind::line, roof},
                    {"other trials", Series::Kind::points, others}}}};
  return figure;
}

Figure correlation_figure(const CorrelationReport& report, const std::string& kept) {
  const CorrelationReport::Defined defined = report.defined();
  Figure figure{"correlations", "Spearman correlations", kept};
  if (!defined.others.empty())
    figure.caption += fmt::format(" Not defined for {}.", join(defined.others, ", "));
  HeatMap heat;
  for (const std::size_t j : defined.settings) heat.columns.push_back(report.settings[j].name);
  for (const std::size_t i : defined.measures) {
    heat.rows.push_back(report.measures[i].name);
    auto& line = heat.values.emplace_back();
    for (const std::size_t j : defined.settings) line.push_back(report.correlations[i][j].spearman);
  }
  if (!heat.rows.empty() && report.sampled >= kFewestPoints) figure.heat = std::move(heat);
  return figure;
}

Figure importance_figure(const CorrelationReport& report) {
  Figure figure{
      "influences", "What matters most",
      "Each parameter's share of the variance in log speed, within problems and over all trials."};
  Series bars{"", Series::Kind::spans};
  Plot::Axis y{"parameter"};
  for (const auto& [parameter, share, varies] : std::views::reverse(report.importances)) {
    if (std::isnan(share)) continue;
    const double height = y.ticks.emplace_back(y.ticks.size());
    y.names.push_back(parameter);
    bars.points.insert(bars.points.end(), {{0, height}, {100 * share, height}});
  }
  if (y.ticks.size() >= kFewestBars && report.importances.front().share > 0)
    figure.plots = {{{"share of the variance (%)"}, y, {bars}}};
  return figure;
}

Figure progress_figure(const TrialGroup& group) {
  Figure figure{"progress", "Search progress",
                "The best speed after a number of timed trials, over the best at the end."};
  std::size_t longest = 0;
  for (const TrialGroup::Problem& problem : group.problems)
    longest = std::max(longest, problem.trials.size());
  std::vector<double> logs(longest);
  std::vector<double> worst(longest, 1);
  for (const TrialGroup::Problem& problem : group.problems) {
    double best_us = INFINITY;
    for (std::size_t i = 0; best_us > problem.best_us; ++i) {
      best_us = std::min(best_us, problem.trials[i].time_us);
      logs[i] += std::log(problem.best_us / best_us) / static_cast<double>(group.problems.size());
      worst[i] = std::min(worst[i], problem.best_us / best_us);
    }
  }
  Series mean{"geometric mean of the problems", Series::Kind::line};
  Series least{"worst problem", Series::Kind::line};
  for (std::size_t i = 0; i < longest;
       i = i + 1 == longest ? longest : std::min(i + 1 + (i / 30), longest - 1)) {
    mean.points.push_back({static_cast<double>(i + 1), 100 * std::exp(logs[i])});
    least.points.push_back({static_cast<double>(i + 1), 100 * worst[i]});
  }
  if (!is_worth_plotting(mean.points)) return figure;
  figure.plots = {{{"timed trials of a problem", true}, {"speed (% of the final best)"}, {mean}}};
  if (group.problems.size() > 1) figure.plots.front().series.push_back(least);
  return figure;
}

/// A plot for each of the first few problems whose energy was measured.
Figure energy_figure(const TimedTrials& timed, const TrialGroup& group) {
  constexpr std::size_t kMostPlots = 12;
  Figure figure{"energy", "Time against energy",
                "No other config is both faster and more frugal than one on the front.", 3};
  if (!timed.results.measurement_names(group.family->name).contains("energy_j")) return figure;
  for (const TrialGroup::Problem& problem : group.problems) {
    Points all;
    for (const TrialGroup::Timed& trial : problem.trials) {
      const double energy_j = timed.results.at(trial.row).measured("energy_j");
      if (!std::isnan(energy_j)) all.push_back({trial.time_us, energy_j});
    }
    if (!is_worth_plotting(all) || figure.plots.size() == kMostPlots) continue;
    std::ranges::sort(all);
    Points front;
    for (const auto& point : all) {
      if (front.empty() || point[1] < front.back()[1]) front.push_back(point);
    }
    const Point shape = timed.results.at(problem.trials.front().row).trial.problem;
    figure.plots.push_back(
        {axis_of("time (us)\n" + short_form(*group.family, shape), all, 0),
         axis_of("energy (J)", all, 1),
         {{"front", front.size() > 1 ? Series::Kind::line : Series::Kind::points, front},
          {"trials", Series::Kind::points, subsample(all, kMaxPointsInPlot)}}});
  }
  figure.columns = std::min(figure.columns, figure.plots.size());
  return figure;
}

/// Some of the figures may be empty. The more groups there are, the fewer points each gets.
std::vector<Figure> figures_of(TimedTrials& timed, const TrialGroup& group,
                               const FigureOptions& options) {
  // A hunt seldom tries two configs on a problem, so it says nothing about which are best.
  if (is_hunt(timed.results)) return {roofline_figure(timed, group, options)};
  const CorrelationReport report = analyze_group(timed, group, options.filter);
  const std::string kept =
      fmt::format("{}: {}.", pluralize(report.kept, "trial"), options.filter.describe());
  const std::size_t plots =
      (report.measures.size() * report.settings.size() * timed.groups.size()) + 1;
  const std::size_t most =
      std::clamp<std::size_t>(kPointsInGrids / plots, kFewestPointsInGrid, kMaxPointsInPlot);
  const std::vector<ParameterAxis> axes = parameter_axes(report);
  const std::span measures = report.measures;
  return {roofline_figure(timed, group, options),
          energy_figure(timed, group),
          progress_figure(group),
          correlation_figure(report, kept),
          importance_figure(report),
          scatter_grid({"metrics", "Metrics against the tuning parameters", kept},
                       measures.first(report.metrics), axes, false, most),
          scatter_grid({"sizes", "Sizes against the tuning parameters", kept},
                       measures.subspan(report.metrics), axes, true, most)};
}

std::optional<Figure> timeline_figure(const Results& results) {
  std::vector<double> starts_s{0};
  std::size_t ranks = 1;
  for (const RunInfo& run : results.runs()) {
    starts_s.push_back(starts_s.back() + run.elapsed_s);
    ranks = std::max(ranks, run.workers.size());
  }
  if (!(starts_s.back() > 0) || results.size() == 0) return std::nullopt;
  const double gap_s =
      starts_s.back() / static_cast<double>(std::clamp<std::size_t>(kSpans / ranks, 1, 600));
  std::vector<Points> spans(ranks);
  Series failures{"failure"};
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    results.read(row, record);
    const double end_s = starts_s[static_cast<std::size_t>(record.run)] + record.finished_s;
    if (record.run_s > 0)
      spans[static_cast<std::size_t>(record.rank)].push_back({end_s - record.run_s, end_s});
    if (is_failure(record.outcome.status))
      failures.points.push_back({end_s, static_cast<double>(record.rank)});
  }
  Series busy{"in trials", Series::Kind::spans};
  Plot::Axis y{"rank"};
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    const auto height = static_cast<double>(rank);
    if (ranks <= 2 * kFewTicks) y.ticks.push_back(height);
    std::ranges::sort(spans[rank]);
    for (const auto& [from_s, to_s] : spans[rank]) {
      if (!busy.points.empty() && busy.points.back()[1] == height &&
          from_s - busy.points.back()[0] < gap_s) {
        busy.points.back()[0] = std::max(busy.points.back()[0], to_s);
      } else {
        busy.points.insert(busy.points.end(), {{from_s, height}, {to_s, height}});
      }
    }
  }
  if (busy.points.size() < 2 * kFewestPoints) return std::nullopt;
  failures.points = subsample(std::move(failures.points), kMaxPointsInPlot);
  Plot plot{{"time since the start (s)"}, y, {busy}};
  if (!failures.points.empty()) plot.series.push_back(failures);
  return Figure{"timeline",
                "Each rank's timeline",
                fmt::format("Runs follow one another. Pauses under {} are not shown.",
                            format_duration(gap_s)),
                1,
                {plot}};
}

}  // namespace

bool is_worth_plotting(std::span<const std::array<double, 2>> points) {
  const auto varies = [&](std::size_t side) {
    return std::ranges::any_of(
        points, [&](const auto& point) { return point.at(side) != points.front().at(side); });
  };
  return std::set(points.begin(), points.end()).size() >= kFewestPoints && varies(0) && varies(1);
}

Report::Report(TimedTrials& trials, const FigureOptions& options)
    : timed(&trials), timeline(timeline_figure(trials.results)) {
  for (const TrialGroup& group : trials.groups) {
    std::erase_if(figures.emplace_back(figures_of(trials, group, options)),
                  [](const Figure& figure) { return figure.plots.empty() && !figure.heat; });
  }
}

std::vector<Drawing> Report::drawings() const {
  std::vector<Drawing> all;
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const TrialGroup& group = timed->groups[i];
    for (const Figure& figure : figures[i])
      all.push_back({figure,
                     group.family->name + "-" + (group.type.empty() ? "" : group.type + "-"),
                     ": " + group.title()});
  }
  if (timeline) all.push_back({*timeline});
  return all;
}

}  // namespace ksweep
