#include "rank_worker/executor/worker_link.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "common/support/hash.hpp"

namespace ksweep::worker {

OpenDevice WorkerLink::await_device() {
  auto request = await<OpenDevice>();
  const Path file = fmt::format("ksweep-{}-{}.turn", getuid(), to_hex(hash_bytes(request.device)));
  if (request.sharers > 1)
    lock_file_ =
        open_file(std::filesystem::temp_directory_path() / file, O_RDWR | O_CREAT | O_NOFOLLOW);
  return request;
}

void WorkerLink::lock_gpu() {
  if (lock_file_.get() < 0) return;
  send(WaitingForGpuLock{true});
  while (flock(lock_file_.get(), LOCK_EX) != 0) {
    if (errno != EINTR) fail_errno("cannot take turns on the GPU");
  }
  send(WaitingForGpuLock{false});
}

void WorkerLink::unlock_gpu() {
  if (lock_file_.get() >= 0) flock(lock_file_.get(), LOCK_UN);
}

Binary WorkerLink::fetch(BinaryKey key) {
  unlock_gpu();
  send(NeedBinary{key});
  auto binary = await<Binary>();
  lock_gpu();
  return binary;
}

}  // namespace ksweep::worker
