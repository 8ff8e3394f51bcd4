#include "analysis/report/report.hpp"

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/format.hpp"
#include "engine/run_summary.hpp"

namespace ksweep::cli {
namespace {

constexpr TopTrialFilter kReportFilter{TopTrialFilter::Rule::within, 5};

/// Writes the page and the images that the options ask for.
void write_report(const Arguments& arguments, const OutputGuard& guard,
                  const std::function<std::string()>& page, const std::vector<Drawing>& drawings) {
  if (const auto file = arguments.value("output")) {
    guard.write(*file, report_kind(), page());
    fmt::print("{}\n", *file);
  }
  const auto folder = arguments.value("images");
  if (!folder) return;
  const std::string format = arguments.value("image-format").value_or("png");
  const auto check = [&](const Path& image) { guard.check(image, image_kind(format)); };
  for (const Path& image : write_images(drawings, *folder, format, check))
    fmt::print("{}\n", image.string());
  if (drawings.empty()) print_note("there are too few results for any plot");
}

void report_series(const Arguments& arguments, const OutputGuard& guard, std::vector<Results> all) {
  for (const NamedText& option :
       arguments.only({"family", "type", "within", "top", "peak-tflops", "peak-gbs"}))
    fail("--{} applies to one result file, and not to a series", option.name);
  std::vector<Night> nights;
  for (Results& results : all)
    nights.push_back({arguments.operands[nights.size()], std::move(results)});
  const NightSeries series(std::move(nights));
  std::vector<Drawing> drawings;
  if (auto figure = speed_figure(series)) drawings.push_back({std::move(*figure)});
  write_report(arguments, guard, [&] { return series_page(series); }, drawings);
}

int report(const Arguments& arguments) {
  const auto page = arguments.value("output");
  const auto folder = arguments.value("images");
  if (!page && !folder) fail("name the page with -o report.html, or a folder with --images DIR");
  const FigureOptions options{top_trial_filter(arguments, kReportFilter),
                              arguments.real("peak-tflops", NAN, 1e-9, 1e9),
                              arguments.real("peak-gbs", NAN, 1e-9, 1e9)};
  const OutputGuard guard;
  std::vector<Results> all = load_all_results(arguments.operands, arguments);
  if (page) guard.check(*page, report_kind());
  if (folder) OutputGuard::check_folder(*folder);
  if (all.size() > 1) {
    report_series(arguments, guard, std::move(all));
    return kExitDone;
  }
  const Results& results = all.front();
  TimedTrials timed = timed_trials_of(results, arguments, false);
  const Report made(timed, options);
  std::optional<TuneSummary> tuning;
  if (engine::has_tuned(results)) tuning.emplace(results, engine::default_configs());
  const Path file = arguments.operands.front();
  const std::size_t more = arguments.operands.size() - 1;
  const std::string title =
      file.filename().string() + (more == 0 ? "" : " and " + pluralize(more, "more file"));
  write_report(
      arguments, guard, [&] { return report_page(made, file, title, tuning ? &*tuning : nullptr); },
      made.drawings());
  return kExitDone;
}

}  // namespace

Command report_command() {
  return {"report", "FILE... -o report.html",
          "Write one self-contained page about a result file, or about a series of them.",
          with_top_trial_options(
              {{"output,o", "FILE", "the page"},
               {"images", "DIR", "write each plot into this folder"},
               {"image-format", "NAME", "png, svg or pdf (default: png)"},
               {"peak-tflops", "N", "the roofline's ceiling (default: the device's)"},
               {"peak-gbs", "N", "its memory bandwidth in GB/s (default: the device's)"},
               kKnownOption,
               kComputeUnitsOption}),
          report};
}

}  // namespace ksweep::cli
