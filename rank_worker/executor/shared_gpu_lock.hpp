#pragma once

#include <functional>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"

namespace ksweep::worker {

/// Lets the executors that share a GPU use it one at a time, so that none disturbs another's
/// timings. It is a lock on a file of this machine, which ends with the process that holds it.
class SharedGpuLock {
 public:
  using Announce = std::function<void(const WaitingForGpuLock&)>;

  SharedGpuLock(const OpenDevice& request, Announce announce);

  void lock();
  void unlock();

 private:
  Descriptor file_;  ///< Not open if the device is not shared.
  Announce announce_;
};

}  // namespace ksweep::worker
