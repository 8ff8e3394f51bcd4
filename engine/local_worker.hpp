#pragma once

#include <deque>

#include "rank_worker/supervisor/worker.hpp"

namespace ksweep::cli {

/// Runs trials in this process, without MPI. It plays the orchestrator to one worker.
class LocalWorker {
 public:
  /// It takes the device that is most like `wanted`.
  LocalWorker(Setup setup, const DeviceFacts& wanted);

  /// The outcomes in the order of the tasks, whose trials must differ.
  std::vector<Record> run(const std::vector<Task>& tasks);
  [[nodiscard]] const DeviceFacts& device() const { return device_; }

 private:
  template <class Message>
  Message await();

  DeviceFacts device_;
  std::deque<FromWorker> inbox_;
  worker::Worker worker_;
};

}  // namespace ksweep::cli
