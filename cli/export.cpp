#include "interop/export.hpp"

#include <algorithm>

#include "cli/analysis_options.hpp"
#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/text.hpp"

namespace ksweep::cli {
namespace {

struct Format {
  std::string_view name;
  std::string_view suffix;
  void (*write)(interop::Export&);
  std::string_view start;  ///< The pattern that tells an earlier export from any other file.
};

constexpr std::string_view kDebugStart = R"([^\r]*\tChip\tnumCU\t[^\r]*PerfConfig\t)";
constexpr auto kFormats = std::to_array<Format>({
    {"csv", ".csv", interop::export_csv, R"(([^\r]*,)?id,status,[^\r]*time_us,)"},
    {"t4", "t4.json", interop::export_t4,
     R"(\{"schema_version": "[\d.]+", "metadata": \{"timeunit": "milliseconds"\}, "results": \[\r)"},
    {"json", ".json", interop::export_json,
     R"(\[\r(\]\r\z|\{[^\r]*"id":"[0-9a-f]{16}","status":))"},
    {"tsv", ".tsv", interop::export_rocmlir_winners, R"(# arch\t[^\r]*perfConfig \(ksweep\))"},
    {"tsv.debug", ".debug", interop::export_rocmlir_debug, kDebugStart},
    {"tsv.debug-indexed", ".debug", interop::export_rocmlir_indexed, kDebugStart},
});

const Format& format_of(const Arguments& arguments) {
  if (const auto name = arguments.value("format")) {
    const Format* format = find_named(kFormats, lower(*name));
    if (format == nullptr) fail("unknown format '{}'; there are {}", *name, names_of(kFormats));
    return *format;
  }
  const std::string output = lower(arguments.value("output").value_or(".csv"));
  for (const Format& format : kFormats) {
    if (output.ends_with(format.suffix)) return format;
  }
  fail("name the format with --format; there are {}", names_of(kFormats));
}

int export_results(const Arguments& arguments) {
  const Format& format = format_of(arguments);
  const auto output = arguments.value("output");
  const OutputGuard guard;
  const Results results = load_results(arguments.operands.front());
  const FileKind kind = starting_with(fmt::format("an export in {}", format.name), format.start);
  if (output) guard.check(*output, kind);
  std::string text;
  interop::Export request{&results, arguments.value("family"),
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
