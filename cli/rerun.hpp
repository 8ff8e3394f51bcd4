#pragma once

#include <deque>

#include "cli/arguments.hpp"
#include "common/model/results.hpp"
#include "orchestrator/space/reference_configs.hpp"
#include "rank_worker/supervisor/worker.hpp"

namespace ksweep::cli {

/// Runs trials of a stored record's family in this process, without MPI, as the record's run did.
/// It plays the orchestrator to one worker.
class Rerun {
 public:
  /// What changes the recorded set-up; these are options of every command that uses this class.
  static std::vector<Option> options();
  /// The record that the operands `OUT.h5 ID` name.
  static Record find(const Results& results, const Arguments& arguments);

  /// `base` gives what a run does not record, such as the binary cache.
  Rerun(const Results& results, const Record& record, const Arguments& arguments, RunOptions base);

  /// The outcomes in the order of the trials, which must differ.
  std::vector<Record> run(std::span<const Trial> trials);

  [[nodiscard]] const Sweep& sweep() const { return sweep_; }
  [[nodiscard]] const DeviceFacts& device() const { return device_; }
  [[nodiscard]] Point reference_config(const Trial& trial) { return references_->of(trial); }

 private:
  template <class Message>
  Message await();

  Sweep sweep_;
  DeviceFacts device_;
  std::unique_ptr<ReferenceConfigs> references_;
  std::deque<FromWorker> inbox_;
  Worker worker_;
};

}  // namespace ksweep::cli
