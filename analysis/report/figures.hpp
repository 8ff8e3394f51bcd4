#pragma once

// Plots as data, which the page and the image files are both drawn from.

#include "analysis/study.hpp"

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
    std::vector<double> ticks{};       ///< If it has only a few values.
    std::vector<std::string> names{};  ///< Of the ticks, if they are no numbers.
  };
  Axis x, y;
  std::vector<Series> series{};  ///< The first lies on top.
};

struct HeatMap {
  std::vector<std::string> rows, columns;
  std::vector<std::vector<double>> values;  ///< From -1 to 1, or NaN.
};

struct Figure {
  std::string id;  ///< Part of a file's name.
  std::string title, caption;
  std::size_t columns = 1;
  std::vector<Plot> plots{};
  std::optional<HeatMap> heat{};
};

struct FigureOptions {
  TopTrialFilter keep;
  double peak_tflops = NAN, peak_gb_per_s = NAN;  ///< NaN: the highest that was measured.
};

/// Those that the view has data for. The more views there are, the fewer points each gets.
std::vector<Figure> figures_of(TimedTrials& study, const TrialGroup& view,
                               const FigureOptions& options);
/// Nothing for imported results.
std::optional<Figure> timeline_of(const Results& results);

}  // namespace ksweep
