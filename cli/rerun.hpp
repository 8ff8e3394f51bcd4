#pragma once

#include "cli/arguments.hpp"
#include "engine/local_worker.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "results/results.hpp"

namespace ksweep::cli {

/// Runs trials of a stored record's family in this process, without MPI, as the record's run did.
class TrialReplayer {
 public:
  /// What changes the recorded set-up; these are options of every command that uses this class.
  static std::vector<Option> options();
  /// The record that the operands `OUT.h5 ID` name.
  static Record find(const Results& results, const Arguments& arguments);

  /// `base` gives what a run does not record, such as the binary cache.
  TrialReplayer(const Results& results, const Record& record, const Arguments& arguments,
                RunOptions base);

  /// The outcomes in the order of the trials, which must differ.
  std::vector<Record> run(std::span<const Trial> trials);

  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] const DeviceFacts& device() const { return worker_.device(); }
  /// A header that the compiler finds by itself, and that is not what the record's rank read.
  [[nodiscard]] const std::optional<std::string>& changed_header() const { return changed_header_; }

 private:
  Sweep sweep_;
  LocalWorker worker_;
  orchestrator::DefaultConfigs references_;
  std::optional<std::string> changed_header_;
};

}  // namespace ksweep::cli
