#pragma once

#include <thread>

#include "common/support/files.hpp"

namespace ksweep {

/// A lock file that names the one process that may write an output. The owner increments a counter
/// in the file every second, to show that it is alive.
///
/// `flock` alone would not do: on parallel file systems it is often absent or local to a node. It
/// only shows at once that an owner on this machine has died. An owner elsewhere counts as dead if
/// it was an earlier start of this Slurm job, or if its counter stands still for `silence_s`.
class OwnerLock {
 public:
  /// Creates the file's folder too. Throws an Error about `output` if another owner is alive.
  OwnerLock(Path path, Path output, double silence_s = 15);
  OwnerLock(const OwnerLock&) = delete;
  OwnerLock& operator=(const OwnerLock&) = delete;
  /// Removes the file, and its folder if that is then empty.
  ~OwnerLock();

  /// Throws if another job took the lock while this one was frozen.
  void confirm() const;

 private:
  bool create();
  void write_counter(std::uint64_t count) const;

  Path path_;
  Path output_;
  std::string name_;
  Descriptor file_;
  std::jthread heartbeat_;
};

}  // namespace ksweep
