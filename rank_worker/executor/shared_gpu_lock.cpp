#include "rank_worker/executor/shared_gpu_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "common/support/error.hpp"
#include "common/support/hash.hpp"

namespace ksweep::worker {

SharedGpuLock::SharedGpuLock(const OpenDevice& request, ReportWait report_wait)
    : report_wait_(std::move(report_wait)) {
  if (request.sharers == 1) return;
  const std::string name =
      fmt::format("ksweep-{}-{}.turn", getuid(), to_hex(hash_bytes(request.device)));
  file_ = open_file(std::filesystem::temp_directory_path() / name, O_RDWR | O_CREAT | O_NOFOLLOW);
}

void SharedGpuLock::lock() {
  if (file_.get() < 0) return;
  report_wait_({true});
  while (flock(file_.get(), LOCK_EX) != 0) {
    if (errno != EINTR) fail_errno("cannot take turns on the GPU");
  }
  report_wait_({false});
}

void SharedGpuLock::unlock() {
  if (file_.get() >= 0) flock(file_.get(), LOCK_UN);
}

}  // namespace ksweep::worker
