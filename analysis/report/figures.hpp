#pragma once

// Plots as data, which the page and the image files are both drawn from.

#include "analysis/correlation.hpp"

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
    std::vector<std::string> names{};  ///< Labels of the ticks, if they are not numbers.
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

struct FigureOptions {
  TopTrialFilter filter;
  double peak_tflops = NAN, peak_gb_per_s = NAN;  ///< If NaN, the highest measured is used.
};

/// The figures that the group has data for. The more groups there are, the fewer points each gets.
std::vector<Figure> figures_of(TimedTrials& timed, const TrialGroup& group,
                               const FigureOptions& options);
/// When each rank ran trials. Imported results have no timeline.
std::optional<Figure> timeline_figure(const Results& results);

}  // namespace ksweep
