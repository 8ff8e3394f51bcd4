#include "analysis/report/report.hpp"

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"

namespace ksweep::cli {
namespace {

constexpr TopTrialFilter kReportFilter{TopTrialFilter::Rule::within, 5};

int report(const Arguments& arguments) {
  const Path file = arguments.operands.front();
  const auto page = arguments.value("output");
  const auto folder = arguments.value("images");
  if (!page && !folder) fail("name the page with -o report.html, or a folder with --images DIR");
  const FigureOptions options{top_trial_filter(arguments, kReportFilter),
                              arguments.real("peak-tflops", NAN, 1e-9, 1e9),
                              arguments.real("peak-gbs", NAN, 1e-9, 1e9)};
  const OutputGuard guard;
  const Results results = load_results(file);
  if (page) guard.check(*page, report_kind());
  if (folder) OutputGuard::check_folder(*folder);
  TimedTrials timed = timed_trials_of(results, arguments, false);
  const Report made(timed, options);
  if (page) {
    guard.write(*page, report_kind(), report_page(made, file));
    fmt::print("{}\n", *page);
  }
  if (!folder) return kExitDone;
  const std::string format = arguments.value("image-format").value_or("png");
  const auto check = [&](const Path& image) { guard.check(image, image_kind(format)); };
  for (const Path& image : write_images(made, *folder, format, check))
    fmt::print("{}\n", image.string());
  return kExitDone;
}

}  // namespace

Command report_command() {
  return {"report", "OUT.h5 -o report.html",
          "Write one self-contained page of tables and plots, or the plots as images.",
          with_top_trial_options(
              {{"output,o", "FILE", "the page"},
               {"images", "DIR", "write each plot into this folder"},
               {"image-format", "NAME", "png, svg or pdf (default: png)"},
               {"peak-tflops", "N", "the roofline's ceiling (default: the highest measured)"},
               {"peak-gbs", "N", "its memory bandwidth in GB/s (default: the highest measured)"}}),
          report};
}

}  // namespace ksweep::cli
