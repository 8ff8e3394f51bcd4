#pragma once

#include <deque>

#include "kernel_library/device_library.hpp"
#include "orchestrator/space/default_configs.hpp"
#include "rank_worker/supervisor/worker.hpp"

namespace ksweep::engine {

/// Runs trials from this process, without MPI, by standing in for the orchestrator of one worker.
class LocalWorker {
 public:
  /// Takes the device that is most like `wanted`.
  LocalWorker(std::span<const Family> families, RunOptions options, const DeviceFacts& wanted,
              std::vector<Prebuilt> prebuilt = {});
  /// Runs the library's own code objects. Throws if there is no device of the library's model.
  LocalWorker(const DeviceLibrary& library, RunOptions options);

  /// The trial, with the default config of its problem as the config of the reference.
  Task task_for(const Trial& trial, std::size_t family = 0);
  /// Returns the records in the order of the tasks, whose trials must all differ.
  std::vector<Record> run(const std::vector<Task>& tasks);
  [[nodiscard]] const DeviceFacts& device() const { return device_; }

 private:
  /// Steps the worker until it sends a message of this type, and drops any others.
  template <class Message>
  Message await();

  TemporaryFolder data_folder_;
  DeviceFacts device_;
  std::deque<orchestrator::DefaultConfigs> defaults_;  ///< For each family.
  std::deque<FromWorker> inbox_;
  worker::Worker worker_;
};

}  // namespace ksweep::engine
