// `import` and `export`, the commands that convert results from and to other tools' formats.

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/format.hpp"
#include "interop/export.hpp"
#include "interop/import.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

int import_files(const Arguments& arguments) {
  const Path file = arguments.output();
  const auto units = static_cast<std::int64_t>(arguments.count("compute-units", 0, 1));
  OutputGuard guard;
  interop::ImportedResults recorded;
  for (const std::string& path : arguments.operands) interop::import_file(path, units, recorded);
  guard.check_result_file(file);
  const Results results = recorded.take(version(), arguments.whole_command);
  std::ranges::for_each(recorded.warnings, print_warning);
  const ResultStore store(file);
  for (const Results earlier = store.load(); const RunInfo& run : earlier.runs()) {
    if (run.mode != "imported" || run.command != arguments.whole_command)
      fail("{}: holds other results; remove it, or choose another output", file.string());
  }
  store.publish(results);
  fmt::print("{}: {} of '{}' ({})\n", file.string(), pluralize(results.size(), "trial"),
             names_of(results.runs().back().families), results.describe_counts());
  return kExitDone;
}

const interop::Exporter& format_of(const Arguments& arguments) {
  if (const auto name = arguments.value("format")) {
    const interop::Exporter* format = find_named(interop::kExporters, lower(*name));
    if (format == nullptr)
      fail("unknown format '{}'; there are {}", *name, names_of(interop::kExporters));
    return *format;
  }
  const std::string output = lower(arguments.value("output").value_or(".csv"));
  for (const interop::Exporter& format : interop::kExporters) {
    if (!format.suffix.empty() && output.ends_with(format.suffix)) return format;
  }
  fail("name the format with --format; there are {}", names_of(interop::kExporters));
}

/// Empty for standard output.
std::vector<Path> files_to_write(const Arguments& arguments, const interop::Exporter& format) {
  constexpr std::size_t kUsualGpus = 8;
  const auto output = arguments.value("output");
  if (!output) return {};
  if (format.file_of_gpu == nullptr || is_stream(*output)) return {*output};
  std::vector<Path> files;
  for (std::size_t i = 0; i < arguments.count("gpus", kUsualGpus, 1); ++i)
    files.emplace_back(format.file_of_gpu(*output, i));
  return files;
}

int export_results(const Arguments& arguments) {
  const interop::Exporter& format = format_of(arguments);
  const std::vector<Path> files = files_to_write(arguments, format);
  const OutputGuard guard;
  const Results results = load_results(arguments.operands.front());
  const FileKind kind = starting_with(fmt::format("an export in {}", format.name), format.start);
  for (const Path& file : files) guard.check(file, kind);
  std::string text;
  interop::ExportRequest request{.results = &results,
                                 .family = arguments.value("family"),
                                 .write = [](std::string_view part) { fmt::print("{}", part); },
                                 .device = arguments.value("device").value_or(""),
                                 .validators = arguments.value("validators").value_or(""),
                                 .blas_libraries = arguments.values("blas-library")};
  if (!files.empty()) request.write = [&](std::string_view part) { text += part; };
  format.write(request);
  for (const Path& file : files) guard.write(file, kind, text);
  std::ranges::for_each(request.warnings, print_warning);
  return kExitDone;
}

}  // namespace

Command import_command() {
  return {"import",
          "FILE... -o OUT.h5",
          "Make a result file of Kernel Tuner caches, T4 files, or rocMLIR's .tsv and .tsv.debug.",
          {{"output,o", "OUT.h5", "the new result file"}, kComputeUnitsOption},
          import_files};
}

Command export_command() {
  return {
      "export",
      "OUT.h5",
      "Write the trials as CSV, JSON, T4 or rocMLIR's files, or the winners for a BLAS library.",
      {{"format", "NAME",
        "csv, json, t4, tsv, tsv.debug, tsv.debug-indexed, tunableop, hipblaslt or rocblas "
        "(default: by the output's name, else csv)"},
       {"output,o", "FILE", "write this file, and not to standard output"},
       {"family", "NAME", "only this family"},
       {"validators", "FILE", "for tunableop: a file with the application's Validator rows"},
       {"gpus", "N", "for tunableop: write a copy for each of N GPUs (default: 8)"},
       {"blas-library", "NAME=PATH",
        "for hipblaslt and rocblas: the file that the application loads (default: the installed "
        "one)",
        true},
       {"device", "TEXT", "for those three: the device model with this in its name"}},
      export_results};
}

}  // namespace ksweep::cli
