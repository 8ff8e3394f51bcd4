#include "interop/export.hpp"

#include <algorithm>

#include "cli/analysis_options.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

const interop::Exporter& format_of(const Arguments& arguments) {
  if (const auto name = arguments.value("format")) {
    const interop::Exporter* format = find_named(interop::kExporters, lower(*name));
    if (format == nullptr)
      fail("unknown format '{}'; there are {}", *name, names_of(interop::kExporters));
    return *format;
  }
  const std::string output = lower(arguments.value("output").value_or(".csv"));
  for (const interop::Exporter& format : interop::kExporters) {
    if (output.ends_with(format.suffix)) return format;
  }
  fail("name the format with --format; there are {}", names_of(interop::kExporters));
}

int export_results(const Arguments& arguments) {
  const interop::Exporter& format = format_of(arguments);
  const auto output = arguments.value("output");
  const OutputGuard guard;
  const Results results = load_results(arguments.operands.front());
  const FileKind kind = starting_with(fmt::format("an export in {}", format.name), format.start);
  if (output) guard.check(*output, kind);
  std::string text;
  interop::ExportRequest request{&results, arguments.value("family"),
                                 [](std::string_view part) { fmt::print("{}", part); }};
  if (output) request.write = [&](std::string_view part) { text += part; };
  format.write(request);
  if (output) guard.write(*output, kind, text);
  std::ranges::for_each(request.warnings, print_warning);
  return kExitDone;
}

}  // namespace

Command export_command() {
  return {"export",
          "OUT.h5",
          "Write the trials as CSV, JSON, T4 or rocMLIR's tuning files.",
          {{"format", "NAME",
            "csv, json, t4, tsv, tsv.debug or tsv.debug-indexed (default: by the output's name, "
            "else csv)"},
           {"output,o", "FILE", "write this file, and not to standard output"},
           {"family", "NAME", "only this family"}},
          export_results};
}

}  // namespace ksweep::cli
