#pragma once

// Other tools' files are converted to manifests, so that a result file stores them like any family.

#include <array>
#include <string>

#include "common/json/json.hpp"
#include "common/support/files.hpp"
#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep::interop {

/// Collects the results that other tools recorded, and turns them into those of a result file.
class ImportedResults {
 public:
  /// One trial. Its problem and config are objects of parameters' names and values, in order.
  struct Entry {
    std::string family;
    Json problem = Json::object(), config = Json::object();
    DeviceFacts device{};
    Record record{};      ///< Only its outcome, times and flops are used.
    double tflops = NAN;  ///< For a tool that gives a speed instead of a time.
  };

  /// Declares a family before its first entry. `manifest` has all but its name and parameters.
  void describe(const std::string& family, const std::string& tool, Json manifest = Json::object());
  /// Throws if the entry's parameters differ from those of the family's first entry.
  void add(Entry entry);

  /// Returns all results as one run of `command`. Of a repeated trial, the faster pass is kept.
  Results take(const std::string& version, const std::string& command);

  std::vector<std::string> warnings;

 private:
  struct ImportedFamily {
    std::string name;
    Json manifest;
    std::vector<std::string> problem_names{}, config_names{};
    std::vector<Record> records{};
    std::vector<double> tflops{};
  };

  std::vector<ImportedFamily> families_;
  std::vector<WorkerInfo> workers_;
};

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

/// Reads result files, which give one `Results` each, or else files that can be imported, which
/// give one together.
std::vector<Results> read_any_results(const std::vector<std::string>& paths,
                                      std::int64_t compute_units,
                                      std::vector<std::string>& warnings);

/// Writes the object as TOML, with its keys in order. toml++ cannot, since it sorts them and their
/// order is that of the parameters. The text must not change, since a resume compares it.
std::string manifest_text(const Json& manifest);

/// T1 is the input format of Kernel Tuner and KTT.
bool is_t1_file(const Path& path);

/// Converts a T1 file to a sweep. With `RequiredPart::space`, the kernel's specification is not
/// read. An unsupported feature is an error, or only a warning if the results do not depend on it.
Sweep read_t1_file(const Path& path, RequiredPart need);

}  // namespace ksweep::interop
