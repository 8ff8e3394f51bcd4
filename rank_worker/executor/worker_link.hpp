#pragma once

#include "common/process/child.hpp"
#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {

/// An executor's end of the channel to its worker, with the lock on a GPU that several executors
/// share. They use such a GPU one at a time, so that none disturbs another's timings. The lock is
/// on a local file, and so is released if its holder dies.
class WorkerLink {
 public:
  void send(const FromExecutor& message) { channel_.send(message); }
  /// Waits for the next message, which must be of this type. Throws if the worker has gone.
  template <class Message>
  Message await() {
    auto message = channel_.receive<ToExecutor>(true);
    if (!message) fail("the worker has gone");
    return std::get<Message>(std::move(*message));
  }

  /// Must come before the functions below.
  OpenDevice await_device();
  void lock_gpu();
  void unlock_gpu();
  /// Unlocks the GPU while it waits, so that a stalled rank cannot keep it from the others.
  Binary fetch(BinaryKey key);

 private:
  Channel channel_ = connect_to_supervisor();
  Descriptor lock_file_;  ///< Open only if the GPU is shared.
};

}  // namespace ksweep::worker
