#pragma once

#include "common/json/json.hpp"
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

}  // namespace ksweep::interop
