#pragma once

// A report holds its plots as data, from which both the page and the image files are drawn.

#include <functional>

#include "analysis/correlation.hpp"
#include "analysis/nights.hpp"
#include "analysis/tuning.hpp"
#include "common/support/files.hpp"

namespace ksweep {

struct Series {
  enum class Kind : unsigned char { points, line, spans };  ///< Spans join their points in pairs.
  std::string name;
  Kind kind = Kind::points;
  std::vector<std::array<double, 2>> points{};
};

struct Plot {
  struct Axis {
    std::string label;
    bool log = false;
    std::vector<double> ticks{};       ///< Given only if the axis has few values.
    std::vector<std::string> names{};  ///< Labels of the ticks, one each, if they are not numbers.
  };
  Axis x, y;
  std::vector<Series> series{};  ///< The first is drawn on top.
};

struct HeatMap {
  std::vector<std::string> rows, columns;
  std::vector<std::vector<double>> values;  ///< From -1 to 1, or NaN.
};

struct Figure {
  std::string id;  ///< It becomes part of an image file's name.
  std::string title, caption;
  std::size_t columns = 1;
  std::vector<Plot> plots{};
  std::optional<HeatMap> heat{};
};

/// Whether there are more than a handful of distinct points, and they vary along both axes.
bool is_worth_plotting(std::span<const std::array<double, 2>> points);

/// A figure as an image file.
struct Drawing {
  Figure figure;
  std::string prefix{};   ///< Goes before the figure's id in the file's name.
  std::string subject{};  ///< Goes after its title.
};

struct FigureOptions {
  TopTrialFilter filter;
  double peak_tflops = NAN, peak_gb_per_s = NAN;  ///< If NaN, the device's facts give it.
};

struct Report {
  Report(TimedTrials& trials, const FigureOptions& options);

  [[nodiscard]] std::vector<Drawing> drawings() const;

  TimedTrials* timed;
  std::vector<std::vector<Figure>> figures;  ///< For each group of trials.
  std::optional<Figure> timeline;  ///< When each rank ran trials. Imported results have none.
};

/// An HTML page that needs no other file. Its replay commands name `file`. It opens with `tuning`
/// if that is not null, and otherwise with the failures.
std::string report_page(const Report& report, const Path& file, const std::string& title,
                        const TuneSummary* tuning);
std::string series_page(const NightSeries& series);
/// Nothing if there are too few nights for a plot.
std::optional<Figure> speed_figure(const NightSeries& series);

/// Draws each figure with gnuplot, as `png`, `svg` or `pdf`. Returns the files. `check` sees
/// each file's name before any is written, and may throw.
std::vector<Path> write_images(std::span<const Drawing> drawings, const Path& folder,
                               const std::string& format,
                               const std::function<void(const Path&)>& check);

}  // namespace ksweep
