#pragma once

#include <functional>

#include "analysis/report/figures.hpp"
#include "common/support/files.hpp"

namespace ksweep {

struct Report {
  Report(TimedTrials& trials, const FigureOptions& options);

  TimedTrials* timed;
  std::vector<std::vector<Figure>> figures;  ///< For each group of trials.
  std::optional<Figure> timeline;
};

/// An HTML page that needs no other file. Its replay commands name `file`.
std::string report_page(const Report& report, const Path& file);

/// Draws each figure with gnuplot, as `png`, `svg` or `pdf`. Returns the files. `check` sees
/// each file's name before any is written, and may throw.
std::vector<Path> write_images(const Report& report, const Path& folder, const std::string& format,
                               const std::function<void(const Path&)>& check);

}  // namespace ksweep
