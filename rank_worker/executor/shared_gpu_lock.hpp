#pragma once

#include <functional>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"

namespace ksweep::worker {

/// Lets the executors that share a GPU use it one at a time, so that none disturbs another's
/// timings. It locks a local file, so the lock is released if its holder dies.
class SharedGpuLock {
 public:
  using ReportWait = std::function<void(const WaitingForGpuLock&)>;

  SharedGpuLock(const OpenDevice& request, ReportWait report_wait);

  void lock();
  void unlock();

 private:
  Descriptor file_;  ///< Not open if the device is not shared.
  ReportWait report_wait_;
};

}  // namespace ksweep::worker
