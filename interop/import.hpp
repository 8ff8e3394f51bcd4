#pragma once

#include <array>

#include "common/support/files.hpp"
#include "interop/imported_results.hpp"

namespace ksweep::interop {

/// A file that another tool wrote, unpacked.
struct ImportedFile : NamedText {
  std::int64_t compute_units;  ///< For files that do not give the number; 0 if it is not known.
};

/// Kernel Tuner's caches and T4 files. A file that is cut off gives its complete entries.
bool is_tuner_results(std::string_view text);
void read_tuner_results(const ImportedFile& file, ImportedResults& recorded);
/// rocMLIR's .tsv of winners and .tsv.debug of all measurements, of any version.
void read_rocmlir_results(const ImportedFile& file, ImportedResults& recorded);

struct Importer {
  bool (*recognises)(std::string_view text);
  void (*read)(const ImportedFile&, ImportedResults&);
};

/// The first importer that recognises a file reads it. The last one takes any file.
inline constexpr auto kImporters = std::to_array<Importer>({
    {is_tuner_results, read_tuner_results},
    {[](std::string_view) { return true; }, read_rocmlir_results},
});

/// Adds the results of a file in any of those formats, plain or gzipped.
void import_file(const Path& path, std::int64_t compute_units, ImportedResults& recorded);

/// Reads a result file, or any file that can be imported.
Results read_any_results(const Path& path, std::vector<std::string>& warnings);

}  // namespace ksweep::interop
