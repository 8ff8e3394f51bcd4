#pragma once

#include "common/json/json.hpp"
#include "results/results.hpp"

namespace ksweep::interop {

/// Results that other tools recorded, on their way into a result file.
class Recorded {
 public:
  /// Parameters are objects of names and values, in order. Times are in microseconds.
  struct Entry {
    std::string family;
    Json problem = Json::object(), config = Json::object();
    DeviceFacts device{};
    Record record{};      ///< Its outcome, times and flops.
    double tflops = NAN;  ///< In place of a time.
  };

  /// `manifest` has what the family's has besides its name and parameters.
  void describe(const std::string& family, const std::string& tool, Json manifest = Json::object());
  /// Throws if its parameters are not those of the family's first entry.
  void add(Entry entry);

  /// Of a trial that is there twice, the faster pass stays. `command` is that of the one run.
  Results take(const std::string& version, const std::string& command);

  std::vector<std::string> warnings;

 private:
  struct Kind {
    std::string name;
    Json manifest;
    std::vector<std::string> problem_names{}, config_names{};
    std::vector<Record> records{};
    std::vector<double> tflops{};
  };

  std::vector<Kind> kinds_;
  std::vector<WorkerInfo> workers_;
};

}  // namespace ksweep::interop
