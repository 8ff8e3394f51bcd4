#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "analysis/report/report.hpp"
#include "common/manifest/manifest.hpp"
#include "common/process/child.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::array kColours{"1f6fb5", "d1542a", "9aa5b1", "2e8b57", "8456b0", "b8860b"};
constexpr double kDotsPerInch = 100;

/// Within single quotes gnuplot substitutes nothing.
std::string in_quotes(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return "'" + boost::replace_all_copy(text, "'", "''") + "'";
}

/// The names become the ticks at these places, or else at 0, 1, 2 and so on.
std::string named_ticks(const std::vector<std::string>& names,
                        std::span<const double> places = {}) {
  std::vector<std::string> parts;
  for (const std::string& name : names)
    parts.push_back(
        fmt::format("{} {}", in_quotes(name),
                    places.empty() ? static_cast<double>(parts.size()) : places[parts.size()]));
  return join(parts, ",");
}

std::string axis_commands(char name, const Plot::Axis& axis) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(axis.label, '\n'))
    lines.push_back(in_quotes(std::string(line)));
  const std::string text = fmt::format("set {0}label {1}\n{2} logscale {0}\n", name,
                                       join(lines, R"(."\n".)"), axis.log ? "set" : "unset");
  if (axis.ticks.empty())
    return text + fmt::format("set {0}tics autofreq\nset autoscale {0}\n", name);
  const double least = axis.ticks.front();
  const double most = axis.ticks.back();
  const double margin = std::max((most - least) / 8, 0.5);
  return text + fmt::format("set {0}tics ({1})\nset {0}range [{2}:{3}]\n", name,
                            axis.names.empty() ? fmt::format("{}", fmt::join(axis.ticks, ","))
                                               : named_ticks(axis.names, axis.ticks),
                            axis.log ? least / 1.3 : least - margin,
                            axis.log ? most * 1.3 : most + margin);
}

std::string plot_commands(const Plot& plot) {
  constexpr std::array kStyles{"points pt 7 ps 0.7", "lines lw 2", "lines lw 8"};
  std::vector<std::string> parts;
  std::string data;
  for (std::size_t number = plot.series.size(); number-- > 0;) {
    const Series& series = plot.series[number];
    if (series.points.empty()) continue;
    parts.push_back(fmt::format("'-' with {} lc rgb '#{}' title {}",
                                kStyles.at(static_cast<std::size_t>(series.kind)),
                                kColours.at(number % kColours.size()), in_quotes(series.name)));
    for (std::size_t i = 0; i < series.points.size(); ++i)
      data += fmt::format("{}\n{}", fmt::join(series.points[i], " "),
                          series.kind == Series::Kind::spans && i % 2 == 1 ? "\n" : "");
    data += "e\n";
  }
  if (parts.empty()) return "set multiplot next\n";
  return axis_commands('x', plot.x) + axis_commands('y', plot.y) + "plot " + join(parts, ", ") +
         "\n" + data;
}

std::string heat_commands(const HeatMap& heat) {
  std::string cells;
  for (std::size_t row = 0; row < heat.rows.size(); ++row) {
    for (std::size_t column = 0; column < heat.columns.size(); ++column) {
      if (const double r = heat.values[row][column]; std::isfinite(r))
        cells += fmt::format("{0} {1} {2} {2:.2f}\n", column, row, r);
    }
  }
  return fmt::format(R"(unset grid
set xtics ({0}) rotate by 30 right
set ytics ({1})
set xrange [-0.5:{2}.5]
set yrange [{3}.5:-0.5]
set cbrange [-1:1]
set cblabel 'Spearman correlation'
set palette defined (-1 '#5793c8', 0 'white', 1 '#dc7f5f')
plot '-' using 1:2:(0.5):(0.5):3 with boxxyerror fillstyle solid linecolor palette notitle, \
     '-' using 1:2:4 with labels notitle
{4}e
{4}e
)",
                     named_ticks(heat.columns), named_ticks(heat.rows), heat.columns.size() - 1,
                     heat.rows.size() - 1, cells);
}

std::string script_of(const Figure& figure, const std::string& title, const Path& file,
                      const std::string& format) {
  const std::size_t rows =
      std::max<std::size_t>((figure.plots.size() + figure.columns - 1) / figure.columns, 1);
  const bool many = figure.plots.size() > 1;
  const double width = many ? std::max(300.0 * static_cast<double>(figure.columns), 1000.0) : 1000;
  const double height = many ? (230.0 * static_cast<double>(rows)) + 50 : 600;
  const double scale = format == "pdf" ? kDotsPerInch : 1;
  std::string text = fmt::format(
      "set terminal {} noenhanced size {},{} background 'white'\nset output {}\nset grid\nset key "
      "below height 1\nset multiplot layout {},{} title {}\n",
      format == "svg" ? "svg" : format + "cairo", width / scale, height / scale, in_quotes(file),
      rows, figure.columns, in_quotes(title));
  if (figure.heat) text += heat_commands(*figure.heat);
  for (const Plot& plot : figure.plots) text += plot_commands(plot);
  return text + "unset multiplot\n";
}

}  // namespace

std::vector<Path> write_images(std::span<const Drawing> drawings, const Path& folder,
                               const std::string& format,
                               const std::function<void(const Path&)>& check) {
  if (format != "png" && format != "svg" && format != "pdf")
    fail("images are png, svg or pdf, not '{}'", format);
  if (!find_program("gnuplot", {}))
    fail("gnuplot is not in the PATH; Debian has it in gnuplot-nox");
  std::filesystem::create_directories(folder);
  const TemporaryFolder scratch;
  std::vector<Path> files;
  std::vector<std::string> scripts;
  for (const auto& [figure, prefix, subject] : drawings) {
    const std::string name = as_family_name(prefix + figure.id);
    Path file = folder / fmt::format("{}.{}", name, format);
    for (int copy = 2; std::ranges::count(files, file) > 0; ++copy)
      file = folder / fmt::format("{}-{}.{}", name, copy, format);
    check(files.emplace_back(file));
    scripts.push_back(script_of(figure, figure.title + subject, scratch.path() / "image", format));
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Path script = scratch.path() / "figure.gp";
    write_file(script, scripts[i]);
    const CommandResult result = run_command({"gnuplot", "--default-settings", script});
    if (!result.ending.succeeded())
      fail("gnuplot {}: {}", result.ending.describe(), sanitize_output(result.output, 1000));
    write_file(files[i], read_file(scratch.path() / "image"));
  }
  return files;
}

}  // namespace ksweep
