#pragma once

#include <array>
#include <functional>

#include "analysis/families.hpp"

namespace ksweep::interop {

/// The input and output of an exporter.
struct ExportRequest {
  const Results* results;
  /// Limits the export to one family. A format that holds only one needs it if there are several.
  std::optional<std::string> family;
  std::function<void(std::string_view)> write;
  std::vector<std::string> warnings{};
  // These are for the files from which a vendor's library or PyTorch takes its solutions.
  std::string device{};                       ///< A part of the name of a device model.
  std::string validators{};                   ///< A file with the application's Validator rows.
  std::vector<std::string> blas_libraries{};  ///< Each as `NAME=PATH`.
};

void export_csv(ExportRequest& request);
void export_json(ExportRequest& request);
void export_t4(ExportRequest& request);
void export_rocmlir_winners(ExportRequest& request);
void export_rocmlir_debug(ExportRequest& request);
/// The older dialect of .tsv.debug, which rocMLIR's metrics and quick-tuning scripts read.
void export_rocmlir_indexed(ExportRequest& request);
void export_tunable_op(ExportRequest& request);
void export_hipblaslt_overrides(ExportRequest& request);
void export_rocblas_overrides(ExportRequest& request);

/// The file that PyTorch reads on the GPU with this ordinal, when it is given `name`.
std::string tunable_op_file(std::string name, std::size_t ordinal);

struct Exporter {
  std::string_view name;  ///< For `--format`.
  /// Without `--format`, the first whose suffix fits the output is used. Empty if it has none.
  std::string_view suffix;
  void (*write)(ExportRequest&);
  /// A regular expression for the start of its output, with `\r` for a newline. An export replaces
  /// an existing file only if that matches.
  std::string_view start;
  /// Set if each GPU reads a copy of its own.
  std::string (*file_of_gpu)(std::string name, std::size_t ordinal) = nullptr;
};

inline constexpr std::string_view kDebugStart = R"([^\r]*\tChip\tnumCU\t[^\r]*PerfConfig\t)";
/// The vendors' parsers skip a line without a comma. This one tells an export from their own files.
inline constexpr std::string_view kVendorFileMark = "# Tuned by ksweep";

inline constexpr auto kExporters = std::to_array<Exporter>({
    {"csv", ".csv", export_csv, R"(([^\r]*,)?id,status,[^\r]*time_us,)"},
    {"t4", "t4.json", export_t4,
     R"(\{"schema_version": "[\d.]+", "metadata": \{"timeunit": "milliseconds"\}, )"
     R"("results": \[\r)"},
    {"json", ".json", export_json, R"(\[\r(\]\r\z|\{[^\r]*"id":"[0-9a-f]{16}","status":))"},
    {"tsv", ".tsv", export_rocmlir_winners, R"(# arch\t[^\r]*perfConfig \(ksweep\))"},
    {"tsv.debug", ".debug", export_rocmlir_debug, kDebugStart},
    {"tsv.debug-indexed", ".debug", export_rocmlir_indexed, kDebugStart},
    {"tunableop", "", export_tunable_op, kVendorFileMark, tunable_op_file},
    {"hipblaslt", "", export_hipblaslt_overrides, R"(Git Version: [^\r]*\r# Tuned by ksweep)"},
    {"rocblas", "", export_rocblas_overrides, kVendorFileMark},
});

}  // namespace ksweep::interop
