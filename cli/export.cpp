#include "interop/export.hpp"

#include <algorithm>
#include <cstdio>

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
};

constexpr auto kFormats = std::to_array<Format>({
    {"csv", ".csv", interop::export_csv},
    {"t4", "t4.json", interop::export_t4},
    {"json", ".json", interop::export_json},
    {"tsv", ".tsv", interop::export_rocmlir_winners},
    {"tsv.debug", ".debug", interop::export_rocmlir_debug},
    {"tsv.debug-indexed", ".debug", interop::export_rocmlir_indexed},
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
  const Path file = arguments.operands.front();
  const auto output = arguments.value("output");
  const OutputGuard guard;
  const Results results = load_results(file);
  const FileKind kind = export_kind(std::string(format.name));
  if (output) guard.check(*output, kind);
  std::string text;
  interop::Export request{&results, arguments.value("family"), [&](std::string_view part) {
                            if (output) {
                              text += part;
                            } else {
                              fmt::print("{}", part);
                            }
                          }};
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
